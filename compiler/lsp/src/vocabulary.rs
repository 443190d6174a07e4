//! The language's own words, each with a line about it. Fields come from the standard library.

use zkmbc_parsers::{Field, Type};

pub type Words = &'static [(&'static str, &'static str)];

pub const POLICY: Words = &[(
    "policy",
    "A named policy: `policy NAME { … }`. Its bundles take that name.",
)];

pub const STATEMENTS: Words = &[
    (
        "scope",
        "Which connections the policy governs. The middlebox decides this in the clear.",
    ),
    (
        "channel",
        "The ciphers that are allowed, and how much of a connection is proved.",
    ),
    (
        "set",
        "Names a set: `set blocked = domains(\"FILE\") - domains[\"example.org\"]`.",
    ),
    (
        "extract",
        "Names a field of the record. A record that lacks it is denied.",
    ),
    ("check", "A condition that every proved record must meet."),
    (
        "reveal",
        "Puts extracts into the attestation, or else into the decision log: `reveal owner, currency`.",
    ),
    (
        "mode",
        "`mode monitor` makes the policy a trial, which stops nothing.",
    ),
    (
        "deny",
        "`deny with nxdomain` says how a denied query is answered. After `test`: a record must be denied.",
    ),
    (
        "rewrite",
        "Denies a name, and has the client answer with another: `rewrite \"NAME\" to \"NAME\"`.",
    ),
    (
        "test",
        "An example that `zkmbc test` runs: `test deny dot(\"blocked.example\")`.",
    ),
];

pub const SCOPES: Words = &[
    ("any", "Every connection."),
    ("port", "The server's port: `port 853`."),
    (
        "host",
        "The server name in the ClientHello. A client can lie about it.",
    ),
    (
        "address",
        "The server's address or network: `address \"192.0.2.0/24\"`.",
    ),
    (
        "client",
        "The client's address or network: `client \"10.1.0.0/16\"`.",
    ),
    (
        "time",
        "Hours of the week: `time \"Mon-Fri 08:00-15:30 Europe/Berlin\"`.",
    ),
];

pub const MODES: Words = &[
    (
        "enforce",
        "A denied request is stopped. This is the default.",
    ),
    (
        "monitor",
        "Nothing is stopped, and the middlebox counts each verdict. A client must accept that.",
    ),
];

pub const WITH: Words = &[("with", "`deny with nxdomain`, `null` or `refused`.")];

pub const DENIALS: Words = &[
    (
        "nxdomain",
        "The name does not exist. Applications then ask no other resolver.",
    ),
    ("null", "The address 0.0.0.0 or ::."),
    (
        "refused",
        "The default. Many applications take it for an outage, and ask another resolver.",
    ),
];

pub const TO: Words = &[("to", "The name that answers in place of the first.")];

pub const ELSE: Words = &[(
    "else",
    "What the user is told when the check fails: `else \"Blocked at school.\"`.",
)];

pub const SETTINGS: Words = &[
    (
        "cipher",
        "The TLS 1.3 ciphers that a client may use, separated by commas.",
    ),
    (
        "max_record",
        "The most plaintext bytes that one proof opens. Proving time grows with it.",
    ),
    (
        "prove",
        "Which records need a proof: `every_record` (the default) or `first_record`.",
    ),
    (
        "max_request",
        "Lets requests of up to so many bytes span records and share them.",
    ),
    (
        "server",
        "`server reverse_proxy`: the scope's addresses choose a site by Host, so `http.host` need not be their name.",
    ),
    (
        "early_data",
        "Lets a resumed connection send its first request with its first flight.",
    ),
    (
        "opening",
        "How the key is bound: `shortcut` (the default), or `baseline`, which assumes less and costs far more.",
    ),
    (
        "max_flight",
        "For the baseline opening: the most bytes of the server's encrypted handshake, 3000 by default.",
    ),
    (
        "max_response",
        "Makes the middlebox an attestor of responses of up to so many bytes.",
    ),
];

