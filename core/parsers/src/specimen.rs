//! From values of fields back to requests, so that policy analysis can show what it found.

use zkmbc_sets::CanonicalName;

use crate::{EXAMPLES, Example, FieldRef, Type, Value, example, registry};

/// A request, and how a policy's `test` writes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Specimen {
    pub record: Vec<u8>,
    pub text: String,
}

impl From<Vec<u8>> for Specimen {
    fn from(record: Vec<u8>) -> Self {
        let head = str::from_utf8(&record)
            .ok()
            .and_then(|text| text.strip_suffix("\r\n\r\n"));
        let is_line = |line: &&str| line.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let text = match head.map(|head| head.split("\r\n").collect::<Vec<_>>()) {
            Some(lines) if lines.iter().all(is_line) => {
                let quoted: Vec<_> = lines.iter().map(|line| format!("{line:?}")).collect();
                format!("http({})", quoted.join(", "))
            }
            _ => format!("hex(\"{}\")", hex::encode(&record)),
        };
        Self { record, text }
    }
}

/// Requests that may have these values, the most readable first; with `length`, padded to that
/// many bytes. Some values have no request, so the caller must parse what it gets.
pub fn specimens(values: &[(FieldRef, Value)], length: Option<usize>) -> Vec<Specimen> {
    let plain = Wanted { values, padding: 0 };
    let examples = EXAMPLES.iter().filter(|_| length.is_none());
    let mut found: Vec<_> = examples.filter_map(|kind| plain.as_example(kind)).collect();
    for protocol in registry() {
        if values
            .iter()
            .any(|(field, _)| field.protocol.name == protocol.name)
        {
            let write = |padding| (protocol.write)(&Wanted { values, padding });
            let padding = length.map_or(0, |length| (length + 1).saturating_sub(write(1).len()));
            found.push(write(padding).into());
        }
    }
    found
}

/// What a protocol's writer is asked for. Fields go by names such as `dot.qname`.
pub(crate) struct Wanted<'a> {
    values: &'a [(FieldRef, Value)],
    /// From 1 on, each more makes the request one byte longer and changes no field.
    pub padding: usize,
}

impl<'a> Wanted<'a> {
    fn find(&self, name: &str) -> Option<&'a (FieldRef, Value)> {
        self.values
            .iter()
            .find(|(field, _)| field.to_string() == name)
    }

    pub fn text(&self, field: &str) -> Option<&'a str> {
        str::from_utf8(self.find(field)?.1.text()?).ok()
    }

    pub fn number(&self, field: &str) -> Option<u64> {
        match self.find(field)?.1 {
            Value::Number(number) => Some(number),
            _ => None,
        }
    }

    /// A short name, if none is wanted.
    pub fn name(&self, field: &str) -> CanonicalName {
        match self.find(field) {
            Some((_, Value::Name(name))) => name.clone(),
            _ => CanonicalName::parse("a").expect("a name"),
        }
    }

    /// Each argument with which a field is wanted, and its text.
    pub fn with_arguments(
        &self,
        protocol: &'a str,
        field: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        let named =
            move |(it, _): &&(FieldRef, _)| (it.protocol.name, it.field.name) == (protocol, field);
        self.values.iter().filter(named).filter_map(|(it, value)| {
            Some((it.argument.as_deref()?, str::from_utf8(value.text()?).ok()?))
        })
    }

    fn as_example(&self, kind: &Example) -> Option<Specimen> {
        kind.fields.iter().find_map(|field| self.find(field))?;
        let (mut arguments, mut shown) = (Vec::new(), Vec::new());
        for (place, field) in kind.fields.iter().enumerate() {
            let (argument, is_number) = match self.find(field) {
                Some((field, Value::Number(number))) => (symbol(field.ty(), *number), true),
                Some((_, Value::Name(name))) => (name.to_string(), false),
                None if place == 0 => ("example.org".to_owned(), false),
                _ => break,
            };
            shown.push(if is_number {
                argument.clone()
            } else {
                format!("{argument:?}")
            });
            arguments.push(argument);
        }
        Some(Specimen {
            record: example(kind.name, &arguments).ok()?,
            text: format!("{}({})", kind.name, shown.join(", ")),
        })
    }
}

fn symbol(ty: Type, number: u64) -> String {
    let Type::Number { symbols, .. } = ty else {
        return number.to_string();
    };
    let named = symbols.iter().find(|&&(_, value)| value == number);
    named.map_or_else(|| number.to_string(), |&(name, _)| name.to_owned())
}
