//! What a text with escapes can mean, written out in full.

use std::sync::LazyLock;

use rand::Rng;
use regex::bytes::Regex;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)%[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\\["\\/bfnrt]|."#).unwrap()
});

/// Each byte or escape, with the character that it stands for.
pub fn tokens(text: &[u8]) -> impl Iterator<Item = (&[u8], u8)> {
    TOKEN.find_iter(text).map(|it| {
        let meant = match it.as_bytes() {
            b"+" => b' ',
            br"\b" => 8,
            br"\f" => 12,
            br"\n" => b'\n',
            br"\r" => b'\r',
            br"\t" => b'\t',
            [byte] | [_, byte] => *byte,
            long => {
                let digits = str::from_utf8(long)
                    .unwrap()
                    .trim_start_matches(['%', '\\', 'u']);
                let code = u16::from_str_radix(digits, 16).unwrap();
                code as u8 | if code > 0xff { 0x80 } else { 0 }
            }
        };
        (it.as_bytes(), meant)
    })
}

/// `None` if there are too many to try.
pub fn all(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut all = vec![Vec::new()];
    for (raw, meant) in tokens(text) {
        let others = (all.iter().filter(|_| raw != [meant])).map(|it| [it, &[meant][..]].concat());
        let others = Vec::from_iter(others);
        all.iter_mut().for_each(|it| it.extend(raw));
        all.extend(others);
        (all.len() <= 64).then_some(())?;
    }
    Some(all)
}

/// Escapes about one byte in `rarity`.
pub fn escaped(text: &[u8], rarity: u32, rng: &mut impl Rng) -> Vec<u8> {
    let spell = |&byte: &u8| match (rng.gen_range(0..4 * rarity), byte) {
        (0, _) => format!("%{byte:02x}").into_bytes(),
        (1, _) => format!("%{byte:02X}").into_bytes(),
        (2, ..0x80) => format!("\\u{byte:04x}").into_bytes(),
        (3, b' ') => b"+".to_vec(),
        (3, b'\n') => br"\n".to_vec(),
        (3, b'"' | b'/' | b'\\') => vec![b'\\', byte],
        _ => vec![byte],
    };
    text.iter().flat_map(spell).collect()
}
