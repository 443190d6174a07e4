//! On generated policies and mutated records, every level gives the reference's verdict.

use std::path::Path;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zkmbc_driver::{Engine, EngineKind, circuit, forest_allows, trees};
use zkmbc_lang::{Document, Policy, Sets};
use zkmbc_lists::ListOptions;
use zkmbc_parsers::example;
use zkmbc_r1cs::{Circuit, CostModel, HintOverrides, Oracle, Scalar};
use zkmbc_sets::Forest;
use zkmbc_statement::{CircuitId, Coverage, Pad, RecordPublic, TrafficKey};

use crate::on_bits::OnBits;

const NAMES: [&str; 8] = [
    "example",
    "a.example",
    "b.a.example",
    "my-a.example",
    "aa.example",
    "c.b.a.example",
    "a.example.org",
    "org",
];

struct Generator {
    rng: ChaCha8Rng,
    protocol: &'static str,
}

impl Generator {
    fn one<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices.choose(&mut self.rng).unwrap()
    }

    fn set(&mut self) -> String {
        let mut text = String::new();
        for part in 0..self.rng.gen_range(1..=3) {
            let sign = if part == 0 {
                ""
            } else {
                self.one(&[" + ", " - "])
            };
            let (kind, first, second) = (
                self.one(&["domains", "names"]),
                self.one(&NAMES),
                self.one(&NAMES),
            );
            text += &format!("{sign}{kind}[\"{first}\", \"{second}\"]");
        }
        text
    }

    fn atom(&mut self) -> String {
        let name = match self.protocol {
            "http" => "http.host".to_owned(),
            "odoh" => "odoh.target".to_owned(),
            dns => format!("{dns}.qname"),
        };
        match (self.rng.gen_range(0..6), self.protocol) {
            (0, _) => format!(
                "{name} {} \"{}\"",
                self.one(&["==", "!="]),
                self.one(&NAMES)
            ),
            (1, _) => format!(
                "{name} {}",
                self.one(&["starts_with \"a\"", "ends_with \"a.example\""])
            ),
            (2, dns @ ("dot" | "doh")) => {
                format!("{dns}.qtype {} [TXT, ANY]", self.one(&["in", "not in"]))
            }
            (2 | 3, "http") => self
                .one(&[
                    "http.method in [\"GET\", \"HEAD\"]",
                    "http.version == \"HTTP/1.1\"",
                    "http.path starts_with \"/a/\"",
                    "http.path ends_with \".exe\"",
                    "http.header(\"x-team\") != \"red\"",
                ])
                .to_owned(),
            _ => format!(
                "{name} {} {}",
                self.one(&["in", "not in"]),
                self.one(&["first", "second"])
            ),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        match self.rng.gen_range(0..5) {
            _ if depth == 0 => self.atom(),
            0 => self.atom(),
            1 => format!("not ({})", self.condition(depth - 1)),
            2 => format!(
                "({} and {})",
                self.condition(depth - 1),
                self.condition(depth - 1)
            ),
            _ => format!(
                "({} or {})",
                self.condition(depth - 1),
                self.condition(depth - 1)
            ),
        }
    }

    fn policy(&mut self) -> String {
        let max_record = match self.protocol {
            "dot" | "http" => 63,
            _ => 191,
        };
        let (cipher, coverage) = (
            self.one(&["chacha20", "aes128"]),
            self.one(&["every", "every", "first"]),
        );
        let mut text = format!(
            "policy p {{\n scope any\n channel {{ cipher {cipher} max_record {max_record} prove {coverage}_record }}\n \
             set first = {}\n set second = {}\n",
            self.set(),
            self.set()
        );
        for _ in 0..self.rng.gen_range(1..=2) {
            text += &format!(" check {}\n", self.condition(2));
        }
        text + "}\n"
    }

    fn record(&mut self) -> Vec<u8> {
        let name = format!("{}{}", self.one(&["", "", "x.", "A."]), self.one(&NAMES));
        let (kind, arguments) = match self.protocol {
            "http" => {
                let line = format!(
                    "{} {} HTTP/1.1",
                    self.one(&["GET", "PUT"]),
                    self.one(&["/", "/a/b.exe"])
                );
                (
                    "http",
                    vec![
                        line,
                        format!("Host: {name}"),
                        self.one(&["X-Team: red", "A: b"]).to_owned(),
                    ],
                )
            }
            "odoh" => ("odoh", vec![name]),
            "doh" => (
                self.one(&["doh", "doh_post"]),
                vec![name, self.one(&["A", "TXT"]).to_owned()],
            ),
            _ => ("dot", vec![name, self.one(&["A", "TXT"]).to_owned()]),
        };
        let mut record = example(kind, &arguments).unwrap();
        let place = self.rng.gen_range(0..record.len());
        match self.rng.gen_range(0..10) {
            0 => record[place] = self.rng.r#gen(),
            1 => record[place] ^= 1 << self.rng.gen_range(0..8),
            2 => record.insert(place, *b"\r\n .&=\0a".choose(&mut self.rng).unwrap()),
            3 => record.truncate(place),
            4 => record.extend_from_within(..place),
            _ => {}
        }
        record
    }
}

