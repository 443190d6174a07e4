//! The verifying machine, against a client that says what it likes.

use zkmbc_r1cs::Scalar;
use zkmbc_statement::{
    Channel, Cipher, CircuitId, Coverage, Plan, Protocol, RecordProof, RecordPublic,
    ResponsePublic, SideMessage, Statement, Step, TrafficKey, VerifyingMachine, Violation,
};

const CIPHER: Cipher = Cipher::ChaCha20;
const PAD: usize = 32;

fn machine(change: impl FnOnce(&mut Channel), more: &[CircuitId]) -> VerifyingMachine {
    let mut channel = Channel::new(vec![CIPHER], 64, Coverage::EveryRecord);
    change(&mut channel);
    let circuits = [&[CircuitId::record(CIPHER, 64)], more].concat();
    VerifyingMachine::new(Plan::new(&channel, Some(Protocol::Doh), circuits, 0).into())
}

fn spanning(channel: &mut Channel) {
    channel.max_request = Some(128);
}

fn record(sequence: u64, length: usize) -> RecordPublic {
    let key = TrafficKey::from_traffic_secret(CIPHER, &[1; 32]);
    RecordPublic::sealing(&key, sequence, &vec![b'x'; length]).unwrap()
}

fn append(after: u64) -> RecordProof {
    RecordProof::Append(after.into())
}

fn search(after: u64) -> SideMessage {
    SideMessage {
        report: Default::default(),
        memory: Some(after.into()),
        evaluation: None,
    }
}

fn step(before: u64, after: u64) -> Step {
    Step {
        before: before.into(),
        after: after.into(),
    }
}

fn plain(
    machine: &mut VerifyingMachine,
    record: RecordPublic,
    proof: RecordProof,
) -> Result<Statement, Violation> {
    machine.record(record, proof, SideMessage::default(), &[])
}

#[test]
fn a_backlog_goes_on_from_where_it_was_until_a_request_empties_it() {
    let mut machine = machine(spanning, &[]);
    let request = |machine: &mut VerifyingMachine| {
        machine.request(CIPHER, 0.into(), SideMessage::default(), None)
    };
    assert_eq!(request(&mut machine), Err(Violation::EmptyBacklog));
    for (sequence, before, after) in [(0, 0, 5), (1, 5, 6)] {
        assert_eq!(
            plain(&mut machine, record(sequence, 9), append(after)),
            Ok(Statement::Append(record(sequence, 9), step(before, after)))
        );
    }
    assert!(!machine.is_between_requests());
    for proof in [RecordProof::Whole, RecordProof::Online] {
        let outcome = plain(&mut machine, record(2, 9), proof);
        assert_eq!(outcome, Err(Violation::Unfinished(2)));
    }
    let Ok(Statement::Request(public)) = request(&mut machine) else {
        panic!("no request's statement");
    };
    assert_eq!(public.backlog, step(6, 0));
    assert!(machine.is_between_requests());
}

#[test]
fn an_append_needs_a_backlog_and_http1_and_no_side_inputs() {
    let outcome = plain(&mut machine(|_| (), &[]), record(0, 9), append(5));
    assert_eq!(outcome, Err(Violation::NoBacklog));

    let mut machine = machine(spanning, &[CircuitId::record(CIPHER, 64).over_http2(true)]);
    let outcome = plain(&mut machine, record(0, 9).offering_http2(true), append(5));
    assert!(matches!(outcome, Err(Violation::AppendOverHttp2(_))));
    let outcome = machine.record(record(0, 9), append(5), search(1), &[]);
    assert_eq!(outcome, Err(Violation::StraySideInputs));
    assert!(machine.is_between_requests());
}

#[test]
fn one_search_runs_through_whole_records_and_requests_alike() {
    let searching = |channel: &mut Channel| {
        spanning(channel);
        channel.watched = vec!["secret".to_owned()];
    };
    let mut machine = machine(searching, &[]);
    let first = machine.record(record(0, 9), RecordProof::Whole, search(1), &[]);
    plain(&mut machine, record(1, 9), append(5)).unwrap();
    let second = machine.request(CIPHER, 0.into(), search(2), None);
    let third = machine.record(record(2, 9), RecordProof::Whole, search(3), &[]);
    assert_eq!(
        [first, second, third].map(|it| it.unwrap().side_inputs().unwrap().memory),
        [step(0, 1), step(1, 2), step(2, 3)].map(Some)
    );
}

#[test]
fn a_response_reads_the_side_inputs_of_the_first_record_and_no_others() {
    let mut machine = machine(|it| it.watched = vec!["secret".to_owned()], &[]);
    let mut proved = |sequence, after| {
        let (record, side) = (record(sequence, 9), search(after));
        machine
            .record(record, RecordProof::Whole, side, &[])
            .unwrap()
    };
    let (first, Statement::Record(second)) = (proved(0, 1), proved(1, 2)) else {
        panic!("no record's statement");
    };
    let Statement::Response(response) = machine.response(ResponsePublic {
        request: second,
        tickets: Vec::new(),
        records: Vec::new(),
        revealed: Vec::new(),
    }) else {
        panic!("no response's statement");
    };
    assert_eq!(Some(&response.request.shown), first.side_inputs());
}

#[test]
fn an_online_proof_needs_a_pad_that_covers_its_record() {
    let pad = |machine: &VerifyingMachine| machine.pad(CIPHER, 0, Scalar::from(1), Scalar::from(2));
    assert_eq!(pad(&machine(|_| (), &[])), Err(Violation::NoPads));

    let mut machine = machine(|_| (), &[CircuitId::pad(CIPHER, PAD)]);
    let pads = [pad(&machine).unwrap()];
    let outcome = plain(&mut machine, record(0, PAD), RecordProof::Online);
    assert_eq!(outcome, Err(Violation::MissingPad(0)));
    let mut online = |length| {
        let side = SideMessage::default();
        machine.record(record(0, length), RecordProof::Online, side, &pads)
    };
    assert!(matches!(online(PAD + 1), Err(Violation::ShortPad { .. })));
    assert!(matches!(online(PAD), Ok(Statement::Online(..))));
}
