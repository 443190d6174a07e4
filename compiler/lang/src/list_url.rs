//! Lists by URL, as a policy writes them. Nothing here uses the network.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Host, Url};

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::list_path::Unavailable;
use crate::policy::Policy;
use crate::sets::Expression;

const MAX_BYTES: usize = 2048;
/// Otherwise a policy could send any secret of the environment to a server of its choice.
const VARIABLE_PREFIX: &str = "ZKMBC_LIST_";
/// How the names of parameters end that hold a credential.
const CREDENTIALS: [&str; 7] = [
    "token",
    "key",
    "secret",
    "password",
    "auth",
    "sig",
    "signature",
];
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// A URL that is fit to be shown to clients: each secret in it is a `${VARIABLE}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListUrl {
    written: String,
    host: String,
}

/// A list that a policy takes by URL.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RemoteList {
    pub url: ListUrl,
    /// `names`, not `domains`.
    pub exact: bool,
    /// Whether a private set holds it.
    pub is_private: bool,
    pub line: usize,
}

impl ListUrl {
    /// `None` if the argument is a file's path.
    pub fn parse(argument: &str) -> Result<Option<Self>, Unavailable> {
        let is_scheme = |it: &str| it.len() > 1 && it.bytes().all(|it| it.is_ascii_alphanumeric());
        if !(argument.split_once("://")).is_some_and(|(scheme, _)| is_scheme(scheme)) {
            return Ok(None);
        }
        if argument.len() > MAX_BYTES
            || argument.contains(|it: char| it.is_whitespace() || it.is_control())
        {
            return Err(Unavailable::new(
                format!("a list's URL may have {MAX_BYTES} bytes, and no white space"),
                "write a space as %20",
            ));
        }
        // What differs between two fillings comes from a variable.
        let [url, other] = ["a", "b"].map(|value| fill(argument, |_| Ok(value.to_owned())));
        let (url, other) = (url?, other?);
        if url.origin() != other.origin() && Self::is_protected(&url) {
            return Err(Unavailable::new(
                "a variable cannot stand for the host of a list",
                "write the host, and keep only the secret in the variable",
            ));
        }
        if !Self::is_protected(&url) {
            return Err(Unavailable::new(
                format!("a list cannot come by {}://", url.scheme()),
                "use https://, so that nobody on the path can change it; or download it yourself, and give the file's path",
            ));
        }
        if let Some(part) = written_credential(&url, &other) {
            return Err(Unavailable::new(
                format!("clients get the policy's text, and with it {part} in this URL"),
                format!(
                    "write `${{{VARIABLE_PREFIX}TOKEN}}` in its place, and set that environment variable where lists are fetched"
                ),
            ));
        }
        Ok(Some(Self {
            written: argument.to_owned(),
            host: url.host_str().unwrap_or_default().to_owned(),
        }))
    }

    /// Whether nobody on the path can change what comes from there.
    pub fn is_protected(url: &Url) -> bool {
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        url.scheme() == "https" || url.scheme() == "http" && is_loopback
    }

    /// Where to fetch it from. That may hold secrets, so it is never shown or stored.
    pub fn resolve(&self, value_of: impl Fn(&str) -> Option<String>) -> Result<Url, Unavailable> {
        fill(&self.written, |name| {
            value_of(name).filter(|it| !it.is_empty()).ok_or_else(|| {
                Unavailable::new(
                    format!("the environment variable {name} is not set"),
                    "set it to the secret that this URL needs",
                )
            })
        })
    }

    pub fn as_str(&self) -> &str {
        &self.written
    }

    pub(crate) fn host(&self) -> &str {
        &self.host
    }

    /// Whether a client that reads the policy's text still cannot fetch it.
    pub fn has_secret(&self) -> bool {
        self.written.contains("${")
    }
}

impl fmt::Display for ListUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

fn fill(
    written: &str,
    value_of: impl Fn(&str) -> Result<String, Unavailable>,
) -> Result<Url, Unavailable> {
    let is_name = |name: &str| {
        let is_allowed = |it: u8| it.is_ascii_alphanumeric() || it == b'_';
        name.starts_with(VARIABLE_PREFIX) && name.bytes().all(is_allowed)
    };
    let (mut filled, mut rest) = (String::new(), written);
    while let Some((before, after)) = rest.split_once("${") {
        let Some((name, after)) = after.split_once('}').filter(|it| is_name(it.0)) else {
            return Err(Unavailable::new(
                format!("a variable in a URL must have a name that starts with {VARIABLE_PREFIX}"),
                format!("write it as `${{{VARIABLE_PREFIX}TOKEN}}`"),
            ));
        };
        filled.push_str(before);
        filled.extend(utf8_percent_encode(&value_of(name)?, RESERVED));
        rest = after;
    }
    Url::parse(&(filled + rest)).map_err(|cause| {
        Unavailable::new(
            format!("this is not a URL: {cause}"),
            "write it as \"https://lists.example/hosts\"",
        )
    })
}

