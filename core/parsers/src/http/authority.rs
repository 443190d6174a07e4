//! Some applications join the Host header and the target, and read the result as a URL. A Host
//! such as `x/private?` then supplies the path and the query, whatever the target says.

use zkmbc_statement::{Coverage, Edition, Protocol};

use super::is_authority_byte;
use super::native::RequestLine;
use crate::{FieldRef, Malformed, Plaintext, guard};

/// Under `first_record` the head may lie beyond the proof, as later requests do.
pub fn applies(field: &FieldRef, coverage: Coverage) -> bool {
    let reads_url =
        field.has_path() || Protocol::of_fields(field.protocol.name) == Some(Protocol::Doh);
    reads_url && field.edition >= Edition::Two && coverage == Coverage::EveryRecord
}

/// A Host header, if there is one, names a host and nothing more.
pub(crate) fn check(record: Plaintext, field: &FieldRef) -> Result<(), Malformed> {
    if !applies(field, record.coverage) {
        return Ok(());
    }
    let host = RequestLine::of(record, field)?.head()?.value("host")?;
    let is_plain = |host: &[u8]| !host.is_empty() && host.iter().all(|&it| is_authority_byte(it));
    guard::AUTHORITY.unless(host.is_none_or(is_plain))
}
