use zkmbc_lang::{Diagnostics, Document, read_text_from};

use crate::diagnostics::render;
use crate::with_body;

fn read(bytes: &[u8]) -> Result<Document, Diagnostics> {
    Document::parse("p.zkmb", &read_text_from("p.zkmb", bytes)?)
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn every_way_of_saving_a_policy_gives_the_same_text() {
    let text = with_body("check dot.qname != \"bücher.example\" # 🙂");
    let (marked, windows) = (format!("\u{feff}{text}"), text.replace('\n', "\r\n"));
    for bytes in [
        marked.clone().into_bytes(),
        windows.clone().into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&windows, u16::to_le_bytes),
        utf16(&text, u16::to_be_bytes),
    ] {
        let document = read(&bytes).unwrap();
        assert_eq!(document.text(), text);
        assert_eq!(document.policies[0].checks[0].line, 4);
    }
}

#[test]
fn what_is_not_plain_text_is_refused_and_never_echoed() {
    let refusals = [
        b"# ok\n# B\xfccher\n".to_vec(),
        b"\xff\xfe\0\0p\0\0".to_vec(),
        b"\xff\xfep\0o".to_vec(),
        b"\x1f\x8b\x08\0\0".to_vec(),
        with_body("# \x1b[2J").into_bytes(),
        with_body("check dot.qname != \"a\u{202e}b\"").into_bytes(),
        with_body("check dot.qname != \"\\x1b[2J\"").into_bytes(),
    ]
    .map(|bytes| render(&read(&bytes).unwrap_err()))
    .concat();
    assert!(!refusals.contains(['\x1b', '\u{202e}']));
    insta::assert_snapshot!(refusals);
}

#[test]
fn an_endless_stream_is_refused() {
    let failure = read_text_from("-", std::io::repeat(b' ')).unwrap_err();
    assert!(failure.to_string().contains("at most"));
}
