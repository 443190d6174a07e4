//! The whole opening circuit against the key schedule of RFC 8446, section 7.1.
//!
//! The verifier computes ten inner hashes from five states that the prover shows, and a false
//! state would give false hashes. So the proof is an induction: with true hashes for the secrets
//! so far, the circuit accepts only the true state of the next. The last step has all five.
//! On bits the circuit does every hash itself, so there is one step.

use std::array;

use zkmbc_gadgets::hash::{self, State};
use zkmbc_gadgets::keystream::KeyTerms;
use zkmbc_gadgets::opening;
use zkmbc_ir::{Builder, Term};
use zkmbc_statement::{Cipher, input};

use super::instance::Instance;
use super::tls::{Schedule, commitment, label_info};
use super::{cipher_stage, every, literal, octets, packed, same};
use crate::contract::{Contract, Gadget, Specification};

/// For each step: the secrets whose inner hashes are true, and those whose states then are.
const STEPS: [(&str, usize, usize); 5] = [
    ("state of the handshake secret", 0, 1),
    ("states of the server's secret and the salt", 1, 3),
    ("the disclosure", 3, 4),
    ("state of the client's secret", 4, 5),
    ("Finished and the committed key", 5, 5),
];

pub(super) fn gadgets(cipher: Cipher) -> Vec<Gadget> {
    let step = |(name, known, shown): (&str, usize, usize)| {
        let name = format!("opening/{}/{name}", cipher_stage(cipher));
        let gadget = whole(
            Gadget::new(name, "inner states", move |b| {
                step(b, cipher, known, shown, false)
            }),
            cipher,
        );
        match known == shown {
            true => gadget,
            false => gadget.only_sound().mutating(|_| false),
        }
    };
    let duplex = Gadget::new(
        format!("opening/{}/the server's key", cipher_stage(cipher)),
        "server application key",
        move |b| self::step(b, cipher, 5, 5, true),
    );
    let duplex = whole(duplex, cipher)
        .mutating(move |guard| cipher == Cipher::ChaCha20 && guard.contains("server's key"));
    let name = format!("opening/{}", cipher_stage(cipher));
    let on_bits = Gadget::new(name, "client handshake key", move |b| on_bits(b, cipher))
        .on_bits()
        .only_with(&input::key_cell(cipher))
        .abstracting(cipher_stage(cipher))
        .abstracting(cipher.hash().name())
        .mutating(move |_| cipher == Cipher::ChaCha20);
    STEPS
        .map(step)
        .into_iter()
        .chain([duplex, on_bits])
        .collect()
}

/// Hashes and ciphers have their own obligations. Every suite has the same guards, so one has the mutants.
pub(super) fn whole(gadget: Gadget, cipher: Cipher) -> Gadget {
    let stage = cipher_stage(cipher);
    gadget
        .only_with(stage)
        .abstracting(stage)
        .abstracting(cipher.hash().name())
        .abstracting("poseidon")
        .mutating(move |guard| cipher == Cipher::ChaCha20 && super::is_not_the_context(guard))
}

/// What the RFC derives from the Handshake Secret, the transcript and the server's ciphertext.
pub(super) struct Handshake {
    /// The Handshake Secret, the server's traffic secret, the salt, the Master Secret and the client's traffic secret.
    secrets: [Vec<Term>; 5],
    transcript_hash: Vec<Term>,
    pub client_handshake_secret: Vec<Term>,
    pub finished_ciphertext: Vec<Term>,
    pub client_key: KeyTerms,
}

