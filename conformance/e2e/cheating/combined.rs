//! Cheating with side inputs, where the checks run on a backlog or beside a response.

use zkmbc_client::{Exchange, Library, Page, Trust, attest};
use zkmbc_prover::Witness;
use zkmbc_statement::{Backlog, Memory, RecordPublic, SideWitness};
use zkmbc_wire::Frame;

use super::cheater::{Cheater, Stage, force, query};
use super::responses::{FALSE_RESPONSE, bank};
use super::side_inputs::{looked_up, lookup_under_its_own_key, under_its_own_key};
use crate::harness::recorder::Recorder;
use crate::harness::servers::direct_route;
use crate::harness::{ALLOWED, BLOCKED, assert_contains, bundles};

const FALSE_REQUEST: &str = "a request does not verify";
const KEYWORD: &str = "confidential";

fn stage(settings: &str, check: &str, server: Recorder) -> Stage {
    let text = format!(
        "policy combined {{
scope any
channel {{ cipher chacha20 max_record 63 {settings} }}
set listed = private domains(\"blocked.txt\") capacity 100
check record.bytes not contains \"{KEYWORD}\"
{check}
}}"
    );
    Stage::with(|| bundles::compile_text(&text, "spartan"), server)
}

fn fresh_memory(stage: &Stage) -> Memory {
    let channel = &stage.bundles.prover.manifest().channel;
    Memory::new(channel).unwrap().unwrap()
}

/// The frames of a proof, whether or not it holds. Also whether it holds.
fn forced(stage: &Stage, witness: &Witness) -> (Vec<Vec<u8>>, bool) {
    let (bundle, statement) = (&stage.bundles.prover, witness.statement());
    let manifest = bundle.manifest();
    let inputs = witness.inputs(manifest.plan(), &manifest.instance());
    let (proof, holds) = force(bundle, statement.circuit(manifest.plan()), &inputs.unwrap());
    let frames = Frame::carrying(&statement, stage.wrap(proof));
    (frames.iter().map(|it| it.encode(0)).collect(), holds)
}

/// A query that goes through the backlog.
struct Attempt {
    append: Vec<u8>,
    record: Vec<u8>,
    side_inputs: Vec<u8>,
    request: Vec<u8>,
    holds: bool,
}

impl Attempt {
    fn new(stage: &Stage, cheater: &Cheater, sequence: u64, name: &str, side: SideWitness) -> Self {
        let (key, content) = (cheater.key(), query(name));
        let empty = Backlog::new(&stage.bundles.prover.manifest().channel).unwrap();
        let full = empty.with(&content).unwrap();
        let public = RecordPublic::sealing(key, sequence, &content).unwrap();
        let append = Witness::Append(public, key.clone(), [empty, full.clone()]);
        let step = [full.clone(), full.without(content.len())];
        let (frames, holds) = forced(stage, &Witness::Request(key.cipher(), step, side));
        let [side_inputs, request] = frames.try_into().unwrap();
        Self {
            append: forced(stage, &append).0.concat(),
            record: key.seal(sequence, &content).unwrap(),
            side_inputs,
            request,
            holds,
        }
    }

    fn bytes(&self) -> Vec<u8> {
        [
            &self.append[..],
            &self.record,
            &self.side_inputs,
            &self.request,
        ]
        .concat()
    }
}

#[test]
fn a_request_from_the_backlog_is_searched_and_looked_up() {
    let stage = stage(
        "max_request 126",
        "check dot.qname not in listed",
        Recorder::start(),
    );
    // The control: an allowed query has been echoed, and the search has read it.
    let after_first = || {
        let (mut cheater, mut memory) = (stage.after_finished(), fresh_memory(&stage));
        cheater.open();
        let side = SideWitness {
            memory: Some(memory.advance(&query(ALLOWED))),
            ..looked_up(&stage, &mut cheater, ALLOWED)
        };
        let first = Attempt::new(&stage, &cheater, 0, ALLOWED, side);
        cheater.delivers(&first.bytes(), &first.record, &query(ALLOWED));
        (cheater, memory)
    };
    let marked = format!("{KEYWORD}.org");
    // The name, the one that is looked up, and whether the search starts again.
    for (name, asked, forgets, satisfies) in [
        (&*marked, Some(&*marked), false, false),
        (ALLOWED, Some(ALLOWED), true, true),
        (BLOCKED, Some(ALLOWED), false, false),
        (BLOCKED, None, false, true),
    ] {
        let (mut cheater, memory) = after_first();
        let mut memory = if forgets {
            fresh_memory(&stage)
        } else {
            memory
        };
        let side = SideWitness {
            memory: Some(memory.advance(&query(name))),
            ..match asked {
                Some(asked) => looked_up(&stage, &mut cheater, asked),
                None => under_its_own_key(&stage, &mut cheater),
            }
        };
        let attempt = Attempt::new(&stage, &cheater, 1, name, side);
        assert_eq!(attempt.holds, satisfies, "{name}");
        cheater.expect_refusal(&attempt.bytes(), FALSE_REQUEST);
    }

    let (mut cheater, mut memory) = after_first();
    let side = SideWitness {
        memory: Some(memory.advance(&query(ALLOWED))),
        ..looked_up(&stage, &mut cheater, ALLOWED)
    };
    let mut attempt = Attempt::new(&stage, &cheater, 1, ALLOWED, side);
    assert!(attempt.holds);
    attempt.side_inputs.clear();
    cheater.expect_refusal(&attempt.bytes(), FALSE_REQUEST);
}

#[test]
fn a_response_is_proved_with_the_lookup_that_its_request_had() {
    let stage = stage("max_response 127", "check http.host not in listed", bank());
    let (bundle, library) = (&stage.bundles.prover, Library::new(Trust::default()));
    library.dangerously_add_unchecked(bundle.clone()).unwrap();
    let (manifest, route) = (bundle.manifest(), direct_route().via(stage.middlebox));
    let url = format!("https://localhost:{}/", stage.server.address.port());
    let page = Page::new(&url, &[]).unwrap();
    let honest = attest(&library, &route, manifest, &page);
    stage.runtime.block_on(honest).unwrap();

    let run = Exchange::run(&library, &route, manifest, &page, "HTTP/1.1");
    let mut exchange = stage.runtime.block_on(run).unwrap();
    exchange.public.revealed = ["GET", "localhost", "/"].map(String::from).into();
    let side = SideWitness {
        report: Default::default(),
        memory: Some(fresh_memory(&stage).advance(&exchange.plaintext[0])),
        lookup: Some(lookup_under_its_own_key("localhost")),
    };
    let keys = [exchange.opening.key, exchange.opening.server_key];
    let (frames, holds) = forced(&stage, &Witness::Response(exchange.public, keys, side));
    assert!(holds);
    let mut link = exchange.link;
    let reply = async { link.send(&frames.concat()).await.and(link.reply().await) };
    let refusal = stage.runtime.block_on(reply).unwrap_err();
    assert_contains(&refusal.to_string(), FALSE_RESPONSE);
}
