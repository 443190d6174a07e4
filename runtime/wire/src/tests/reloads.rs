use super::*;

const NEXT: StandIn = StandIn {
    version: VERSION + 1,
    ..P
};

fn news(output: &Output) -> Announcement {
    match &frames(&output.to_client)[..] {
        [.., (0, Frame::Announcement(news)), (0, Frame::Lists(_))] => news.clone(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_connection_hears_of_a_new_list_and_may_use_the_old_one_for_a_time() {
    let (rules, transcript) = (rules(Coverage::EveryRecord), Transcript::new());
    let mut tracker = after(&rules, &transcript.until_open());
    rules
        .replace(NEXT.everywhere(), Settings::default(), at(0))
        .unwrap();
    let output = send(&mut tracker, &[&transcript.proved(0)], 599);
    assert_eq!(output.to_server, transcript.data[0]);
    assert_eq!(news(&output).policies[0].list_version, NEXT.version);

    let second = &transcript.data[1];
    let output = send(
        &mut tracker,
        &[&NEXT.record(second, 1).encode(0), second],
        599,
    );
    assert_eq!(&output.to_server, second);
    // The list counts when the record comes, and not when its proof does.
    send(&mut tracker, &[&proof_of(&transcript.data[2], 2)], 599);
    let output = send(&mut tracker, &[&transcript.data[2]], 600);
    assert_eq!(
        (output.reason(), output.to_server),
        (Some(Reason::StaleList), vec![])
    );
}

#[test]
fn a_connection_whose_policy_is_replaced_is_asked_to_leave_and_then_closed() {
    let (rules, transcript) = (rules(Coverage::EveryRecord), Transcript::new());
    let mut tracker = after(&rules, &transcript.until_open());
    let other = StandIn { policy: "q", ..P };
    rules
        .replace(other.everywhere(), Settings::default(), at(0))
        .unwrap();
    assert!(news(&send(&mut tracker, &[], 1)).closing);
    let output = send(&mut tracker, &[&transcript.proved(0)], 600);
    assert_eq!(
        (output.reason(), output.to_server),
        (Some(Reason::Closing), vec![])
    );
}

#[test]
fn a_reload_cannot_go_back_or_give_a_version_two_lists() {
    let rules = rules(Coverage::EveryRecord);
    let mut other_list = P.everywhere();
    other_list[0].lists[0].roots.clear();
    for policies in [
        StandIn {
            version: VERSION - 1,
            ..P
        }
        .everywhere(),
        other_list,
    ] {
        let outcome = rules.replace(policies, Settings::default(), at(0));
        assert!(matches!(outcome, Err(RulesError::Rollback { .. })));
    }
    assert_eq!(rules.offers(at(0))[0].list_version, VERSION);
}
