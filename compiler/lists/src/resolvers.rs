//! Lines from the configuration of dnsmasq and unbound.

use super::lines::{parse_address, starts_like, unquote};
use super::report::{Format, Reason};
use super::rules::{LISTED, PASS, Reading, Rules};

/// Whether the line shows that its file is a resolver's configuration.
pub(super) fn is_evidence(line: &str) -> bool {
    let starts = ["address=", "server=", "local=", "local-zone:"];
    starts.iter().any(|start| starts_like(line, start))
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
        _ if parse_address(target).is_some() => LISTED,
        _ => return Err(Reason::Unknown),
    };
    let names = (names.split('/')).map(|name| if name == "#" { "." } else { name });
    rules.add_all(Format::Dnsmasq, names, flags)
}

/// `"name" type`
fn local_zone(value: &str, rules: &mut Rules) -> Reading {
    let mut words = (value.split('#').next().unwrap_or(value).split_whitespace()).map(unquote);
    let (name, kind) = words.next().zip(words.next()).ok_or(Reason::Unknown)?;
    let flags = match kind.to_ascii_lowercase().as_str() {
        "deny" | "refuse" | "static" | "redirect" | "inform_deny" | "inform_redirect"
        | "always_deny" | "always_refuse" | "always_nxdomain" | "always_nodata" | "always_null" => {
            LISTED
        }
        "transparent" | "typetransparent" | "always_transparent" | "inform" => PASS,
        _ => return Err(Reason::Setting),
    };
    rules.add(Format::Unbound, name, flags)
}

/// `"name [ttl] [IN] A address"`, which is read as a line of a hosts file would be.
fn local_data(value: &str, rules: &mut Rules) -> Reading {
    let record = unquote(value.split('#').next().unwrap_or(value).trim_end());
    let words: Vec<&str> = record.split_whitespace().collect();
    let [name, .., _kind, address] = words[..] else {
        return Err(Reason::Unknown);
    };
    let address = parse_address(address).ok_or(Reason::Setting)?;
    if !(address.is_unspecified() || address.is_loopback()) {
        return Err(Reason::Redirect);
    }
    rules.add(Format::Unbound, name, LISTED)
}
