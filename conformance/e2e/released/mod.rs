//! What the first release wrote, and its programs, beside today's.

mod kept;
mod live;

#[derive(Clone, Copy, PartialEq)]
enum Traffic {
    Dot,
    Doh,
    Odoh,
    Http,
    Attestation,
}

const EXAMPLES: [(&str, &str, Traffic); 10] = [
    ("attest-balance", "attest_balance", Traffic::Attestation),
    ("content-rules", "content_rules", Traffic::Http),
    ("doh-blocklist", "doh_blocklist", Traffic::Doh),
    ("dot-blocklist", "dot_blocklist", Traffic::Dot),
    ("http-firewall", "http_firewall", Traffic::Http),
    ("http-uploads", "http_uploads", Traffic::Http),
    ("odoh-allowlist", "odoh_allowlist", Traffic::Odoh),
    ("private-blocklist", "private_blocklist", Traffic::Dot),
    ("school", "school_dns", Traffic::Dot),
    ("school", "school_library", Traffic::Http),
];
