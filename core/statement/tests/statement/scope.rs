use zkmbc_statement::Scope;

fn network(text: &str) -> Scope {
    Scope::Address(text.parse().unwrap())
}

#[test]
fn another_spelling_of_a_server_stays_in_scope() {
    let scope = Scope::And(vec![
        network("192.0.2.0/24"),
        Scope::Host("dns.example".into()),
    ]);
    assert!(scope.covers("::ffff:192.0.2.1".parse().unwrap(), 1, Some("DNS.Example.")));
    assert!(network("::ffff:192.0.2.0/120").covers("192.0.2.1".parse().unwrap(), 1, None));
    assert!(!network("::/0").covers("192.0.2.1".parse().unwrap(), 1, None));
}

#[test]
fn a_connection_must_meet_all_of_and_and_one_of_or() {
    let hosts = Scope::Or(vec![
        Scope::Host("a.example".into()),
        network("2001:db8::/32"),
    ]);
    let scope = Scope::And(vec![Scope::Port(443), hosts]);
    let covers = |address: &str, port, name| scope.covers(address.parse().unwrap(), port, name);
    assert!(covers("192.0.2.1", 443, Some("a.example")));
    assert!(covers("2001:db8::1", 443, None));
    assert!(!covers("2001:db8::1", 853, None));
    assert!(!covers("192.0.2.1", 443, Some("b.a.example")));
    assert!(!covers("192.0.2.1", 443, None));
}

#[test]
fn a_file_cannot_nest_scopes_without_limit() {
    let nested = |depth| (0..depth).fold(Scope::Any, |inner, _| Scope::Or(vec![inner]));
    let reread =
        |scope: &Scope| postcard::from_bytes::<Scope>(&postcard::to_stdvec(scope).unwrap());
    assert!(reread(&nested(Scope::MAX_DEPTH + 1)).is_err());
    assert_eq!(
        reread(&nested(Scope::MAX_DEPTH)),
        Ok(nested(Scope::MAX_DEPTH))
    );
}
