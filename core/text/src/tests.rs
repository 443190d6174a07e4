use super::*;

const TEXT: &str = "# bücher 🙂 \u{fffd}\r\na.example\n";

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

fn utf32(text: &str, order: fn(u32) -> [u8; 4]) -> Vec<u8> {
    text.chars().map(u32::from).flat_map(order).collect()
}

#[test]
fn every_encoding_gives_the_same_text() {
    let marked = format!("\u{feff}{TEXT}");
    for bytes in [
        TEXT.into(),
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(TEXT, u16::to_le_bytes),
        utf16(TEXT, u16::to_be_bytes),
        utf32(&marked, u32::to_le_bytes),
        utf32(&marked, u32::to_be_bytes),
    ] {
        assert!(!decode(&bytes).is_cut_short);
        assert_eq!(decode(&bytes).strict().as_deref(), Ok(TEXT), "{bytes:x?}");
    }
}

#[test]
fn invalid_bytes_are_replaced_and_their_line_is_named() {
    for (bytes, is_cut_short) in [
        (&b"a\n\xfc"[..], false),
        (b"\xff\xfea\0\n\0\0\xd8", false),
        (b"\xff\xfea\0\n\0b", true),
        (b"\xff\xfe\0\0a\0\0\0\n\0\0\0\0\0\x11\0", false),
    ] {
        let decoded = decode(bytes);
        assert_eq!(decoded.text, "a\n\u{fffd}");
        assert_eq!(decoded.is_cut_short, is_cut_short);
        assert_eq!(decoded.strict(), Err(NotText { line: 2 }));
    }
}
