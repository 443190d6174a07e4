//! The opening of an attested exchange, its decryption, and the comparison with its outline.

use zkmbc_gadgets::aes::RoundKeys;
use zkmbc_gadgets::{chacha20, exchange};
use zkmbc_ir::{Builder, Term};
use zkmbc_statement::exchange::{GROUP_LEN, input};
use zkmbc_statement::{Cipher, input as common};

use super::instance::Instance;
use super::tls::{Schedule, nonce};
use super::{cipher_stage, octets, same};
use crate::contract::{Contract, Gadget, Specification};
use crate::formula::Strategy;

const GROUPS: usize = 2;

/// Every cipher has the same guards, so one has the mutants.
pub(super) fn gadgets() -> Vec<Gadget> {
    let of_cipher = |cipher| {
        let stage = cipher_stage(cipher);
        let name = format!("exchange/opening/{stage}");
        let opening = Gadget::new(name, "both application keys", move |b| open(b, cipher));
        let name = format!("exchange/{GROUPS} groups/{stage}");
        let groups = Gadget::new(name, "decrypt groups", move |b| decrypt(b, cipher));
        [
            opening.abstracting(cipher.hash().name()),
            groups.abstracting(stage),
        ]
        .map(|it| it.on_bits().mutating(move |_| cipher == Cipher::ChaCha20))
    };
    let outline = Gadget::new("exchange/outline", "outline", outline);
    let outline = outline.on_bits().solved_by(Strategy::Bits);
    (Cipher::ALL.into_iter().flat_map(of_cipher).chain([outline])).collect()
}

/// RFC 8446, section 7.1.
fn open(b: &Builder, cipher: Cipher) -> Specification {
    let (circuit, ()) = Instance::new(b, |b| exchange::open(b, cipher));
    let public = [
        common::HELLO_HASH,
        input::TRANSCRIPT_HASH,
        common::DISCLOSURE,
    ];
    let [hellos, transcript, disclosed] = public.map(|it| circuit.all(it));
    let (hash, secret) = (cipher.hash(), circuit.all(common::HANDSHAKE_SECRET));
    let rfc = Schedule { b, hash };
    let traffic = ["s hs traffic", "c hs traffic"].map(|it| rfc.derive(&secret, it, &hellos));
    let master = rfc.hmac(
        &rfc.derive(&secret, "derived", &rfc.empty_hash()),
        &rfc.zeros(),
    );
    let keys = ["c ap traffic", "s ap traffic"].map(|label| {
        let key = rfc.traffic_key(&rfc.derive(&master, label, &transcript), cipher);
        [key.key, key.iv].concat()
    });
    let has_interface = circuit.has_interface(&public, &[]);
    let (kept, copies) = (
        circuit.kept_all(&[input::CLIENT_KEY, input::SERVER_KEY]),
        circuit.run(),
    );
    let kept = Vec::from_iter(kept.iter().map(|it| copies[it.index()]));
    Contract {
        given: Vec::new(),
        accepts: same(b, &disclosed, &traffic.concat()),
        agrees: b.and(has_interface, same(b, &kept, &keys.concat())),
    }
    .with_digests([(disclosed, traffic.concat())])
}

/// What is seen is written as the keystream plus what it hides.
fn decrypt(b: &Builder, cipher: Cipher) -> Contract {
    let (mut circuit, ()) = Instance::new(b, |b| exchange::decrypt(b, cipher, GROUPS * GROUP_LEN));
    let cell = common::key_cell(cipher);
    let public = [
        input::GROUP_SEQUENCES,
        input::GROUP_NUMBERS,
        input::GROUP_CIPHERTEXT,
        input::KNOWN_MASK,
        common::KNOWN_TEXT,
    ];
    let ([sequences, numbers, _, mask, known], held) =
        (public.map(|it| circuit.all(it)), circuit.all(&cell));
    let (key, iv) = held.split_at(cipher.key_len());
    let mut counts = Vec::new();
    let group = |(sequence, number): (Term, Term)| {
        let nonce = nonce(b, iv, b.zext(sequence, 64));
        if cipher == Cipher::ChaCha20 {
            return chacha20::block(b, key, b.zext(number, 32), &nonce);
        }
        // An opaque cipher must be given the circuit's own terms, so their value is a claim beside it.
        let block = |place| {
            let low = b.concat(&[b.extract(number, 5, 0), b.bv(2, place)]);
            let counter = [b.byte(0), b.byte(0), b.extract(number, 13, 6), low];
            let expected = b.add(b.mul(b.zext(number, 32), b.bv(32, 4)), b.bv(32, place));
            counts.push(b.eq(b.concat(&counter), expected));
            RoundKeys::new(b, key).encrypt(b, &[&nonce[..], &counter].concat())
        };
        (0..4).flat_map(block).collect()
    };
    let plaintext = octets(b, "plaintext", GROUPS * GROUP_LEN);
    let stream = sequences.into_iter().zip(numbers).flat_map(group);
    let seen = stream.zip(&plaintext).map(|(mask, &it)| b.bv_xor(it, mask));
    circuit.supply(input::GROUP_CIPHERTEXT, seen.collect());
    let has_interface = circuit.has_interface(&public, &[&cell]);
    let (kept, copies) = (circuit.kept(input::DECRYPTED), circuit.run());
    let kept = Vec::from_iter(kept.iter().map(|it| copies[it.index()]));
    let shown = Vec::from_iter(
        plaintext
            .iter()
            .zip(mask)
            .map(|(&it, mask)| b.bv_and(it, mask)),
    );
    Contract {
        given: Vec::new(),
        accepts: same(b, &shown, &known),
        agrees: b.all(&[has_interface, b.all(&counts), same(b, &kept, &plaintext)]),
    }
}

fn outline(b: &Builder) -> Contract {
    let (circuit, ()) = Instance::new(b, |b| {
        exchange::assert_as_outlined(b, "said", &octets(b, "read", 4))
    });
    let contract = Contract {
        given: Vec::new(),
        accepts: same(b, &circuit.all("said"), &circuit.all("read")),
        agrees: circuit.has_interface(&["said"], &[]),
    };
    circuit.run();
    contract
}
