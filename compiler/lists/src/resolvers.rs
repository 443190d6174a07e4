//! Lines from the configuration of dnsmasq and unbound.

use super::layers::{ANSWERING_ZONE, LISTED, LISTED_BELOW, PASS, SINK_DATA, TRANSPARENT_ZONE};
use super::lines::{is_sink, parse_address, starts_like, unquote};
use super::report::{Format, Reason};
use super::rules::{Reading, Rules};
use super::zone::is_blocking_alias;

/// How the settings of dnsmasq start that have no value, and so look like a top-level domain.
#[rustfmt::skip]
const SWITCHES: [&str; 17] = [
    "all-servers", "bind-", "bogus-", "clear-on-", "dhcp-", "dnssec", "domain-needed", "enable-",
    "expand-hosts", "filter-", "filterwin2k", "local-", "localise-", "log-", "no-", "stop-dns-",
    "strict-order",
];

/// Whether the line shows that its file is a resolver's configuration.
pub(super) fn is_evidence(line: &str) -> bool {
    let starts = [
        "address=",
        "server=",
        "local=",
        "local-zone:",
        "local-data:",
    ];
    starts.iter().any(|start| starts_like(line, start))
}

/// Whether a line's first word shows it to be some other setting of a resolver.
pub(super) fn is_setting(word: &str) -> bool {
    let (name, has_value) = match word.split_once('=') {
        Some((name, _)) => (name, true),
        None => word
            .strip_suffix(':')
            .map_or((word, false), |it| (it, true)),
    };
    name.bytes()
        .all(|it| it.is_ascii_alphanumeric() || it == b'-')
        && name.starts_with(char::is_alphabetic)
        && (has_value || SWITCHES.iter().any(|it| starts_like(name, it)))
}

/// `None` if the line is in neither syntax.
pub(super) fn read(line: &str, rules: &mut Rules) -> Option<Reading> {
    let (setting, rest) = line.split_at(line.find(['=', ':'])?);
    let (separator, value) = rest.split_at(1);
    let value = value.trim_start();
    match (setting.trim_end().to_ascii_lowercase().as_str(), separator) {
        ("address", "=") => Some(dnsmasq(value, true, rules)),
        ("server" | "local", "=") => Some(dnsmasq(value, false, rules)),
        ("server", ":") if value.is_empty() || value.starts_with('#') => Some(Ok(())),
        ("local-zone", ":") => Some(local_zone(value, rules)),
        ("local-data", ":") => Some(local_data(value, rules)),
        _ => None,
    }
}

/// `/name/name/target`. For a server, no target answers locally and `#` lifts the block.
fn dnsmasq(value: &str, is_address: bool, rules: &mut Rules) -> Reading {
    let value = unquote(value.split_whitespace().next().unwrap_or_default());
    let (names, target) = (value.strip_prefix('/'))
        .and_then(|rest| rest.rsplit_once('/'))
        .ok_or(Reason::Setting)?;
    let flags = match target {
        "" => LISTED,
        "#" if is_address => LISTED,
        "#" => PASS,
        _ if !is_address => return Err(Reason::Redirect),
        _ if is_sink(parse_address(target).ok_or(Reason::Unknown)?) => LISTED,
        _ => return Err(Reason::Redirect),
    };
    let names = (names.split('/')).map(|name| if name == "#" { "." } else { name });
    rules.add_all(Format::Dnsmasq, names, flags)
}

/// `"name" type`
fn local_zone(value: &str, rules: &mut Rules) -> Reading {
    let mut words = (value.split('#').next().unwrap_or(value).split_whitespace()).map(unquote);
    let (name, kind) = words.next().zip(words.next()).ok_or(Reason::Unknown)?;
    let flags = match kind.to_ascii_lowercase().as_str() {
        "always_deny" | "always_refuse" | "always_nxdomain" | "always_nodata" | "always_null" => {
            LISTED
        }
        // Local data answers for its own name, and in a zone that redirects for all below it.
        "deny" | "refuse" | "static" | "inform_deny" => ANSWERING_ZONE | LISTED_BELOW,
        "redirect" | "inform_redirect" => ANSWERING_ZONE,
        "transparent" | "typetransparent" | "inform" => TRANSPARENT_ZONE,
        "always_transparent" => PASS,
        _ => return Err(Reason::Setting),
    };
    rules.add(Format::Unbound, name, flags)
}

/// `"name [ttl] [IN] A address"`, which is read as a line of a hosts file would be.
fn local_data(value: &str, rules: &mut Rules) -> Reading {
    let record = unquote(value.split('#').next().unwrap_or(value).trim_end());
    let words: Vec<&str> = record.split_whitespace().collect();
    let [name, .., kind, data] = words[..] else {
        return Err(Reason::Unknown);
    };
    match parse_address(data) {
        Some(address) if is_sink(address) => rules.add(Format::Unbound, name, SINK_DATA),
        None if !kind.eq_ignore_ascii_case("cname") => Err(Reason::Setting),
        None if is_blocking_alias(data) => rules.add(Format::Unbound, name, SINK_DATA),
        _ => rules.add_redirect(name),
    }
}