/// The two URLs have different values in their variables.
fn written_credential(url: &Url, other: &Url) -> Option<String> {
    let login = |it: &Url| it.password().unwrap_or(it.username()).to_owned();
    if !login(url).is_empty() && login(url) == login(other) {
        return Some("the password".to_owned());
    }
    let is_credential = |name: &str| {
        let name = name.to_ascii_lowercase();
        CREDENTIALS.iter().any(|it| name.ends_with(it))
    };
    (url.query_pairs().zip(other.query_pairs()))
        .find(|(pair, other)| pair == other && !pair.1.is_empty() && is_credential(&pair.0))
        .map(|((name, _), _)| format!("the value of `{name}`"))
}

impl Policy {
    /// Each use of a list by URL, in the order of the text.
    pub fn remote_lists(&self) -> Result<Vec<RemoteList>, Diagnostics> {
        let (mut lists, mut errors) = (Vec::new(), Vec::new());
        for (set, is_private) in self.sets.iter().zip(self.sets_within_private_ones()) {
            let mut pending = vec![&set.expression];
            while let Some(expression) = pending.pop() {
                if let Expression::Sum(operands) = expression {
                    pending.extend(operands.iter().rev().map(|it| &it.1));
                }
                let Expression::File { list, span } = expression else {
                    continue;
                };
                match ListUrl::parse(&list.path) {
                    Ok(url) => lists.extend(url.map(|url| RemoteList {
                        url,
                        exact: list.exact,
                        is_private,
                        line: self.source.line_of(span.start),
                    })),
                    // A log of the error must not keep the credential.
                    Err(why) => errors.push(
                        Diagnostic::error(&self.source, span.clone(), why.message, why.help)
                            .without_snippet(),
                    ),
                }
            }
        }
        Diagnostics::refuse(errors).map(|()| lists)
    }

    /// For each set, whether it is private or a part of one that is.
    fn sets_within_private_ones(&self) -> Vec<bool> {
        let mut is_within = Vec::from_iter(self.sets.iter().map(|it| it.is_private));
        for (index, set) in self.sets.iter().enumerate().rev() {
            for (operand, _) in set.expression.operands() {
                if let Expression::Named(inner) = *operand {
                    is_within[inner] |= is_within[index];
                }
            }
        }
        is_within
    }
}

#[cfg(test)]
mod tests {
    use super::ListUrl;

    fn refusal(argument: &str) -> String {
        ListUrl::parse(argument).unwrap_err().message
    }

    #[test]
    fn a_path_is_no_url() {
        for path in ["hosts", "lists/https://a", "C://lists/hosts", ""] {
            assert_eq!(ListUrl::parse(path).unwrap(), None);
        }
    }

    #[test]
    fn only_loopback_is_asked_without_tls() {
        for url in ["http://127.0.0.1:8/a", "http://[::1]/", "http://localhost/"] {
            assert!(ListUrl::parse(url).unwrap().is_some());
        }
        for url in [
            "http://lists.example/",
            "http://localhost.example/",
            "http://127.0.0.1@lists.example/",
            "file:///etc/hosts",
            "ftp://127.0.0.1/a",
        ] {
            assert!(refusal(url).contains("cannot come by"), "{url}");
        }
    }

    #[test]
    fn a_credential_in_the_text_is_refused_and_not_repeated() {
        for url in [
            "https://me:hunter2@lists.example/",
            "https://hunter2@lists.example/",
            "https://${ZKMBC_LIST_USER}:hunter2@lists.example/",
            "https://lists.example/?format=hosts&Auth-Key=hunter2",
            "https://lists.example/?a=${ZKMBC_LIST_A}&token=hunter2",
        ] {
            let message = refusal(url);
            assert!(message.contains("clients get") && !message.contains("hunter2"));
        }
    }

    #[test]
    fn a_variable_has_our_prefix_and_cannot_move_the_request() {
        assert!(refusal("https://a.example/${HOME}").contains("starts with"));
        assert!(refusal("https://a.example/${ZKMBC_LIST_A").contains("starts with"));
        assert!(refusal("https://a.example${ZKMBC_LIST_A}/").contains("host"));
        let url = ListUrl::parse("https://me:${ZKMBC_LIST_A}@a.example/?key=${ZKMBC_LIST_A}");
        let url = url.unwrap().unwrap();
        assert_eq!(
            url.resolve(|_| Some("x/@&".into())).unwrap().as_str(),
            "https://me:x%2F%40%26@a.example/?key=x%2F%40%26"
        );
        assert!(url.resolve(|_| None).is_err());
    }
}
