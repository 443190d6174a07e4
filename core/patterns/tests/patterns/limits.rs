use zkmbc_patterns::{Error, Pattern};

#[test]
fn a_search_that_would_blow_up_is_refused() {
    for source in [
        "(a{1000}){1000}",
        "a{4000000000,}",
        "x(a?b?){2000}y",
        "(){4000000000}a{99999}",
    ] {
        assert_eq!(Pattern::decoding(source), Err(Error::TooLarge), "{source}");
    }
    assert_eq!(Pattern::new("a(?=bc)"), Err(Error::LongLookAround));
    assert!(matches!(
        Pattern::new(&"(?=a)".repeat(65)),
        Err(Error::Unsupported(_))
    ));
}

#[test]
fn a_mistake_after_a_look_around_is_placed_in_the_text_as_written() {
    for make in [Pattern::new, Pattern::decoding] {
        assert!(matches!(
            make("(?<!a)b(?=c)["),
            Err(Error::Syntax { offset: 12, .. })
        ));
    }
}

#[test]
fn optional_ends_cost_nothing() {
    let cost = |source| Pattern::decoding(source).unwrap().cost();
    assert_eq!(cost(r"[\w.-]{0,50}?key=\d{3,900}x*"), cost(r"key=\d{3}"));
}

#[test]
fn raw_and_decoding_rules_do_not_mix() {
    let both = [Pattern::new("a").unwrap(), Pattern::decoding("b").unwrap()];
    assert!(matches!(Pattern::any_of(&both), Err(Error::Unsupported(_))));
}
