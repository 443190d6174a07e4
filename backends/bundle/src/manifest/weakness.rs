//! What an earlier edition of the circuits leaves open.

use zkmbc_statement::{Edition, Protocol};

use crate::Manifest;

impl Manifest {
    /// The known weaknesses of its edition that touch its policy, each with the remedy.
    pub fn weaknesses(&self) -> Vec<String> {
        let known = match self.edition {
            Edition::One => vec![
                (
                    self.reads.host,
                    "`http.host` does not bind the server, so a client can reach any site",
                ),
                (
                    self.reads.target,
                    "a client can escape a check on `http.target` by its spelling, and one on `http.path` by a path in Host",
                ),
                (
                    self.reads.protocol == Some(Protocol::Doh),
                    "a client can put another DoH query into Host, for a server that reads Host as the start of a URL",
                ),
                (
                    self.channel.max_response.is_some(),
                    "a client can attest to an interim status, or to one of two JSON keys of one name",
                ),
            ],
            Edition::Two => Vec::new(),
        };
        let describe = |(_, what)| {
            format!(
                "in edition {}, {what}; upgrade the clients, and run `zkmbc compile` again without `--edition`",
                self.edition
            )
        };
        known.into_iter().filter(|it| it.0).map(describe).collect()
    }
}
