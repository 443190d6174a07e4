//! The smallest policy that has a pair of features.

use zkmbc_statement::Feature;

use super::Pair;

/// Every policy denies a name or a path that starts so.
pub const DENIED: &str = "denied";
/// Content rules deny it.
pub const KEYWORD: &str = "confidential";
/// The private list's lookup denies it.
pub const LISTED: &str = "listed";

pub fn text(pair: Pair, port: u16) -> String {
    // DoH gets audit mode only on a port that is known to be a web server's.
    let scope = match pair.has(Feature::Http2) && pair.has(Feature::Audit) {
        true => format!("port {port}"),
        false => "any".to_owned(),
    };
    let (name, mut checks, max_record) = if pair.has(Feature::MaxResponse) {
        let check = format!("check not (http.path starts_with \"/{DENIED}\")");
        ("http.host", vec![check], 127)
    } else {
        // One record holds a padded query, or over HTTP a short one with its head.
        let (name, max_record) = match pair.has(Feature::Http2) {
            true => ("doh.qname", 255),
            false => ("dot.qname", 130),
        };
        let check = format!("check not ({name} starts_with \"{DENIED}\")");
        (name, vec![check], max_record)
    };
    let (mut cipher, mut settings) = ("chacha20", Vec::new());
    for feature in [pair.0, pair.1] {
        match feature {
            Feature::FirstRecord => settings.push("prove first_record".to_owned()),
            Feature::EarlyData => {
                cipher = "aes256";
                settings.push("early_data".to_owned());
            }
            Feature::Baseline => settings.push("opening baseline max_flight 640".to_owned()),
            Feature::MaxRequest => settings.push(format!("max_request {}", 2 * max_record)),
            Feature::MaxResponse => {
                settings.push("max_response 127".to_owned());
                checks.push("check response.status == 200".to_owned());
            }
            Feature::ContentRules => {
                checks.push(format!("check record.bytes not contains \"{KEYWORD}\""));
            }
            Feature::PrivateList => checks.extend([
                "set listed = private domains(\"blocked.txt\") capacity 100".to_owned(),
                // An attested host must resolve, so it is never listed. One path is for listed hosts only.
                match pair.has(Feature::MaxResponse) {
                    true => format!(
                        "check {name} in listed or not (http.path starts_with \"/{LISTED}\")"
                    ),
                    false => format!("check {name} not in listed"),
                },
            ]),
            Feature::Trial => checks.push("mode monitor".to_owned()),
            Feature::Logging => checks.push(format!("extract name = {name} reveal name")),
            // The hello and the middlebox's settings choose these.
            Feature::Http2 | Feature::Audit => {}
        }
    }
    let (settings, checks) = (settings.join(" "), checks.join("\n"));
    format!(
        "policy pair {{
scope {scope}
channel {{ cipher {cipher} max_record {max_record} {settings} }}
{checks}
}}"
    )
}
