//! The table of attestations that the Python package and the JavaScript module also run.

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;
use zkmbc_sdk::attestation::{self, Attestation, Expectations, ExpectedPolicy, Facts};
use zkmbc_sdk::{Error, PublicKey};

fn path(name: &str) -> PathBuf {
    Path::new("../conformance/attestations").join(name)
}

fn read(name: &str) -> String {
    std::fs::read_to_string(path(name)).unwrap()
}

fn edited(text: &str, edit: &Value) -> String {
    let [old, new] = [0, 1].map(|it| edit[it].as_str());
    old.zip(new).map_or(text.into(), |(old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    })
}

fn file(case: &Value) -> Vec<u8> {
    let mut text = edited(&read(case["file"].as_str().unwrap()), &case["file_edit"]);
    if !case["claims_edit"].is_null() {
        let part = text.split('.').nth(1).unwrap();
        let claims = String::from_utf8(URL_SAFE_NO_PAD.decode(part).unwrap()).unwrap();
        let claims = edited(&claims, &case["claims_edit"]);
        text = text.replace(part, &URL_SAFE_NO_PAD.encode(claims));
    }
    let marked = format!("\u{feff}{text}");
    match case["encoding"].as_str() {
        None => text.into(),
        Some("utf-8-bom") => marked.into(),
        Some("utf-16le") => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Some(_) => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

fn verify(case: &Value) -> zkmbc_sdk::Result<Facts> {
    let text = |name: &str| case[name].as_str().map(str::to_owned);
    let key = match text("key").unwrap() {
        file if file.contains('.') => PublicKey::read(path(&file)),
        key => PublicKey::from_argument(&key),
    }?;
    let policy = ExpectedPolicy::open(path(&text("policy").unwrap()))?;
    let signed = Attestation::from_bytes(&file(case))?;
    let facts = attestation::verify(&signed, &key, &policy)?;
    let seconds = |name: &str| case[name].as_u64().map(Duration::from_secs);
    let mut expected = Expectations::default();
    (expected.host, expected.nonce) = (text("host"), text("nonce"));
    (expected.recipient, expected.max_age) = (text("recipient"), seconds("max_age"));
    facts.require(&expected, UNIX_EPOCH + seconds("now").unwrap())?;
    Ok(facts.clone())
}

#[test]
fn every_case_of_the_shared_table_has_its_verdict() {
    let table: Value = serde_json::from_str(&read("cases.json")).unwrap();
    for own in table["cases"].as_array().unwrap() {
        let mut case = table["samples"][own["sample"].as_str().unwrap()].clone();
        (case.as_object_mut().unwrap()).extend(own.as_object().unwrap().clone());
        let verdict = match verify(&case) {
            Ok(facts) => {
                let revealed = facts.revealed.into_iter();
                let revealed = Value::from_iter(revealed.map(|it| (it.name, it.value)));
                assert_eq!(revealed, case["revealed"]);
                assert_eq!(case["list_version"], facts.list_version.to_string());
                "valid"
            }
            Err(Error::Attestation(cause)) => attestation::cause_name(&cause),
            Err(Error::Bundle(_)) => "key",
            Err(other) => panic!("{own}: {other}"),
        };
        assert_eq!(verdict, case["verdict"], "{own}");
    }
}
