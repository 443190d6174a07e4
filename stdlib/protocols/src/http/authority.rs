//! Some applications join the Host header and the target, and read the result as a URL. A Host
//! such as `x/private?` then supplies the path and the query, whatever the target says.

use zkmbc_statement::{Coverage, Edition, Protocol};

use super::circuit::{self, Extent, printable};
use super::is_authority_byte;
use super::native::Request;
use crate::{FieldRef, Malformed, Plaintext, Record, guard};

/// Under `first_record` the head may lie beyond the proof, as later requests do.
fn applies(field: &FieldRef, coverage: Coverage) -> bool {
    let reads_url =
        field.has_path() || Protocol::of_fields(field.protocol.name) == Some(Protocol::Doh);
    reads_url && field.edition >= Edition::Two && coverage == Coverage::EveryRecord
}

/// A Host header, if there is one, names a host and nothing more.
pub fn check(record: Plaintext, field: &FieldRef) -> Result<(), Malformed> {
    if !applies(field, record.coverage) {
        return Ok(());
    }
    let host = Request::parse(record)?.head()?.value("host")?;
    let is_plain = |host: &[u8]| !host.is_empty() && host.iter().all(|&it| is_authority_byte(it));
    guard::AUTHORITY.unless(host.is_none_or(is_plain))
}

/// The twin of [`check`].
pub fn assert(record: Record, field: &FieldRef) {
    if !applies(field, record.coverage) {
        return;
    }
    let (request, scan) = (circuit::Request::new(record, Extent::Head), record.scan());
    record.b.stage("authority", || {
        let (start, inside) = request.value("host");
        scan.require(guard::AUTHORITY, &start, |at| vec![inside.at(at)]);
        scan.class(guard::AUTHORITY, &inside, printable, is_authority_byte);
    });
}
