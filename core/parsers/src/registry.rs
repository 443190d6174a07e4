use std::fmt;

use zkmbc_statement::{Edition, FieldName};

use crate::http::authority;
use crate::specimen::Wanted;
use crate::{Demand, Error, Malformed, Plaintext, Range, Type, Value, dns, http, response};

static PROTOCOLS: &[ProtocolFields] = &[
    crate::dot::PROTOCOL,
    crate::http::PROTOCOL,
    crate::doh::PROTOCOL,
    crate::odoh::PROTOCOL,
    crate::raw::PROTOCOL,
    crate::response::PROTOCOL,
];

/// Every protocol that a policy can name.
pub fn registry() -> &'static [ProtocolFields] {
    PROTOCOLS
}

/// A protocol and its fields.
#[non_exhaustive]
pub struct ProtocolFields {
    pub name: &'static str,
    pub doc: &'static str,
    pub fields: &'static [Field],
    /// No shorter record parses.
    pub shortest: usize,
    /// Protocols that parse none of its records.
    pub excludes: &'static [&'static str],
    /// Writes a short request with the values wanted. It need not succeed: callers parse it.
    pub(crate) write: fn(&Wanted) -> Vec<u8>,
}

/// Checks a field's argument and gives its canonical form.
type Argument = fn(&str) -> Result<String, Error>;

/// Something that a policy can extract.
pub struct Field {
    pub name: &'static str,
    pub doc: &'static str,
    pub ty: Type,
    pub range: Range,
    /// Whether it denies records that another field of its protocol accepts.
    pub selective: bool,
    pub(crate) argument: Option<Argument>,
    pub(crate) parse: fn(Plaintext, &FieldRef) -> Result<Value, Malformed>,
    pub kind: FieldKind,
}

/// Which field it is. Circuit builders match on this, so that none can leave a field out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    Dot(dns::Part),
    Http(http::Part),
    Doh(dns::Part),
    OdohTarget,
    RecordBytes,
    Response(response::Part),
}

impl Field {
    /// Whether it is written `protocol.field("argument")`.
    pub fn takes_argument(&self) -> bool {
        self.argument.is_some()
    }

    /// Whether only a policy with no `channel` can read it.
    pub fn needs_no_channel(&self) -> bool {
        use response::Part::{Body, Decimal};
        self.takes_pattern() || matches!(self.kind, FieldKind::Response(Decimal | Body))
    }

    /// Whether its argument is a regular expression.
    pub fn takes_pattern(&self) -> bool {
        use response::Part::{Capture, CaptureDecimal};
        matches!(self.kind, FieldKind::Response(Capture | CaptureDecimal))
    }
}

/// A field as a policy names it, such as `http.header("accept")`.
#[derive(Clone)]
#[non_exhaustive]
pub struct FieldRef {
    pub protocol: &'static ProtocolFields,
    pub field: &'static Field,
    pub argument: Option<String>,
    pub edition: Edition,
    demand: Option<Demand>,
    is_wide: bool,
}

impl FieldRef {
    /// Looks the field up, and checks its argument. It has the newest edition's guards.
    pub fn new(protocol: &str, field: &str, argument: Option<&str>) -> Result<Self, Error> {
        let protocol = registry()
            .iter()
            .find(|known| known.name == protocol)
            .ok_or_else(|| Error::UnknownProtocol(protocol.into()))?;
        let known = protocol.fields.iter().find(|known| known.name == field);
        let field = known.ok_or_else(|| Error::UnknownField {
            protocol: protocol.name,
            field: field.into(),
        })?;
        let argument = match (field.argument, argument) {
            (Some(canonical), Some(text)) => Some(canonical(text)?),
            (Some(_), None) => return Err(Error::MissingArgument(field.name)),
            (None, Some(_)) => return Err(Error::UnexpectedArgument(field.name)),
            (None, None) => None,
        };
        Ok(Self {
            protocol,
            field,
            argument,
            edition: Edition::NEWEST,
            demand: None,
            is_wide: false,
        })
    }

    pub fn in_edition(self, edition: Edition) -> Self {
        Self { edition, ..self }
    }

