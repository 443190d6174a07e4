//! Queries, for examples and specimens.

use zkmbc_sets::CanonicalName;

use super::OPT_START;

const PADDING_OPTION: u16 = 12;

/// A recursive query of class IN. Any `padding` goes into an EDNS option (RFC 7830).
pub fn query(name: &CanonicalName, qtype: u16, padding: usize) -> Vec<u8> {
    let numbers = |numbers: &[u16]| {
        numbers
            .iter()
            .flat_map(|number| number.to_be_bytes())
            .collect::<Vec<_>>()
    };
    let mut message = numbers(&[0, 0x100, 1, 0, 0, (padding > 0).into()]);
    for label in name.labels() {
        message.push(label.len() as u8);
        message.extend(label.bytes());
    }
    message.push(0);
    message.extend(numbers(&[qtype, 1]));
    if padding > 0 {
        let (datagram_size, length) = (1232, padding as u16);
        message.extend(OPT_START);
        message.extend(numbers(&[
            datagram_size,
            0,
            0,
            length.saturating_add(4),
            PADDING_OPTION,
            length,
        ]));
        message.resize(message.len() + padding, 0);
    }
    message
}