impl Handshake {
    /// `state` follows from the transcript's whole blocks before Finished.
    pub fn new(
        b: &Builder,
        cipher: Cipher,
        circuit: &Instance,
        handshake_secret: Vec<Term>,
        hello_hash: &[Term],
        state: State,
    ) -> Self {
        let (rfc, length) = (
            Schedule {
                b,
                hash: cipher.hash(),
            },
            cipher.hash().digest_len(),
        );
        let transcript_hash = |suffix: &[Term]| {
            let blocks = hash::pad(
                b,
                rfc.hash,
                &circuit.all(input::TAIL),
                circuit.one(input::TRANSCRIPT_LENGTH),
                suffix,
            );
            hash::finish_padded(b, rfc.hash, state, &blocks)
        };
        let server_secret = rfc.derive(&handshake_secret, "s hs traffic", hello_hash);
        let (sequence, offset) = (circuit.one(input::SEQUENCE), circuit.one(input::OFFSET));
        let stream = rfc
            .traffic_key(&server_secret, cipher)
            .keystream_at(b, sequence, offset, length);
        let crypt = |bytes: &[Term]| {
            Vec::from_iter(bytes.iter().zip(&stream).map(|(&x, &y)| b.bv_xor(x, y)))
        };

        // Section 4.4.4.
        let verify_data = rfc.hmac(
            &rfc.derive(&server_secret, "finished", &[]),
            &transcript_hash(&[]),
        );
        let finished = [
            literal(b, &[20, 0, 0, length as u8]),
            crypt(&circuit.all(input::FINISHED_CIPHERTEXT)),
        ];
        let transcript_hash = transcript_hash(&finished.concat());

        let salt = rfc.derive(&handshake_secret, "derived", &rfc.empty_hash());
        let master_secret = rfc.hmac(&salt, &rfc.zeros());
        let client_secret = rfc.derive(&master_secret, "c ap traffic", &transcript_hash);
        Self {
            transcript_hash,
            client_handshake_secret: rfc.derive(&handshake_secret, "c hs traffic", hello_hash),
            finished_ciphertext: crypt(&verify_data),
            client_key: rfc.traffic_key(&client_secret, cipher),
            secrets: [
                handshake_secret,
                server_secret,
                salt,
                master_secret,
                client_secret,
            ],
        }
    }
}

