use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use zkmbc_lists::{ListOptions, Reason, read_list};

use crate::formats::{describe, parse, samples};
use crate::name;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

#[test]
fn encoding_line_ends_case_and_compression_change_nothing() {
    for path in samples() {
        let text = std::fs::read_to_string(&path).unwrap();
        let expected = describe(&parse(&text).unwrap());
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let (front, back) = text.as_bytes().split_at(text.len() / 2);
        let variants = [
            windows.clone().into_bytes(),
            text.replace('\n', "\r").into_bytes(),
            text.replace('\n', " \t\n").into_bytes(),
            text.trim_end().into(),
            text.to_uppercase().into_bytes(),
            utf16(&windows, u16::to_le_bytes),
            utf16(&windows, u16::to_be_bytes),
            utf16(&text, u16::to_le_bytes),
            utf16(&text, u16::to_be_bytes),
            (windows.chars().flat_map(|c| u32::from(c).to_le_bytes())).collect(),
            gzip(&utf16(&windows, u16::to_le_bytes)),
            [gzip(front), gzip(back)].concat(),
        ];
        for (number, bytes) in variants.iter().enumerate() {
            // A regular expression keeps its capitals, since `\D` is not `\d`.
            let read = describe(&parse(bytes).unwrap()).replace("/^AD[", "/^ad[");
            assert_eq!(read, expected, "variant {number} of {}", path.display());
        }
    }
}

#[test]
fn bytes_in_another_encoding_are_reported_only_in_names() {
    let list = parse(b"# caf\xe9\na.org\nb\xfccher.example\n").unwrap();
    assert_eq!(list.entries(), [name("a.org")]);
    let [skipped] = &list.report().skipped[..] else {
        panic!("{list:?}")
    };
    assert_eq!((skipped.line, skipped.reason), (3, Reason::Encoding));
}

#[test]
fn files_that_are_no_lists_are_named_for_what_they_are() {
    let compressed = gzip(b"a.org\nb.org\n");
    let long_line = format!("a.org\n{}\n", "#".repeat(256 * 1024 + 1));
    for (bytes, message) in [
        (&b"PK\x03\x04rest"[..], "a zip archive"),
        (b"\n<!DOCTYPE html>\na.org\n", "a web page"),
        (b"a.org\n\x7fELF\0\0", "list:2: the line holds a zero byte"),
        (b"\xff\xfea\0.", "UTF-16 text is cut short"),
        (&compressed[..compressed.len() - 5], "damaged or cut short"),
        (&gzip(&compressed), "compressed twice"),
        (
            long_line.as_bytes(),
            "list:2: the line is longer than 256 KiB",
        ),
    ] {
        let error = parse(bytes).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn size_is_limited_before_and_after_decompression() {
    let bomb = gzip(&vec![b'\n'; 1 << 20]).repeat(257);
    let error = parse(bomb).unwrap_err().to_string();
    assert!(
        error.contains("decompresses to more than 256 MiB"),
        "{error}"
    );

    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len((256 << 20) + 1).unwrap();
    let error = read_list(sparse.path(), &ListOptions::default()).unwrap_err();
    assert!(
        error.to_string().contains("is more than 256 MiB"),
        "{error}"
    );
}
