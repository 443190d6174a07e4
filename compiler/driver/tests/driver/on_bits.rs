//! A connection's circuits on bits, with real proofs between a prover and a verifier.

use std::path::Path;
use std::sync::LazyLock;

use zkmbc_bits::{Cells, Circuit, Error, Statement, Table};
use zkmbc_driver::{computation_on_bits, salted_trees};
use zkmbc_ir::{Builder, Datum, Inputs, Sort, Target};
use zkmbc_lang::{Document, Policy, Sets};
use zkmbc_lists::ListOptions;
use zkmbc_lower::lower_to_bits;
use zkmbc_sets::salted::SaltedForest;
use zkmbc_statement::{Cipher, CircuitId, Opening, RecordPublic, ServerName, TrafficKey, input};
use zkmbc_vole::{Cell, Prover, Verifier};

use crate::example;

/// Both ends of one connection.
#[derive(Default)]
struct Ends {
    prover: Prover,
    verifier: Verifier,
    /// The prover's and the verifier's.
    cells: [Cells; 2],
    forest: SaltedForest,
}

impl Ends {
    /// Gives the verifier's verdict. Unless `is_forced`, a false proof is not sent.
    fn accept(&mut self, circuit: &Circuit, inputs: &Inputs, is_forced: bool) -> bool {
        let bits = circuit.witness_bits();
        while let Some(mut message) = self.prover.request(bits) {
            while let Some(next) = self
                .prover
                .receive(&self.verifier.receive(&message).unwrap())
                .unwrap()
            {
                message = next;
            }
        }
        let tables = &Vec::from_iter(
            self.forest
                .0
                .iter()
                .map(|it| Table::new(it.table().clone())),
        );
        let declared = circuit
            .program()
            .interface
            .inputs
            .iter()
            .filter(|it| it.public);
        let public = declared.fold(Inputs::new(), |all, it| {
            all.with(&it.name, it.values(inputs).unwrap().to_vec())
        });
        let ours = Statement {
            context: b"",
            inputs,
            tables,
            cells: &self.cells[0],
        };
        let theirs = Statement {
            inputs: &public,
            cells: &self.cells[1],
            ..ours
        };

        let proved = circuit.prove_unchecked(self.prover.lease(bits).unwrap(), ours, &self.forest);
        let (proof, kept, is_true) = proved.unwrap();
        if !is_true && !is_forced {
            return false;
        }
        match circuit.verify(self.verifier.lease(&proof, bits).unwrap(), theirs) {
            Ok(cells) => {
                self.cells[0].extend(kept);
                self.cells[1].extend(cells);
                true
            }
            Err(Error::Proof(zkmbc_vole::Error::Invalid)) => false,
            Err(other) => panic!("{other}"),
        }
    }

    /// Stands in for an opening: the prover chooses any key.
    fn assume(&mut self, key: &TrafficKey) {
        let (b, bytes) = (
            Builder::for_target(Target::Bits),
            [key.key(), key.iv()].concat(),
        );
        b.keep(
            &input::key_cell(key.cipher()),
            &b.private(input::KEY, Sort::BYTE, bytes.len()),
        );
        let inputs = Inputs::new().with_bytes(input::KEY, &bytes);
        assert!(self.accept(&lower_to_bits(&b.finish()).unwrap(), &inputs, true));
    }
}

/// A policy's largest record circuit, and a connection with a known key.
pub struct OnBits {
    circuit: Circuit,
    max_record: usize,
    key: TrafficKey,
    ends: Ends,
}

impl OnBits {
    pub fn new(policy: &Policy, sets: &Sets) -> Self {
        let (cipher, max_record) = (policy.channel.ciphers[0], policy.channel.max_record);
        let forest = salted_trees(policy, sets, None).unwrap();
        let computation = computation_on_bits(policy, CircuitId::record(cipher, max_record));
        let mut this = Self {
            circuit: lower_to_bits(&computation.unwrap()).unwrap(),
            max_record,
            key: TrafficKey::from_traffic_secret(cipher, &[7; 48][..cipher.hash().digest_len()]),
            ends: Ends {
                forest,
                ..Ends::default()
            },
        };
        this.reconnect();
        this
    }

    fn of(text: &str) -> Self {
        let policy = &Document::parse("p.zkmb", text).unwrap().policies[0];
        Self::new(
            policy,
            &policy
                .load_sets(Path::new("."), &ListOptions::default())
                .unwrap(),
        )
    }

    fn reconnect(&mut self) {
        let forest = self.ends.forest.clone();
        self.ends = Ends {
            forest,
            ..Ends::default()
        };
        self.ends.assume(&self.key);
    }

    fn accepts(&mut self, record: &RecordPublic, is_forced: bool) -> bool {
        let salts = Vec::from_iter(self.ends.forest.0.iter().flat_map(|it| it.salt()));
        let inputs = record.inputs_on_bits(self.max_record, &salts).unwrap();
        let is_accepted = self.ends.accept(&self.circuit, &inputs, is_forced);
        if is_forced && !is_accepted {
            self.reconnect();
        }
        is_accepted
    }

    /// On a connection to the server that the request names, if it names one.
    pub fn allows(&mut self, content: &[u8], is_forced: bool) -> bool {
        let mut record = RecordPublic::sealing(&self.key, 3, content).unwrap();
        record.server_name = Some(ServerName::claimed_by(content));
        self.accepts(&record, is_forced)
    }
}

fn opening_of(cipher: Cipher) -> Circuit {
    let b = Builder::for_target(Target::Bits);
    zkmbc_gadgets::opening::build(&b, cipher);
    lower_to_bits(&b.finish()).unwrap()
}

