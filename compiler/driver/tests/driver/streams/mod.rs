//! Policies that take HTTP requests of any length.

mod agreement;
mod cheats;
mod meaning;

use std::path::Path;

use zkmbc_lang::{Document, Policy, Sets, evaluate};

struct Subject {
    policy: Policy,
    sets: Sets,
}

impl Subject {
    /// Under one cipher, since the others only take time.
    fn new(checks: &[&str]) -> Self {
        let checks = String::from_iter(checks.iter().map(|it| format!("check {it}\n")));
        let text = format!("policy p {{\nscope any\n{checks}}}\n");
        let mut policy = Document::parse("p", &text).unwrap().policies.remove(0);
        assert!(policy.streams(), "{checks}");
        policy.channel.ciphers.truncate(1);
        let sets = policy
            .load_sets(Path::new(""), &Default::default())
            .unwrap();
        Self { policy, sets }
    }

    fn allows(&self, records: &[impl AsRef<[u8]>]) -> bool {
        evaluate(&self.policy, &self.sets, records).allowed()
    }
}

fn request(line: &str, headers: &str, body: &str) -> Vec<u8> {
    let length = match body.len() {
        0 => String::new(),
        length => format!("Content-Length: {length}\r\n"),
    };
    format!("{line} HTTP/1.1\r\nHost: a.example\r\n{headers}{length}\r\n{body}").into()
}

fn chunked(chunks: &[&[u8]]) -> Vec<u8> {
    let mut bytes = request("POST /", "Transfer-Encoding: chunked\r\n", "");
    for chunk in chunks.iter().filter(|it| !it.is_empty()) {
        bytes.extend(
            [
                format!("{:X};a=b\r\n", chunk.len()).as_bytes(),
                chunk,
                b"\r\n",
            ]
            .concat(),
        );
    }
    [&bytes[..], b"0\r\nTrailer: x\r\n\r\n"].concat()
}
