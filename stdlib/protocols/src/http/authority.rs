//! The twin of [`zkmbc_parsers::http::authority`].

use zkmbc_parsers::http::authority::applies;
use zkmbc_parsers::http::is_authority_byte;
use zkmbc_parsers::{FieldRef, guard};

use super::{Extent, RequestTerms, printable};
use crate::Record;

/// A Host header, if there is one, names a host and nothing more.
pub fn assert(record: Record, field: &FieldRef) {
    if !applies(field, record.coverage) {
        return;
    }
    let (request, scan) = (RequestTerms::new(record, Extent::Head), record.scan());
    record.b.stage("authority", || {
        let (start, inside) = request.value("host");
        scan.require(guard::AUTHORITY, &start, |at| vec![inside.at(at)]);
        scan.class(guard::AUTHORITY, &inside, printable, is_authority_byte);
    });
}
