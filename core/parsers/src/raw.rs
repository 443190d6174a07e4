//! A record's content as it is, whatever protocol it belongs to.

use crate::{Field, FieldKind, ProtocolFields, Range, Type, Value};

pub(crate) const PROTOCOL: ProtocolFields = ProtocolFields {
    name: "record",
    doc: "The client's bytes, in any protocol.",
    shortest: 0,
    excludes: &[],
    write: |wanted| wanted.text("record.bytes").unwrap_or_default().into(),
    fields: &[Field {
        name: "bytes",
        doc: "The record's content. `matches` and `contains` see the connection's earlier records too.",
        ty: Type::Text,
        range: Range::Any,
        selective: false,
        argument: None,
        parse: |record, _| Ok(Value::Text(record.bytes.to_vec())),
        kind: FieldKind::RecordBytes,
    }],
};
