//! Policies that attest to a request and a response of any shape.

mod agreement;
mod cheats;

use std::path::Path;

use zkmbc_driver::ExchangeInIr;
use zkmbc_lang::stream::Rules;
use zkmbc_lang::{Document, Policy, Sets};
use zkmbc_parsers::exchange::{Received, Request, ResponseRecords, Unattestable};
use zkmbc_statement::exchange::{APPLICATION_DATA, Records, RequestOutline, ResponseOutline};
use zkmbc_statement::{Cipher, Opening, ServerName, TrafficKey};

const GET: &str = "GET / HTTP/1.1\r\nHost: a.example\r\n\r\n";

struct Subject {
    policy: Policy,
    sets: Sets,
    circuits: ExchangeInIr,
    opening: Opening,
}

/// A record's content, its type and its padding.
type Inner = (Vec<u8>, u8, usize);

fn data(content: impl Into<Vec<u8>>) -> Inner {
    (content.into(), APPLICATION_DATA, 0)
}

fn sealed(key: &TrafficKey, records: &[Inner]) -> Records {
    let seal = |(sequence, (content, kind, padding)): (u64, &Inner)| {
        let inner = [&content[..], &[*kind], &vec![0; *padding]].concat();
        let (last, rest) = inner.split_last().unwrap();
        key.seal_as(sequence, rest, *last).unwrap().split_off(5)
    };
    (0..).zip(records).map(seal).collect()
}

/// All that the attestor is told, and all that it sees.
#[derive(Clone)]
struct Claim {
    request: RequestOutline,
    sent: Vec<Inner>,
    response: ResponseOutline,
    answer: Vec<Inner>,
    unasked: usize,
}

impl Subject {
    fn new(cipher: Cipher, statements: &str) -> Self {
        let text = format!("policy p {{\nscope any\n{statements}\n}}\n");
        let policy = Document::parse("p", &text).unwrap().policies.remove(0);
        let sets = (policy.load_sets(Path::new(""), &Default::default())).unwrap();
        Self {
            circuits: ExchangeInIr::new(&policy, &sets, &[cipher]).unwrap(),
            opening: Opening::sample(cipher, 7),
            policy,
            sets,
        }
    }

    fn rules(&self) -> Rules<'_> {
        Rules {
            policy: &self.policy,
            sets: &self.sets,
        }
    }

    fn receive(&self, request: &Request, answer: &[Inner]) -> Result<Received, Unattestable> {
        let key = &self.opening.server_key;
        let mut reader = ResponseRecords::new(key.clone(), self.policy.response_reader(request));
        for payload in sealed(key, answer).payloads() {
            if reader.push(payload)? {
                break;
            }
        }
        reader.finish()
    }

    /// That of an honest client, whether or not the checks hold.
    fn claim(&self, request: &str, answer: &[Inner]) -> Claim {
        let (request, reveals) = (
            Request::read(request.as_bytes()).unwrap(),
            &self.policy.channel.reveals,
        );
        let received = self.receive(&request, answer).unwrap();
        let reading = self.policy.body_query().read(&received.response.body);
        let outline =
            (received.response).outline(reveals, reading.map_or(Vec::new(), |it| it.revealed));
        Claim {
            request: request.outline(reveals).unwrap(),
            sent: request.bytes().chunks(700).map(data).collect(),
            response: received.complete(outline.unwrap()),
            answer: answer.into(),
            unasked: 0,
        }
    }

    /// What the attestor or a circuit has against it.
    fn objection(&self, claim: &Claim) -> Option<String> {
        let (opening, plan) = (&self.opening, self.circuits.plan());
        let (cipher, host) = (opening.key.cipher(), ServerName::new(b"a.example").unwrap());
        let (_, opened, witness) = opening.for_attestor().unwrap();
        let asked = (claim.request).script(plan, cipher, &host, sealed(&opening.key, &claim.sent));
        let records = (sealed(&opening.server_key, &claim.answer), claim.unasked);
        let answered = (claim.response).script(plan, cipher, &claim.request.method, records);
        match (asked, answered) {
            (Err(cause), _) | (_, Err(cause)) => Some(cause.to_string()),
            (Ok(asked), Ok(answered)) => {
                let failure = self.circuits.failure(&[opened, asked, answered], &witness);
                failure.unwrap().and_then(|it| it.guard)
            }
        }
    }
}
