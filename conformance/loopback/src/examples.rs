//! The example policies, built in: each is a file name and its text.

macro_rules! example {
    ($file:literal) => {
        ($file, include_str!(concat!("../../../examples/", $file)))
    };
}

pub const LIST: (&str, &str) = example!("blocked.txt");
pub const POLICIES: [(&str, &str); 4] = [
    example!("dot-blocklist.zkmb"),
    example!("doh-blocklist.zkmb"),
    example!("odoh-allowlist.zkmb"),
    example!("http-firewall.zkmb"),
];
pub const CONTENT: (&str, &str) = example!("content-rules.zkmb");
pub const PRIVATE: (&str, &str) = example!("private-blocklist.zkmb");
pub const ATTEST: (&str, &str) = example!("attest-balance.zkmb");
pub const GRAPHQL: (&str, &str) = example!("attest/graphql.zkmb");

/// The servers here have whatever port is free.
pub fn anywhere((_, policy): (&str, &str)) -> String {
    policy
        .replace("scope port 443", "scope any")
        .replace("scope port 853", "scope any")
}