fn step(b: &Builder, cipher: Cipher, known: usize, shown: usize, is_duplex: bool) -> Specification {
    let build = if is_duplex {
        opening::build_duplex
    } else {
        opening::build
    };
    let (mut circuit, ()) = Instance::new(b, |b| build(b, cipher));
    let (schedule, length) = (
        Schedule {
            b,
            hash: cipher.hash(),
        },
        cipher.hash().digest_len(),
    );
    let (hello_hash, state) = (
        octets(b, "hello hash", length),
        circuit.all(input::CHAINING_VALUE),
    );
    let rfc = Handshake::new(
        b,
        cipher,
        &circuit,
        circuit.all(input::HANDSHAKE_SECRET),
        &hello_hash,
        array::from_fn(|i| state[i]),
    );

    // Each HMAC whose text is public: the number of its key among the secrets, and that text.
    let (key, iv) = (
        label_info(b, "key", &[], cipher.key_len()),
        label_info(b, "iv", &[], 12),
    );
    let info = |label, context: &[Term]| label_info(b, label, context, length);
    let texts = [
        (0, info("s hs traffic", &hello_hash)),
        (1, key.clone()),
        (1, iv.clone()),
        (1, info("finished", &[])),
        (0, info("derived", &schedule.empty_hash())),
        (2, schedule.zeros()),
        (4, key),
        (4, iv),
        (0, info("c hs traffic", &hello_hash)),
        (3, info("c ap traffic", &rfc.transcript_hash)),
    ];
    let true_hashes: Vec<_> = texts
        .iter()
        .flat_map(|(key, text)| schedule.inner_hash(&rfc.secrets[*key], text))
        .collect();
    let hashes = [
        circuit.all(input::INNER_HASHES),
        circuit.all(input::CLIENT_HASHES),
    ]
    .concat();
    let byte = |i: usize| {
        if texts[i / length].0 < known {
            true_hashes[i]
        } else {
            hashes[i]
        }
    };
    circuit.supply(input::INNER_HASHES, (0..8 * length).map(byte).collect());
    circuit.supply(
        input::CLIENT_HASHES,
        (8 * length..10 * length).map(byte).collect(),
    );

    let true_states = rfc
        .secrets
        .each_ref()
        .map(|secret| schedule.inner_state(secret));
    let states: [_; 5] = array::from_fn(|i| octets(b, &format!("state {i}"), true_states[i].len()));
    let inner = |states: &[Vec<Term>; 5]| [0, 1, 2, 4].map(|i| &states[i][..]).concat();
    let disclosure = [&octets(b, "disclosed", 2 * length)[..], &states[3]].concat();
    let true_disclosure = [
        &rfc.client_handshake_secret[..],
        &rfc.transcript_hash,
        &true_states[3],
    ]
    .concat();
    circuit.supply(input::INNER_STATES, packed(b, &inner(&states)));
    circuit.supply(input::DISCLOSURE, packed(b, &disclosure));
    let (ciphertext, committed) = (
        circuit.all(input::FINISHED_CIPHERTEXT),
        circuit.one(input::COMMITMENT),
    );
    let true_commitment = commitment(b, &rfc.client_key);
    let server = is_duplex.then(|| {
        circuit.supply(
            input::SERVER_HASH,
            schedule.inner_hash(&rfc.secrets[3], &info("s ap traffic", &rfc.transcript_hash)),
        );
        let secret = schedule.derive(&rfc.secrets[3], "s ap traffic", &rfc.transcript_hash);
        (
            circuit.all(input::SERVER_COMMITMENT),
            vec![commitment(b, &schedule.traffic_key(&secret, cipher))],
        )
    });
    circuit.run();

    let mut accepts = vec![same(
        b,
        &states[..shown].concat(),
        &true_states[..shown].concat(),
    )];
    accepts.extend((shown > 3).then(|| same(b, &disclosure, &true_disclosure)));
    accepts.extend(
        server
            .iter()
            .map(|(shown, expected)| same(b, shown, expected)),
    );
    if known == shown {
        accepts.extend([
            same(b, &ciphertext, &rfc.finished_ciphertext),
            b.eq(committed, true_commitment),
        ]);
    }
    Contract {
        given: Vec::new(),
        accepts: b.all(&accepts),
        agrees: b.bool(true),
    }
    .with_digests(
        [
            (ciphertext, rfc.finished_ciphertext),
            (hashes, true_hashes),
            (inner(&states), inner(&true_states)),
            (disclosure, true_disclosure),
            (vec![committed], vec![true_commitment]),
        ]
        .into_iter()
        .chain(server),
    )
}

/// The cell holds the client's application key of the handshake whose Finished was seen.
fn on_bits(b: &Builder, cipher: Cipher) -> Specification {
    let (circuit, ()) = Instance::new(b, |b| opening::build(b, cipher));
    let state = circuit.all(input::CHAINING_VALUE);
    let rfc = Handshake::new(
        b,
        cipher,
        &circuit,
        circuit.all(input::HANDSHAKE_SECRET),
        &circuit.all(input::HELLO_HASH),
        array::from_fn(|i| state[i]),
    );
    let public = [
        input::SEQUENCE,
        input::OFFSET,
        input::FINISHED_CIPHERTEXT,
        input::HELLO_HASH,
        input::DISCLOSURE,
    ];
    let has_interface = circuit.has_interface(&public, &[]);
    let disclosure = [rfc.client_handshake_secret, rfc.transcript_hash].concat();
    let digests = [
        (
            circuit.all(input::FINISHED_CIPHERTEXT),
            rfc.finished_ciphertext,
        ),
        (circuit.all(input::DISCLOSURE), disclosure),
    ];
    let (kept, copies) = (circuit.kept(&input::key_cell(cipher)), circuit.run());
    let kept = Vec::from_iter(kept.iter().map(|it| copies[it.index()]));
    let key = [rfc.client_key.key, rfc.client_key.iv].concat();
    Contract {
        given: Vec::new(),
        accepts: every(
            b,
            digests
                .iter()
                .map(|(shown, expected)| same(b, shown, expected)),
        ),
        agrees: b.and(has_interface, same(b, &kept, &key)),
    }
    .with_digests(digests)
}