    /// The same field, of requests that also meet `demand`. Edition 1 makes no demands.
    pub fn demanding(self, demand: Demand) -> Self {
        Self {
            demand: Some(demand),
            ..self
        }
    }

    /// The same field of `http`, of requests as programs write them. Edition 1 takes none of those.
    pub fn widened(self) -> Self {
        Self {
            is_wide: self.protocol.name == http::PROTOCOL.name,
            ..self
        }
    }

    /// Whether headers that are not read may hold all that RFC 9110 allows, and a path any spelling.
    pub fn is_wide(&self) -> bool {
        self.is_wide && self.edition >= Edition::Two
    }

    /// Whether its value is a path as it is written, which a comparison must decode.
    pub fn is_encoded_path(&self) -> bool {
        self.is_wide() && self.field.kind == FieldKind::Http(http::Part::Path)
    }

    /// The demand that holds in its edition.
    pub fn demand(&self) -> Option<Demand> {
        self.demand.filter(|_| self.edition >= Edition::Two)
    }

    /// Whether it is `http.host`, or the same header by its name.
    pub fn is_host(&self) -> bool {
        let field = (self.protocol.name, self.field.name, self.text());
        matches!(field, ("http", "host", _) | ("http", "header", "host"))
    }

    /// Whether it is `http.target`.
    pub fn is_target(&self) -> bool {
        (self.protocol.name, self.field.name) == ("http", "target")
    }

    /// Whether it is `http.path` or `http.target`.
    pub fn has_path(&self) -> bool {
        self.is_target() || (self.protocol.name, self.field.name) == ("http", "path")
    }

    /// The canonical argument, or "".
    pub fn text(&self) -> &str {
        self.argument.as_deref().unwrap_or_default()
    }

    pub fn ty(&self) -> Type {
        self.field.ty
    }

    /// Whether it is read from what the server sends.
    pub fn is_of_response(&self) -> bool {
        self.protocol.name == crate::response::PROTOCOL.name
    }

    /// Whether it is read from the body of what the server sends.
    pub fn is_of_response_body(&self) -> bool {
        use response::Part::{Header, Status};
        matches!(self.field.kind, FieldKind::Response(part) if part != Status && part != Header)
    }

    /// Whether the circuits of a channel with `max_response` cannot read it, or its path.
    pub fn needs_no_channel(&self) -> bool {
        self.field.needs_no_channel()
            || self.is_of_response_body() && response::path::steps(self.text()).is_empty()
    }

    /// Whether it is `record.bytes`.
    pub fn is_raw(&self) -> bool {
        self.protocol.name == crate::raw::PROTOCOL.name
    }

    /// Whether its value may hold zero bytes.
    pub fn is_binary(&self) -> bool {
        self.is_raw() || self.field.name == "body"
    }

    /// As a bundle stores it.
    pub fn stored(&self) -> FieldName {
        FieldName {
            protocol: self.protocol.name.into(),
            field: self.field.name.into(),
            argument: self.argument.clone(),
        }
    }

    /// Whether this field can be read from every record that has `other`. False if in doubt.
    pub fn comes_with(&self, other: &Self) -> bool {
        let is_selective = self.field.selective || self.demand().is_some();
        self == other || (self.protocol.name == other.protocol.name && !is_selective)
    }

    pub(crate) fn parse(&self, record: Plaintext) -> Result<Value, Malformed> {
        let value = (self.field.parse)(record, self)?;
        authority::check(record, self)?;
        self.demand().map_or(Ok(()), |it| it.check(record, self))?;
        Ok(value)
    }

    fn identity(&self) -> (&str, &str, Option<&str>, Option<Demand>, bool) {
        (
            self.protocol.name,
            self.field.name,
            self.argument.as_deref(),
            self.demand(),
            self.is_wide(),
        )
    }
}

impl PartialEq for FieldRef {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for FieldRef {}

impl std::hash::Hash for FieldRef {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for FieldRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.protocol.name, self.field.name)?;
        match &self.argument {
            Some(pattern) if self.field.takes_pattern() => write!(f, "(/{pattern}/)"),
            Some(argument) => write!(f, "({argument:?})"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for FieldRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
