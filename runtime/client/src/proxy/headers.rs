//! Headers in the order and the spelling that they were written in.

/// They concern only one hop (RFC 9110, section 7.6.1). Trailers are not passed on either.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

#[derive(Default)]
pub(super) struct Headers(pub Vec<(String, Vec<u8>)>);

impl Headers {
    pub fn values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        let named = self.0.iter().filter(|it| it.0.eq_ignore_ascii_case(name));
        named.map(|it| &it.1[..])
    }

    /// The comma-separated values of every header of this name, in lower case.
    pub fn tokens(&self, name: &str) -> Vec<String> {
        (self
            .values(name)
            .flat_map(|it| it.split(|&byte| byte == b',')))
        .map(|it| String::from_utf8_lossy(it.trim_ascii()).to_ascii_lowercase())
        .collect()
    }

    pub fn has_token(&self, name: &str, token: &str) -> bool {
        self.tokens(name).iter().any(|it| it == token)
    }

    pub fn add(&mut self, name: &str, value: impl Into<Vec<u8>>) {
        self.0.push((name.to_owned(), value.into()));
    }

    /// In the place of the header of that name, if there is one.
    pub fn set(&mut self, name: &str, value: String) {
        match self.0.iter_mut().find(|it| it.0.eq_ignore_ascii_case(name)) {
            Some(header) => header.1 = value.into(),
            None => self.add(name, value),
        }
    }

    pub fn remove(&mut self, names: &[&str]) {
        (self.0).retain(|(name, _)| !names.iter().any(|it| name.eq_ignore_ascii_case(it)));
    }

    pub fn remove_hop_by_hop(&mut self) {
        let named = self.tokens("connection");
        // Without its length, a body would be read as the next message.
        let named = (named.iter().map(String::as_str)).filter(|it| *it != "content-length");
        self.remove(&Vec::from_iter(named.chain(HOP_BY_HOP)));
    }

    pub fn add_websocket_upgrade(&mut self) {
        self.add("Upgrade", "websocket");
        self.add("Connection", "Upgrade");
    }
}
