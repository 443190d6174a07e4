//! The baseline opening (Grubbs et al., *Zero-Knowledge Middleboxes*, appendix B.1).
//!
//! The key follows from the client's P-256 secret and the whole transcript. The prover chooses no
//! chaining value, and no state of a hash is shown. The server's Finished vouches for the flight,
//! so the circuit decrypts nothing else, however the server cuts and pads its records.

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_statement::p256::{DIGITS, SHARE_WINDOW, generator_windows};
use zkmbc_statement::{BaselinePublic, Cipher, Hash, input};

use crate::bytes;
use crate::claim::{BYTE, Claim, assert_shown};
use crate::finished::{self, Finished};
use crate::foreign::Element;
use crate::hash::{self, State};
use crate::key_schedule::Secret;
use crate::p256::{Advice, Point};

/// Builds the whole circuit. Its inputs come from [`BaselinePublic`].
pub fn build(b: &Builder, cipher: Cipher, max_flight: usize) {
    let shared_secret = b.stage("key exchange", || key_exchange(b));
    derive_key(b, cipher, max_flight, &shared_secret);
}

/// The x coordinate of the server's share times the secret of the client's (RFC 8446, section 7.4.2).
fn key_exchange(b: &Builder) -> Vec<Term> {
    let points = |name, count: usize| -> Vec<Point> {
        let limbs = b.public(name, Sort::Field, 8 * count);
        limbs
            .as_chunks()
            .0
            .as_chunks()
            .0
            .iter()
            .map(|&axes| <[[Term; 4]; 2]>::map(axes, Element))
            .collect()
    };
    let (share_windows, entries) = (DIGITS / SHARE_WINDOW, 1 << (2 * SHARE_WINDOW));
    let client_share = points(input::CLIENT_SHARE, 1)[0];
    let of_share = points(input::SERVER_MULTIPLES, share_windows * entries);
    let of_share: Vec<_> = of_share.chunks(entries).map(<[Point]>::to_vec).collect();
    let constants = |table: &Vec<_>| {
        table
            .iter()
            .map(|&point| <[_; 2]>::map(point, |it| Element::constant(b, it)))
            .collect()
    };
    let of_generator: Vec<_> = generator_windows().iter().map(constants).collect();

    let digits = b.private(input::DIGITS, Sort::BitVector(2), DIGITS);
    let mut advice = Advice::declare(b, &[of_generator.len(), of_share.len()]);
    let own = advice.multiply(b, &of_generator, &digits);
    for (&word, shown) in own
        .as_flattened()
        .iter()
        .zip(client_share.iter().flat_map(|it| it.0))
    {
        b.assert_eq(
            "the secret is that of the client's key share",
            b.to_field(word),
            shown,
        );
    }
    let [x, _] = advice.multiply(b, &of_share, &digits);
    Element::from_words(b, x).assert_reduced(b);
    x.iter()
        .rev()
        .flat_map(|&word| bytes::big_endian(b, word))
        .collect()
}

/// The rest of the circuit: RFC 8446, section 7.1, with no pre-shared key.
pub fn derive_key(b: &Builder, cipher: Cipher, max_flight: usize, shared_secret: &[Term]) {
    let (hash, length) = (cipher.hash(), cipher.hash().digest_len());
    let (claim, finished, hello_hash) = b.stage("inputs", || {
        let (claim, sequence) = Claim::with_sequence(b);
        (
            claim,
            Finished::declare(b, hash, sequence),
            b.public(input::HELLO_HASH, BYTE, length),
        )
    });
    let zeros = vec![b.byte(0); length];
    let (handshake_secret, server_key, finished_key) = b.stage("server handshake key", || {
        let early_secret = Secret::new(b, hash, &zeros).extract(b, &zeros);
        let handshake_secret = early_secret.salt(b).extract(b, shared_secret);
        let server_secret = handshake_secret.derive(b, "s hs traffic", &hello_hash);
        (
            handshake_secret,
            server_secret.traffic_key(b, cipher),
            server_secret.derive(b, "finished", &[]),
        )
    });
    let state = b.stage("whole transcript", || {
        absorb_flight(b, hash, max_flight, finished.length)
    });
    let transcript_hash = finished.check(b, &server_key, &finished_key, state);
    let client_key = b.stage("client application key", || {
        let master = handshake_secret.salt(b).extract(b, &zeros);
        master
            .derive(b, "c ap traffic", &transcript_hash)
            .traffic_key(b, cipher)
    });
    claim.assert_commits_to(b, &client_key);
    b.stage("client handshake key", || {
        let secret = handshake_secret.expand_label(b, "c hs traffic", &hello_hash, length);
        assert_shown(
            b,
            "the disclosure is that of the handshake",
            input::DISCLOSURE,
            &secret,
        );
    });
}

/// The state after the whole blocks of a transcript of `length` bytes, from the verifier's state for the hellos.
pub fn absorb_flight(b: &Builder, hash: Hash, max_flight: usize, length: Term) -> State {
    let most = BaselinePublic::most_blocks(hash, max_flight);
    let mut state = finished::state(hash, |sort, count| {
        b.public(input::HELLO_STATE, sort, count)
    });
    let absorbed = b.public(input::HELLO_BLOCKS, Sort::BitVector(32), 1)[0];
    let blocks = b.private(input::BLOCKS, BYTE, most * hash.block_len());
    let count = b.sub(b.shr(length, hash.block_len().ilog2()), absorbed);
    b.assert(
        "the length is that of the blocks that are hashed",
        b.ule(count, b.bv(32, most as u64)),
    );
    let mut chosen = state;
    for (block, counts) in blocks
        .chunks(hash.block_len())
        .zip(bytes::prefix_mask(b, count, most))
    {
        state = hash::compress(b, hash, state, block);
        chosen = std::array::from_fn(|i| b.ite(counts, state[i], chosen[i]));
    }
    chosen
}