/// The online circuit of a policy that has one.
pub struct Online {
    circuit: Circuit,
    forest: Forest,
    key: TrafficKey,
    pad: Pad,
}

impl Online {
    pub fn new(policy: &Policy, sets: &Sets) -> Option<Self> {
        let (cipher, length) = (policy.channel.ciphers[0], policy.channel.max_record);
        let key = TrafficKey::from_traffic_secret(cipher, &[7; 32]);
        (policy.channel.coverage == Coverage::EveryRecord).then(|| Self {
            circuit: circuit(
                policy,
                CircuitId::online(cipher, length),
                CostModel::ENTRIES,
            )
            .unwrap(),
            forest: trees(policy, sets, &|_, _, _| ()).unwrap(),
            pad: Pad::new(&key, 3, length),
            key,
        })
    }

    fn allows(&self, content: &[u8]) -> bool {
        self.failure(content, &self.forest, &HintOverrides::new())
            .is_none()
    }

    /// Why the constraints refuse a prover who takes its paths from `oracle`, and overrides hints.
    pub fn failure(
        &self,
        content: &[u8],
        oracle: &dyn Oracle,
        hints: &HintOverrides,
    ) -> Option<String> {
        let record = RecordPublic::sealing(&self.key, 3, content).unwrap();
        let inputs = match record.online_witness(&self.pad, Scalar::from(1), &self.forest.roots()) {
            Ok(inputs) => inputs,
            Err(cause) => return Some(cause.to_string()),
        };
        let assignment = self.circuit.solve_with(&inputs, oracle, hints).unwrap();
        self.circuit
            .check(&assignment)
            .err()
            .map(|it| it.to_string())
    }
}

fn engines_agree(protocol: &'static str, policies: u64) {
    let mut counts = [0; 2];
    for seed in 0..policies {
        let mut generator = Generator {
            rng: ChaCha8Rng::seed_from_u64(seed),
            protocol,
        };
        let text = generator.policy();
        let policy = &Document::parse("p.zkmb", &text)
            .unwrap_or_else(|e| panic!("{text}{e:?}"))
            .policies[0];
        let sets = policy
            .load_sets(Path::new("."), &ListOptions::default())
            .unwrap();
        let kinds = [EngineKind::Reference, EngineKind::Ir, EngineKind::R1cs];
        let engines = kinds.map(|kind| Engine::new(kind, policy, &sets).unwrap());
        let online = Online::new(policy, &sets);
        let forest = trees(policy, &sets, &|_, _, _| ()).unwrap();
        let mut on_bits = OnBits::new(policy, &sets);
        for round in 0..30 {
            let record = generator.record();
            let verdicts = engines
                .each_ref()
                .map(|engine| engine.verdict(&[&record]).unwrap());
            let allowed = verdicts.each_ref().map(|verdict| verdict.allowed());
            assert_eq!(
                allowed,
                [allowed[0]; 3],
                "{text}{}\n{verdicts:?}",
                record.escape_ascii()
            );
            let screened = forest_allows(policy, &forest, &record);
            assert_eq!(screened, allowed[0], "{text}{}", record.escape_ascii());
            let on_bits = on_bits.allows(&record, round < 2);
            assert_eq!(on_bits, allowed[0], "{text}{}", record.escape_ascii());
            if let Some(online) = &online {
                assert_eq!(
                    online.allows(&record),
                    allowed[0],
                    "{text}{}",
                    record.escape_ascii()
                );
            }
            counts[usize::from(allowed[0])] += 1;
        }
    }
    assert!(
        counts.iter().all(|&count| count >= policies),
        "denied and allowed: {counts:?}"
    );
}

#[test]
fn engines_agree_on_dns_over_tls() {
    engines_agree("dot", 16);
}

#[test]
fn engines_agree_on_http() {
    engines_agree("http", 16);
}

#[test]
fn engines_agree_on_dns_over_https() {
    engines_agree("doh", 8);
}

#[test]
fn engines_agree_on_oblivious_dns() {
    engines_agree("odoh", 8);
}
