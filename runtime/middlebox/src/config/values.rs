//! Readers of single values, whose errors say what to write.

use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;

use ipnet::IpNet;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Value;

use super::Audit;

/// The longest time that can be set: 30 days.
pub const MAX_SECONDS: u32 = 30 * 24 * 3600;
const MAX_THREADS: u32 = 1024;
const MAX_PADS: u32 = 1024;

/// Reads a network in CIDR form, or one address.
pub fn parse_network(text: &str) -> Result<IpNet, String> {
    let network: IpNet = (text.parse())
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| format!("{text:?} is not a network such as 192.0.2.0/24, or one address"))?;
    let (address, whole) = (network.addr(), network.trunc());
    if address.to_canonical() != address {
        // Addresses are compared in their IPv4 form, so this would match nothing.
        return Err(format!("{text:?} is an IPv4 network; write it as one"));
    }
    Ok(whole)
}

fn parse_address(text: &str) -> Result<SocketAddr, String> {
    text.parse().map_err(|_| {
        format!("{text:?} is not an address and port such as 192.0.2.1:8080 or [::]:8080")
    })
}

/// One string, or an array of them.
fn list<'de, D: Deserializer<'de>, T>(
    from: D,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, D::Error> {
    let value = Value::deserialize(from)?;
    let items = zkmbc_config::items(&value).iter();
    let read = items.map(|item| zkmbc_config::text(item).and_then(parse));
    read.collect::<Result<_, _>>().map_err(D::Error::custom)
}

pub fn networks<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<IpNet>, D::Error> {
    list(from, parse_network)
}

pub fn addresses<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<SocketAddr>, D::Error> {
    list(from, parse_address)
}

pub fn address_or_off<'de, D: Deserializer<'de>>(from: D) -> Result<Option<SocketAddr>, D::Error> {
    match String::deserialize(from)?.as_str() {
        "off" => Ok(None),
        text => parse_address(text).map(Some).map_err(D::Error::custom),
    }
}

fn within<'de, D: Deserializer<'de>>(from: D, range: RangeInclusive<u32>) -> Result<u32, D::Error> {
    let number = Value::deserialize(from)?.as_integer();
    let number = number.and_then(|number| u32::try_from(number).ok());
    number.filter(|it| range.contains(it)).ok_or_else(|| {
        let (least, most) = range.into_inner();
        D::Error::custom(format!(
            "expected a whole number from {least} to {most}, with no quotes or unit"
        ))
    })
}

pub fn count<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    within(from, 1..=u32::MAX)
}

pub fn threads<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    within(from, 1..=MAX_THREADS)
}

pub fn pads<'de, D: Deserializer<'de>>(from: D) -> Result<u16, D::Error> {
    within(from, 0..=MAX_PADS).map(|pads| pads as u16)
}

pub fn seconds<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    within(from, 1..=MAX_SECONDS)
}

pub fn seconds_or_zero<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    within(from, 0..=MAX_SECONDS)
}

pub fn store_urls<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    // No URL is quoted, since it may hold a password.
    const EXPECTED: &str = "expected redis://[USER:PASSWORD@]HOST[:PORT][/DB], the same with rediss://, or unix:///PATH";
    let urls = list(from, |url| {
        redis::Client::open(url)
            .map(|_| url.to_owned())
            .map_err(|_| EXPECTED.to_owned())
    })?;
    Some(urls)
        .filter(|it| !it.is_empty())
        .ok_or_else(|| D::Error::custom(EXPECTED))
}

/// `enabled` has no default, so that nobody gets audit mode from a stray heading.
pub fn audit<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Audit>, D::Error> {
    #[derive(Deserialize)]
    struct Seconds(#[serde(deserialize_with = "seconds")] u32);
    #[derive(Deserialize)]
    struct Records(#[serde(deserialize_with = "records")] u16);
    #[derive(Deserialize)]
    #[serde(
        deny_unknown_fields,
        expecting = "a table with enabled = true or false"
    )]
    struct Table {
        enabled: bool,
        records: Option<Records>,
        seconds: Option<Seconds>,
        ban_seconds: Option<Seconds>,
    }
    fn records<'de, D: Deserializer<'de>>(from: D) -> Result<u16, D::Error> {
        within(from, 1..=Audit::MAX_RECORDS.into()).map(|records| records as u16)
    }
    let (table, default) = (Table::deserialize(from)?, Audit::default());
    Ok(table.enabled.then(|| Audit {
        records: table.records.map_or(default.records, |it| it.0),
        seconds: table.seconds.map_or(default.seconds, |it| it.0),
        ban_seconds: table.ban_seconds.map_or(default.ban_seconds, |it| it.0),
    }))
}
