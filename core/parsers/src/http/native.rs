use zkmbc_sets::CanonicalName;
use zkmbc_statement::Coverage;

use super::{
    FRAMING_HEADERS, MAX_DIGITS, MAX_HOST, MAX_LABEL, MAX_METHOD, METHODS_WITH_BODY,
    RESERVED_IN_PATH, is_host_byte, is_method_byte,
};
use crate::stream::{METHODS_WITHOUT_BODY, is_token};
use crate::{FieldRef, Malformed, Plaintext, Value, guard};

/// A request line and what follows it.
pub struct RequestLine<'a> {
    pub method: &'a [u8],
    pub target: &'a [u8],
    pub version: &'a [u8],
    rest: &'a [u8],
    is_wide: bool,
}

/// The header lines of a request and what follows them.
pub struct Head<'a> {
    lines: Vec<&'a [u8]>,
    pub body: &'a [u8],
    is_wide: bool,
}

impl<'a> RequestLine<'a> {
    /// Under `every_record` the record must be one whole request, whichever field is read.
    pub fn parse(record: Plaintext<'a>) -> Result<Self, Malformed> {
        Self::read(record, false)
    }

    /// Likewise, as that field reads it.
    pub fn of(record: Plaintext<'a>, field: &FieldRef) -> Result<Self, Malformed> {
        Self::read(record, field.is_wide())
    }

    fn read(record: Plaintext<'a>, is_wide: bool) -> Result<Self, Malformed> {
        let (line, rest) = line(record.bytes)?;
        let (method, line) = split(line, b' ');
        let is_method = method.first().is_some_and(u8::is_ascii_uppercase)
            && method.iter().all(|&byte| is_method_byte(byte));
        guard::METHOD.unless(is_method && method.len() <= MAX_METHOD)?;
        guard::CONNECT.unless(method != b"CONNECT")?;
        let (target, version) = split(line.ok_or(guard::METHOD)?, b' ');
        guard::TARGET.unless(target.starts_with(b"/"))?;
        let version = version.filter(|&version| matches!(version, b"HTTP/1.0" | b"HTTP/1.1"));
        let version = version.ok_or(guard::VERSION)?;

        let request = Self {
            method,
            target,
            version,
            rest,
            is_wide,
        };
        if record.coverage == Coverage::EveryRecord {
            guard::TRUNCATED.unless(!record.truncated)?;
            request.whole()?;
        }
        Ok(request)
    }

    pub fn head(&self) -> Result<Head<'a>, Malformed> {
        Head::read(self.rest, self.is_wide)
    }

    /// The head of a request that ends exactly where the record does.
    pub fn whole(&self) -> Result<Head<'a>, Malformed> {
        let head = self.head()?;
        guard::FRAMING_HEADER.unless(!FRAMING_HEADERS.iter().any(|start| head.has(start)))?;
        let stated = head.value("content-length")?.unwrap_or(b"0");
        let actual = head.body.len().to_string();
        guard::CONTENT_LENGTH.unless(stated == actual.as_bytes() && stated.len() <= MAX_DIGITS)?;
        let is_among = |all: &[&str]| {
            all.iter()
                .any(|it| it.as_bytes().eq_ignore_ascii_case(self.method))
        };
        match self.is_wide {
            true => guard::NEEDLESS_BODY
                .unless(!is_among(&METHODS_WITHOUT_BODY) || head.body.is_empty())?,
            false => guard::BODY.unless(is_among(&METHODS_WITH_BODY) || head.body.is_empty())?,
        }
        Ok(head)
    }

    pub fn host(&self) -> Result<Value, Malformed> {
        let (name, port) = split(self.head()?.value("host")?.unwrap_or_default(), b':');
        guard::PORT.unless(port.unwrap_or_default().iter().all(u8::is_ascii_digit))?;
        host_name(name)
    }

    /// A path that decoding and normalising (RFC 3986 section 6.2.2) leave as it is.
    pub fn path(&self) -> Result<&'a [u8], Malformed> {
        let (path, _) = split(self.target, b'?');
        guard::PATH_BYTE.unless(!path.iter().any(|byte| RESERVED_IN_PATH.contains(byte)))?;
        plain_segments(path)?;
        Ok(path)
    }
}

impl<'a> Head<'a> {
    /// From the line after the first.
    pub fn parse(rest: &'a [u8]) -> Result<Self, Malformed> {
        Self::read(rest, false)
    }

    fn read(mut rest: &'a [u8], is_wide: bool) -> Result<Self, Malformed> {
        let is_text = |it: u8| it == b'\t' || !it.is_ascii_control();
        let mut lines = Vec::new();
        loop {
            let (line, after) = if is_wide {
                line_of(rest, is_text)?
            } else {
                line(rest)?
            };
            if line.is_empty() {
                return Ok(Head {
                    lines,
                    body: after,
                    is_wide,
                });
            }
            let (name, value) = split(line, b':');
            let is_token = !name.is_empty() && name.iter().all(|&it| is_token(it));
            guard::HEADER_NAME
                .unless((is_header_name(name) || is_wide && is_token) && value.is_some())?;
            lines.push(line);
            rest = after;
        }
    }