pub const CIPHERS: Words = &[
    (
        "aes128",
        "TLS_AES_128_GCM_SHA256, which every TLS 1.3 server has.",
    ),
    (
        "aes256",
        "TLS_AES_256_GCM_SHA384, whose opening costs the most to prove.",
    ),
    (
        "chacha20",
        "TLS_CHACHA20_POLY1305_SHA256, whose records are cheaper to prove.",
    ),
];

pub const COVERAGES: Words = &[
    (
        "every_record",
        "Each record is proved whole; one longer than `max_record` is denied.",
    ),
    (
        "first_record",
        "Only the first `max_record` bytes of the first record are proved.",
    ),
];

pub const SETS: Words = &[
    (
        "domains",
        "Each name and all below it, from `(\"FILE\")` or `[\"NAME\", …]`.",
    ),
    (
        "names",
        "Exactly these names, from `(\"FILE\")` or `[\"NAME\", …]`.",
    ),
];

pub const PRIVATE: Words = &[(
    "private",
    "Clients get only keyed tokens of this set's names: `set x = private domains(\"FILE\")`.",
)];

pub const CAPACITY: Words = &[(
    "capacity",
    "How many entries the set may grow to without a new setup.",
)];

pub const JOINS: Words = &[
    ("and", "Both hold. It binds tighter than `or`."),
    ("or", "At least one holds."),
];

pub const QUANTIFIERS: Words = &[
    (
        "some",
        "The condition holds for one element of a JSON array: `some(unit == \"EUR\" and sum > 5)`, whose fields have paths with `[*]`.",
    ),
    (
        "every",
        "The condition holds for each element of a JSON array, and so for an empty one.",
    ),
];

pub const COMPARISONS: Words = &[
    ("not", "The opposite: `not (…)`, or `not in`."),
    ("in", "The field is a member of the set."),
    (
        "matches",
        "The regular expression matches somewhere in the text or the name: `body not matches /…/`. In a name, case does not count and there is no final dot.",
    ),
    (
        "contains",
        "The text or the name holds this keyword, one of a list, a `detect.card_number`, a `detect.iban`, or a match of `secrets(\"FILE\")`.",
    ),
    (
        "starts_with",
        "The field's text starts with these characters.",
    ),
    (
        "ends_with",
        "The field's text ends with these characters. For domains, use `in domains[…]`.",
    ),
];

pub const VERDICTS: Words = &[
    ("allow", "The test passes if every record is allowed."),
    ("deny", "The test passes if a record is denied."),
];

pub const ALL: [Words; 18] = [
    MODES,
    WITH,
    DENIALS,
    TO,
    ELSE,
    POLICY,
    PRIVATE,
    STATEMENTS,
    SCOPES,
    SETTINGS,
    CIPHERS,
    COVERAGES,
    SETS,
    CAPACITY,
    JOINS,
    QUANTIFIERS,
    COMPARISONS,
    VERDICTS,
];

pub fn describe_field(field: &Field) -> String {
    let kind = match field.ty {
        Type::Name => "A name".to_owned(),
        Type::Text => "A text".to_owned(),
        Type::Number { bits, .. } => format!("A number of {bits} bits"),
        Type::Decimal => "A decimal".to_owned(),
    };
    format!("{kind}. {}", field.doc)
}

/// The names of numbers, such as `TXT`.
pub fn symbols() -> Vec<(&'static str, u64)> {
    let fields = zkmbc_parsers::registry()
        .iter()
        .flat_map(|protocol| protocol.fields);
    let mut symbols: Vec<_> = fields
        .flat_map(|field| match field.ty {
            Type::Number { symbols, .. } => symbols,
            _ => &[],
        })
        .copied()
        .collect();
    symbols.sort_unstable();
    symbols.dedup();
    symbols
}
