use zkmbc_poseidon::Scalar;
use zkmbc_sets::{CanonicalName, NameError, key_limbs};

use crate::model::name;

#[test]
fn spellings_of_one_name_are_equal() {
    for text in [
        "Bücher.Example.",
        "BÜCHER。example",
        "XN--BCHER-KVA.example",
    ] {
        assert_eq!(name(text).as_str(), "xn--bcher-kva.example");
    }
    assert_eq!(name("faß._x.de").as_str(), "xn--fa-hia._x.de");
    let from_wire = CanonicalName::from_labels(["WWW", "a", "Org"]);
    assert_eq!(from_wire, Ok(name("www.a.org")));
    assert_eq!(name("."), CanonicalName::root());
}

#[test]
fn malformed_names_are_refused_with_the_cause() {
    let longest = format!("{0}.{0}.{0}.{1}", "a".repeat(63), "a".repeat(61));
    assert_eq!(name(&longest).key().len(), 254);
    for (text, cause) in [
        ("", NameError::Empty),
        ("a..org", NameError::EmptyLabel),
        ("a.org..", NameError::EmptyLabel),
        (".org", NameError::EmptyLabel),
        (&"a".repeat(64), NameError::LongLabel),
        (&format!("{longest}a"), NameError::LongName),
        ("a b.org", NameError::Character(' ')),
        ("*.org", NameError::Character('*')),
        ("a\u{fffd}.org", NameError::International),
    ] {
        assert_eq!(CanonicalName::parse(text), Err(cause), "{text}");
    }
    for label in [&b"a.b"[..], b"a b", b"\0", b"\x7f", b"\xc3\xbc", b""] {
        assert!(CanonicalName::from_labels([label]).is_err(), "{label:?}");
    }
}

#[test]
fn keys_are_reversed_names_in_big_endian_limbs() {
    assert_eq!(name("www.a.org").key(), b"gro.a.www.");
    assert_eq!(CanonicalName::root().key(), b"");
    let mut key = [0; 62];
    (key[29], key[30], key[61]) = (1, 2, 3);
    assert_eq!(key_limbs(&key)[..3], [0x102, 3, 0].map(Scalar::from));
}

#[test]
fn a_name_is_within_a_domain_only_at_a_label_boundary() {
    assert!(name("a.org").is_within(&name("a.org")));
    assert!(name("x.a.org").is_within(&name("a.org")));
    assert!(name("a.org").is_within(&CanonicalName::root()));
    assert!(!name("xa.org").is_within(&name("a.org")));
}
