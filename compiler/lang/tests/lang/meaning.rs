use zkmbc_lang::{Condition, Document};
use zkmbc_parsers::Value;
use zkmbc_sets::{DEFAULT_DEPTH, Tree};
use zkmbc_statement::Cipher;

use crate::{load, with_body};

fn condition(text: &str) -> Condition {
    load(&with_body(&format!("check {text}")))
        .0
        .checks
        .remove(0)
        .condition
}

#[test]
fn not_binds_tighter_than_and_and_and_than_or() {
    let bare = condition("not dot.qtype == 1 and dot.qtype == 2 or dot.qtype == 3");
    assert_eq!(
        bare,
        condition("((not (dot.qtype == 1)) and dot.qtype == 2) or dot.qtype == 3")
    );
    assert!(matches!(bare, Condition::Or(_)));
}

#[test]
fn a_symbol_and_its_number_are_one_member() {
    let equals = |number| Condition::Equals {
        extract: 0,
        value: Value::Number(number),
    };
    let members = condition("dot.qtype in ([TXT, 16, any, A] - [1] + [2_8])");
    assert_eq!(
        members,
        Condition::Or(vec![equals(16), equals(255), equals(28)])
    );
}

#[test]
fn escapes_give_their_bytes() {
    let value = Value::Text(br#"a"\A#"#.to_vec());
    assert_eq!(
        condition(r#"http.path == "a\"\\\x41#""#),
        Condition::Equals { extract: 0, value }
    );
}

#[test]
fn a_field_named_in_a_check_is_extracted_once() {
    let (policy, _) = load(&with_body(
        "check dot.qtype != 1 and dot.qtype != 2 and dot.qname != \"a\"\nextract name = dot.qname",
    ));
    let names: Vec<&str> = policy
        .extracts
        .iter()
        .map(|extract| extract.name.as_str())
        .collect();
    assert_eq!(names, ["name", "dot.qtype"]);
}

#[test]
fn the_order_of_ciphers_makes_no_difference() {
    let text = with_body("").replace("chacha20", "chacha20, aes128, chacha20");
    assert_eq!(
        load(&text).0.channel.ciphers,
        [Cipher::Aes128, Cipher::ChaCha20]
    );
}

#[test]
fn a_scope_reads_back_from_its_display() {
    let scope = |text: &str| load(&with_body("").replace("port 853", text)).0.scope;
    let parsed = scope(r#"port 853 or port 443 and (host "DNS.Example.net." or address "::1")"#);
    assert_eq!(
        parsed.to_string(),
        r#"port 853 or (port 443 and (host "dns.example.net" or address "::1/128"))"#
    );
    assert_eq!(scope(&parsed.to_string()), parsed);
}

#[test]
fn a_host_that_cannot_be_lied_out_of_draws_no_warning() {
    for scope in [
        r#"any or host "a.example""#,
        r#"port 443 or port 443 and host "a.example""#,
        r#"address "10.0.0.0/8" or address "10.1.0.0/16" and host "a.example""#,
    ] {
        let text = with_body("check dot.qtype != 1").replace("port 853", scope);
        assert!(
            Document::parse("p.zkmb", &text)
                .unwrap()
                .warnings
                .is_empty(),
            "{scope}"
        );
    }
}

#[test]
fn depth_follows_the_text_and_not_the_list() {
    let (policy, _) = load(&with_body(
        r#"set a = domains("blocked.txt") + names("blocked.txt") - names["x"]
           set b = domains("blocked.txt") capacity 30_000
           set c = b - names["x"]
           set d = names["x", "y"]
           set e = a capacity 10_000_000
           set f = e + domains("blocked.txt")"#,
    ));
    let depths: Vec<usize> = policy.sets.iter().map(|set| set.depth()).collect();
    assert_eq!(depths, [DEFAULT_DEPTH, 5, 5, 1, 8, 8]);
}

#[test]
fn a_literal_set_and_its_complement_always_fit_their_tree() {
    for count in 0..70 {
        let holes: String = (0..count).map(|i| format!("\"n{i}.example\",")).collect();
        let (policy, sets) = load(&with_body(&format!(
            "set s = domains[\"example\"] - names[{holes}]"
        )));
        for names in [sets.get(0).clone(), sets.get(0).complement()] {
            Tree::build(&names, policy.sets[0].depth(), &|_, _| {}).unwrap();
        }
    }
}

#[test]
fn sets_that_double_each_other_take_no_exponential_time() {
    let doubled: String = (1..64)
        .map(|i| format!("set s{i} = s{0} + s{0}\n", i - 1))
        .collect();
    let (policy, sets) = load(&with_body(&format!(
        "set s0 = names[\"a\"]\n{doubled}check dot.qname in s63"
    )));
    let verdict = zkmbc_lang::evaluate(&policy, &sets, &[crate::evaluate::dot("a", "A")]);
    assert!(
        verdict.explain(&policy, &sets)[0]
            .text
            .ends_with("the entry a on line 4")
    );
}
