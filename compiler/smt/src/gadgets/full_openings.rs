//! The openings that show no state of a hash, against RFC 8446, section 7.1.

use std::array;

use zkmbc_gadgets::{baseline_opening, bytes, early_opening, hash};
use zkmbc_ir::{Builder, Term};
use zkmbc_statement::{Cipher, input};

use super::instance::Instance;
use super::opening::{Handshake, whole};
use super::tls::{Schedule, commitment};
use super::{cipher_stage, every, is, literal, octets, packed, same};
use crate::contract::{Contract, Gadget, Specification};

/// Enough to show how the rest of the circuit joins the chain of blocks. [`super::flight`] has the
/// chain itself, at its full length.
const BLOCKS: usize = 2;
const SHARED_SECRET: &str = "shared secret";

pub(super) fn gadgets(cipher: Cipher) -> Vec<Gadget> {
    let stage = cipher_stage(cipher);
    vec![
        whole(
            Gadget::new(format!("early opening/{stage}"), "binder key", move |b| {
                early(b, cipher)
            }),
            cipher,
        ),
        whole(
            Gadget::new(
                format!("baseline opening/{stage}, {BLOCKS} blocks"),
                "whole transcript",
                move |b| baseline(b, cipher),
            ),
            cipher,
        ),
    ]
}

/// Gives the circuit any bytes, packed, as this input.
fn any_packed(
    b: &Builder,
    circuit: &mut Instance,
    input: &str,
    expected: Vec<Term>,
) -> (Vec<Term>, Vec<Term>) {
    let shown = octets(b, &format!("bytes of {input}"), expected.len());
    circuit.supply(input, packed(b, &shown));
    (shown, expected)
}

/// Accepts if each input has its value, and `more` holds.
fn shows(b: &Builder, pairs: [(Vec<Term>, Vec<Term>); 3], more: Term) -> Specification {
    let accepts = every(
        b,
        pairs
            .iter()
            .map(|(shown, expected)| same(b, shown, expected))
            .chain([more]),
    );
    Contract {
        given: Vec::new(),
        accepts,
        agrees: b.bool(true),
    }
    .with_digests(pairs)
}

fn early(b: &Builder, cipher: Cipher) -> Specification {
    let (mut circuit, ()) = Instance::new(b, |b| early_opening::build(b, cipher));
    let (rfc, secret) = (
        Schedule {
            b,
            hash: cipher.hash(),
        },
        circuit.all(input::EARLY_SECRET),
    );
    let key = rfc.traffic_key(
        &rfc.derive(&secret, "c e traffic", &circuit.all(input::HELLO_HASH)),
        cipher,
    );
    // Section 4.5: a message of type 5 with no body, in a record of type 22.
    let message = literal(b, &[5, 0, 0, 0, 22])
        .into_iter()
        .zip(key.keystream(b, b.bv(64, 1), 5));
    let pairs = [
        any_packed(
            b,
            &mut circuit,
            input::BINDER_KEY,
            rfc.derive(&secret, "res binder", &rfc.empty_hash()),
        ),
        any_packed(
            b,
            &mut circuit,
            input::END_CIPHERTEXT,
            message.map(|(byte, mask)| b.bv_xor(byte, mask)).collect(),
        ),
        (circuit.all(input::COMMITMENT), vec![commitment(b, &key)]),
    ];
    circuit.run();
    shows(b, pairs, b.bool(true))
}

/// From the shared secret on. The curve's arithmetic has its own obligations.
fn baseline(b: &Builder, cipher: Cipher) -> Specification {
    let (rfc, block) = (
        Schedule {
            b,
            hash: cipher.hash(),
        },
        cipher.hash().block_len(),
    );
    let (mut circuit, ()) = Instance::new(b, |b| {
        baseline_opening::derive_key(b, cipher, BLOCKS * block, &octets(b, SHARED_SECRET, 32))
    });
    let salt = rfc.derive(
        &rfc.hmac(&rfc.zeros(), &rfc.zeros()),
        "derived",
        &rfc.empty_hash(),
    );
    let secret = rfc.hmac(&salt, &circuit.all(SHARED_SECRET));

    let added = b.sub(
        b.shr(circuit.one(input::TRANSCRIPT_LENGTH), block.ilog2()),
        circuit.one(input::HELLO_BLOCKS),
    );
    let hellos = circuit.all(input::HELLO_STATE);
    let mut state = array::from_fn(|i| hellos[i]);
    let (mut chosen, counts) = (state, bytes::prefix_mask(b, added, BLOCKS));
    for (bytes, &counts) in circuit.all(input::BLOCKS).chunks(block).zip(&counts) {
        state = hash::compress(b, rfc.hash, state, bytes);
        chosen = array::from_fn(|i| b.ite(counts, state[i], chosen[i]));
    }
    let counts_exactly = |count: usize| {
        every(
            b,
            counts
                .iter()
                .enumerate()
                .map(|(at, &it)| b.eq(it, b.bool(at < count)))
                .chain([is(b, added, count)]),
        )
    };
    let handshake = Handshake::new(
        b,
        cipher,
        &circuit,
        secret,
        &circuit.all(input::HELLO_HASH),
        chosen,
    );
    let pairs = [
        (
            circuit.all(input::FINISHED_CIPHERTEXT),
            handshake.finished_ciphertext,
        ),
        any_packed(
            b,
            &mut circuit,
            input::DISCLOSURE,
            handshake.client_handshake_secret,
        ),
        (
            circuit.all(input::COMMITMENT),
            vec![commitment(b, &handshake.client_key)],
        ),
    ];
    circuit.run();
    shows(
        b,
        pairs,
        b.any(&Vec::from_iter((0..=BLOCKS).map(counts_exactly))),
    )
}