static OPENING: LazyLock<Circuit> = LazyLock::new(|| opening_of(Cipher::Aes128));

fn witness(opening: &Opening) -> Inputs {
    opening.public.witness_on_bits(&opening.secret).unwrap()
}

fn dot(cipher: Cipher) -> OnBits {
    OnBits::of(&format!(
        "policy p {{ scope any channel {{ cipher {cipher} max_record 130 }} \
         check dot.qname not in domains[\"blocked.example\"] }}"
    ))
}

fn query(name: &str) -> Vec<u8> {
    zkmbc_parsers::example("dot", &[name.to_owned()]).unwrap()
}

#[test]
fn records_are_read_with_the_key_that_the_opening_kept() {
    for cipher in Cipher::ALL {
        let (mut policy, opening) = (dot(cipher), Opening::sample(cipher, 56));
        let assumed = std::mem::replace(&mut policy.key, opening.key.clone());
        assert!(
            policy
                .ends
                .accept(&opening_of(cipher), &witness(&opening), true),
            "{cipher}"
        );
        assert!(policy.allows(&query("www.example.org"), true), "{cipher}");
        let foreign = RecordPublic::sealing(&assumed, 0, &query("www.example.org")).unwrap();
        assert!(!policy.accepts(&foreign, true), "{cipher}");
        assert!(
            !policy.allows(&query("www.blocked.example"), true),
            "{cipher}"
        );
    }
}

#[test]
fn the_opening_holds_on_both_sides_of_each_block_boundary() {
    let mut ends = Ends::default();
    for length in [0, 19, 20, 55, 63] {
        assert!(ends.accept(
            &OPENING,
            &witness(&Opening::sample(Cipher::Aes128, length)),
            true
        ));
    }
}

#[test]
fn an_opening_with_any_false_input_is_refused() {
    let honest = witness(&Opening::sample(Cipher::Aes128, 40));
    let declared = OPENING.program().interface.inputs.iter();
    for (name, index) in declared
        .map(|it| (&*it.name, 0))
        .chain([(input::DISCLOSURE, 63)])
    {
        let mut values = honest.get(name).unwrap().to_vec();
        let Datum::Word(word) = &mut values[index] else {
            panic!("{name} is no word")
        };
        *word ^= 1;
        assert!(
            !Ends::default().accept(&OPENING, &honest.clone().with(name, values), true),
            "{name}"
        );
    }
}

#[test]
fn a_record_of_another_type_number_or_length_is_refused() {
    let mut policy = dot(Cipher::Aes128);
    let honest = RecordPublic::sealing(&policy.key, 5, &query("www.example.org")).unwrap();
    let changes: [fn(&mut RecordPublic); 3] = [
        |it| it.type_ciphertext ^= 1,
        |it| it.sequence += 1,
        |it| it.ciphertext.resize(131, 0),
    ];
    for change in changes {
        assert!(policy.accepts(&honest, true));
        let mut record = honest.clone();
        change(&mut record);
        assert!(!policy.accepts(&record, true));
    }
}

#[test]
fn a_request_to_another_server_than_its_host_is_refused() {
    let mut policy = OnBits::of(
        "policy p { scope any channel { cipher aes128 max_record 63 } check http.host != \"b.example\" }",
    );
    let mut record =
        RecordPublic::sealing(&policy.key, 0, b"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n")
            .unwrap();
    for server in ["a.example", "b.example"] {
        record.server_name = ServerName::new(server.as_bytes());
        assert_eq!(policy.accepts(&record, true), server == "a.example");
    }
}

#[test]
fn a_search_goes_on_from_the_cell_of_the_record_before() {
    let text = "policy p { scope any channel { cipher aes128 max_record 63 } \
        check record.bytes not contains \"SECRET\" }";
    for (second, is_allowed) in [("OND", true), ("RET", false)] {
        let mut policy = OnBits::of(text);
        let inputs = &policy.circuit.program().interface.inputs;
        let bits = inputs
            .iter()
            .find(|it| it.name == input::MEMORY)
            .unwrap()
            .count as usize;
        for cells in &mut policy.ends.cells {
            cells.insert(input::MEMORY.to_owned(), Cell::zeros(bits));
        }
        assert!(policy.allows(b"the SEC", true));
        assert_eq!(policy.allows(second.as_bytes(), true), is_allowed);
    }
}

#[test]
fn what_has_no_form_on_bits_is_refused() {
    let (private, spanning) = (example("private-blocklist"), example("http-uploads"));
    let record = |it: &Policy| CircuitId::record(it.channel.ciphers[0], it.channel.max_record);
    let append = CircuitId::append(spanning.channel.ciphers[0], spanning.channel.max_record);
    for (policy, id) in [(&private, record(&private)), (&spanning, append)] {
        assert!(zkmbc_driver::computation(policy, id).is_ok());
        assert!(computation_on_bits(policy, id).is_err());
    }
}

#[test]
fn a_key_opens_no_record_under_another_cipher() {
    let (mut chacha, aes) = (dot(Cipher::ChaCha20), dot(Cipher::Aes256));
    let record = RecordPublic::sealing(&aes.key, 0, b"").unwrap();
    let statement = Statement {
        context: b"",
        inputs: &record
            .inputs_on_bits(130, &aes.ends.forest.0[0].salt())
            .unwrap(),
        tables: &[Table::new(aes.ends.forest.0[0].table().clone())],
        cells: &chacha.ends.cells[1],
    };
    let proof = [&5u64.to_le_bytes()[..], &[0; 64]].concat();
    let lease = chacha.ends.verifier.lease(&proof, 0).unwrap();
    assert!(matches!(
        aes.circuit.verify(lease, statement),
        Err(Error::Cell { .. })
    ));
}
