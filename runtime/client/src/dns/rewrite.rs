//! The answer for a name that a policy rewrites.

use hickory_proto::op::{Message, ResponseCode};
use hickory_proto::rr::rdata::CNAME;
use hickory_proto::rr::{Name, RData, Record, RecordType};
use zkmbc_statement::Channel;

use super::Query;
use crate::Error;

/// So that a changed rewrite is soon followed.
const ALIAS_SECONDS: u32 = 300;

pub(super) fn target(channel: &Channel, name: &Name) -> Option<Name> {
    let read = |text: &str| Name::from_labels(text.split('.').map(str::as_bytes)).ok();
    let rewrite = channel
        .rewrites
        .iter()
        .find(|it| read(&it.from).is_some_and(|it| it.eq_ignore_root(name)))?;
    read(&rewrite.to)
}

/// The target's answer, behind an alias. Nobody has signed that, so the answer claims no DNSSEC.
pub(super) fn aliased(query: &Query, target: &Name, answer: &[u8]) -> Result<Vec<u8>, Error> {
    let mut message = Message::from_vec(answer).map_err(Error::response)?;
    message.take_queries();
    message.take_additionals();
    message
        .add_query(query.parsed_question().clone())
        .set_authentic_data(false);
    if matches!(
        message.response_code(),
        ResponseCode::NoError | ResponseCode::NXDomain
    ) {
        let alias = Record::from_rdata(
            query.name().clone(),
            ALIAS_SECONDS,
            RData::CNAME(CNAME(target.clone())),
        );
        let mut records = message.take_answers();
        records.retain(|it| it.record_type() != RecordType::RRSIG);
        message.add_answer(alias).add_answers(records);
    }
    message.to_vec().map_err(Error::response)
}
