//! The constraints take just the documents that serde_json takes.

use rand::Rng;
use rand::seq::SliceRandom;
use serde::de::IgnoredAny;
use zkmbc_parsers::body::fault;

use super::{Reader, documents, rng};

/// It reads the first element, so all that follows is only held to the grammar.
fn reader() -> Reader {
    Reader::new(r#"check response.json("[0]") starts_with "1""#)
}

/// Ignored values are held to RFC 8259 alone, which allows half of a surrogate pair and any exponent.
fn is_json(body: &[u8]) -> bool {
    str::from_utf8(body).is_ok_and(|it| serde_json::from_str::<IgnoredAny>(it).is_ok())
}

#[test]
fn documents_and_their_mutations_are_taken_as_serde_json_takes_them() {
    let (reader, rng, mut taken) = (reader(), &mut rng(1), 0);
    let bytes =
        b"\"\\{}[]:, \n01-+.eEutfnld\x00\x1f\x7f\x80\x8f\x90\xa0\xbf\xc1\xc2\xe0\xed\xf0\xf4\xf5";
    for _ in 0..1200 {
        let value = documents::value(rng, &["a", "b"], 2);
        let mut rest = format!("{}]", documents::written(rng, &value)).into_bytes();
        let (at, byte) = (rng.gen_range(0..rest.len()), *bytes.choose(rng).unwrap());
        match rng.gen_range(0..7) {
            0 => {}
            1 => drop(rest.remove(at)),
            2 => rest.truncate(at),
            3 => rest[at] ^= 1 << rng.gen_range(0..8),
            4 => rest[at] = byte,
            _ => rest.insert(at, byte),
        }
        let body = [b"[1,", &rest[..]].concat();
        assert_eq!(
            reader.read(&body).is_ok(),
            is_json(&body),
            "{}",
            body.escape_ascii()
        );
        taken += usize::from(is_json(&body));
    }
    assert!((200..1000).contains(&taken), "{taken}");
}

#[test]
fn each_bracket_is_matched_at_every_depth_up_to_the_limit() {
    let (reader, rng) = (reader(), &mut rng(2));
    for _ in 0..40 {
        let (mut body, mut closers, mut is_fresh) = (b"[1".to_vec(), Vec::new(), false);
        for depth in [
            rng.gen_range(0..32),
            rng.gen_range(0..32),
            31,
            rng.gen_range(0..32),
            0,
        ] {
            while closers.len() < depth {
                body.extend((!is_fresh).then_some(b','));
                body.extend(if closers.last() == Some(&b'}') {
                    &b"\"\":"[..]
                } else {
                    b""
                });
                body.push(*b"[[{".choose(rng).unwrap());
                closers.push(body[body.len() - 1] + 2);
                is_fresh = true;
            }
            is_fresh &= closers.len() == depth;
            body.extend(closers.drain(depth..).rev());
        }
        body.push(b']');
        assert!(is_json(&body) && reader.read(&body).is_ok());
        let ends = Vec::from_iter((0..body.len()).filter(|&at| b"]}".contains(&body[at])));
        let at = *ends.choose(rng).unwrap();
        body[at] ^= b']' ^ b'}';
        let fault = reader.read(&body).unwrap_err();
        assert_eq!((fault.cause, fault.at), (fault::BRACKET, at));
    }
}

#[test]
fn a_body_that_is_cut_short_anywhere_is_denied() {
    let (reader, body) = (
        reader(),
        br#"[1, {"a\"]": [true, -1.5e+3, "\u00eb]"]}, null]"#,
    );
    assert!(reader.read(body).is_ok());
    for length in 0..body.len() {
        let fault = reader.read(&body[..length]).unwrap_err();
        assert_eq!((fault.cause, fault.at), (fault::UNFINISHED, length));
    }
}