    /// Whether a line starts with `start`, in any case.
    pub fn has(&self, start: &str) -> bool {
        self.after(start).next().is_some()
    }

    /// The value of a header that appears at most once, with at most one space before it and none after.
    pub fn value(&self, name: &str) -> Result<Option<&'a [u8]>, Malformed> {
        let start = format!("{name}:");
        // Gateways turn other punctuation into the same variable as `-`.
        let is_alike = |line: &&[u8]| {
            let pairs = || line.iter().zip(start.bytes());
            line.len() >= start.len()
                && pairs().all(|(own, wanted)| wanted == b'-' || own.eq_ignore_ascii_case(&wanted))
                && pairs().any(|(&own, wanted)| wanted == b'-' && own != wanted)
        };
        guard::ALIKE_HEADER.unless(!self.is_wide || !self.lines.iter().any(is_alike))?;
        let mut values = self.after(&start);
        let Some(value) = values.next() else {
            return Ok(None);
        };
        guard::REPEATED_HEADER.unless(values.next().is_none())?;
        guard::READ_VALUE.unless(value.iter().all(|it| (b' '..=b'~').contains(it)))?;
        let value = value.strip_prefix(b" ").unwrap_or(value);
        guard::HEADER_SPACE.unless(value.trim_ascii() == value)?;
        Ok(Some(value))
    }

    fn after(&self, start: &str) -> impl Iterator<Item = &'a [u8]> {
        self.lines.iter().filter_map(move |line| {
            let (first, rest) = line.split_at_checked(start.len())?;
            first.eq_ignore_ascii_case(start.as_bytes()).then_some(rest)
        })
    }
}

/// Servers resolve dot segments, and some merge slashes.
pub fn plain_segments(path: &[u8]) -> Result<(), Malformed> {
    let dots = |segment: &[u8]| matches!(segment, b"." | b"..");
    let doubled_slash = path.windows(2).any(|pair| pair == b"//");
    guard::PATH_SEGMENT.unless(!doubled_slash && !path.split(|&byte| byte == b'/').any(dots))
}

/// Its head, and the body that the first Content-Length announces.
pub fn request_len(stream: &[u8]) -> Option<usize> {
    let end = stream.windows(4).position(|it| it == b"\r\n\r\n")?;
    let head = Head {
        lines: stream[..end].split(|&byte| byte == b'\n').collect(),
        body: &[],
        is_wide: false,
    };
    let number = |text: &[u8]| str::from_utf8(text.trim_ascii()).ok()?.parse().ok();
    Some(
        (end + 4).saturating_add(
            head.after("content-length:")
                .next()
                .and_then(number)
                .unwrap_or(0),
        ),
    )
}

/// Narrower than RFC 9110's token: gateways turn `_` and `.` into the same variable as `-`.
pub fn is_header_name(name: &[u8]) -> bool {
    !name.is_empty()
        && name
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

/// A host name without a final dot.
pub fn host_name(text: &[u8]) -> Result<Value, Malformed> {
    guard::HOST_BYTE.unless(text.iter().all(|&byte| is_host_byte(byte)))?;
    let labels = || text.split(|&byte| byte == b'.');
    guard::HOST_LABEL.unless(labels().all(|label| !label.is_empty()))?;
    guard::HOST_LENGTH
        .unless(text.len() <= MAX_HOST && labels().all(|label| label.len() <= MAX_LABEL))?;
    let name = CanonicalName::from_labels(labels()).map_err(|_| guard::HOST_BYTE)?;
    Ok(Value::Name(name))
}

/// What comes before the first `separator`, and what comes after it if there is one.
pub fn split(bytes: &[u8], separator: u8) -> (&[u8], Option<&[u8]>) {
    match bytes.iter().position(|&byte| byte == separator) {
        Some(at) => (&bytes[..at], Some(&bytes[at + 1..])),
        None => (bytes, None),
    }
}

/// Printable ASCII up to CRLF, and what follows.
pub fn line(bytes: &[u8]) -> Result<(&[u8], &[u8]), Malformed> {
    line_of(bytes, |it| (b' '..=b'~').contains(&it))
}

fn line_of(bytes: &[u8], is_text: fn(u8) -> bool) -> Result<(&[u8], &[u8]), Malformed> {
    let end = bytes.iter().position(|&it| !is_text(it));
    let (line, rest) = bytes.split_at(end.ok_or(guard::UNFINISHED)?);
    Ok((line, rest.strip_prefix(b"\r\n").ok_or(guard::LINE_BYTE)?))
}
