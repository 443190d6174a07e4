//! A DNS query (RFC 1035 section 4.1), as DoT and DoH carry it.

pub(crate) mod native;
pub(crate) mod write;

use crate::Type;

/// A field of the question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Name,
    Type,
}

pub const HEADER_LENGTH: usize = 12;
/// Of a name on the wire, with its final zero (RFC 1035 section 2.3.4).
pub const MAX_NAME: usize = 255;
/// How the label after an instance's name starts, as in `Dr\.Lee._ipp._tcp` (RFC 6763, section 4.1).
/// Only that first label may hold a dot. A resolver that takes the dot for a separator then still
/// stays below the same service.
pub const SERVICE_MARK: u8 = b'_';
/// How the EDNS record starts: the root name and type 41 (RFC 6891 section 6.1.2).
pub const OPT_START: [u8; 3] = [0, 0, 41];
/// Of the EDNS record before its options; the last two bytes are their length.
pub const OPT_LENGTH: usize = 11;

pub(crate) const QTYPE: Type = Type::Number {
    bits: 16,
    symbols: QTYPES,
};

/// The types of query that have a name, in ascending order.
#[rustfmt::skip]
pub const QTYPES: &[(&str, u64)] = &[
    ("A", 1), ("NS", 2), ("CNAME", 5), ("SOA", 6), ("NULL", 10), ("PTR", 12), ("HINFO", 13),
    ("MX", 15), ("TXT", 16), ("RP", 17), ("AFSDB", 18), ("SIG", 24), ("KEY", 25), ("AAAA", 28),
    ("LOC", 29), ("SRV", 33), ("NAPTR", 35), ("KX", 36), ("CERT", 37), ("DNAME", 39), ("APL", 42),
    ("DS", 43), ("SSHFP", 44), ("IPSECKEY", 45), ("RRSIG", 46), ("NSEC", 47), ("DNSKEY", 48),
    ("DHCID", 49), ("NSEC3", 50), ("NSEC3PARAM", 51), ("TLSA", 52), ("SMIMEA", 53), ("CDS", 59),
    ("CDNSKEY", 60), ("OPENPGPKEY", 61), ("CSYNC", 62), ("ZONEMD", 63), ("SVCB", 64), ("HTTPS", 65),
    ("SPF", 99), ("TKEY", 249), ("TSIG", 250), ("IXFR", 251), ("AXFR", 252), ("ANY", 255),
    ("URI", 256), ("CAA", 257),
];
