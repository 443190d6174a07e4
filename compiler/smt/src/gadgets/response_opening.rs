//! From the server's committed key to the plaintext of a response (RFC 8446, section 5.2).

use zkmbc_gadgets::keystream::KeyTerms;
use zkmbc_gadgets::{bytes, response};
use zkmbc_ir::{Builder, Term};
use zkmbc_statement::{Cipher, input, response_blocks};

use super::bytes::shift;
use super::instance::Instance;
use super::tls::{blocks, commitment};
use super::{byte_at, cipher_stage, every, is, octets, packed};
use crate::contract::{Contract, Gadget, Specification};
use crate::formula::Strategy;

/// It takes two packed elements.
const ROOM: usize = 32;
const STAGE: &str = "decrypt response";
const HANDSHAKE: usize = 22;
const APPLICATION_DATA: usize = 23;

/// Every cipher has the same guards, so one has the mutants.
pub(super) fn gadgets(cipher: Cipher) -> Vec<Gadget> {
    let stage = cipher_stage(cipher);
    let name = format!("response/{stage}, {ROOM} bytes");
    let whole = Gadget::new(&name, STAGE, move |b| open(b, cipher))
        .abstracting(stage)
        .abstracting("poseidon")
        .solved_by(Strategy::Bits)
        .mutating(move |_| cipher == Cipher::Aes128);
    // The specification calls this shift, which is too slow to prove along with the rest.
    let row = response_blocks(cipher, ROOM) * cipher.block_len();
    let gap = Gadget::new(format!("{name}, any gap"), STAGE, move |b| {
        shift(b, bytes::shift_left, 8, row, ROOM + 1, usize::checked_add)
    });
    [whole, gap.solved_by(Strategy::Words)]
        .map(|it| it.only_with(stage))
        .into()
}

/// As in [`super::record`], what is seen is written as the keystream plus what it hides.
fn open(b: &Builder, cipher: Cipher) -> Specification {
    let (mut circuit, opened) = Instance::new(b, |b| response::open(b, cipher, ROOM));
    let mut key = circuit.all(input::SERVER_KEY);
    let iv = key.split_off(cipher.key_len());
    let key = KeyTerms { cipher, key, iv };
    let (shown, expected) = (circuit.one(input::SERVER_COMMITMENT), commitment(b, &key));
    let mut accepts = vec![b.eq(shown, expected), tickets(b, &mut circuit, &key)];

    let layout = Layout::new(b, &circuit, &key);
    let (content, types) = (
        octets(b, "content", ROOM),
        octets(b, "inner types", layout.ends.len()),
    );
    let length = layout.ends[layout.ends.len() - 1];
    let inside = |at: usize| b.ult(b.bv(16, at as u64), length);
    let masked = |at: usize, byte| b.ite(inside(at), byte, b.byte(0));
    let seen = (0..ROOM).map(|at| masked(at, b.bv_xor(content[at], layout.of_content(at))));
    circuit.supply(input::RESPONSE_CIPHERTEXT, packed(b, &Vec::from_iter(seen)));
    let seen = (0..)
        .zip(&types)
        .map(|(record, &it)| b.bv_xor(it, layout.of_type(record)));
    circuit.supply(input::RESPONSE_TYPES, seen.collect());
    let copies = circuit.run();
    let copy = |term: Term| copies[term.index()];

    accepts.extend(types.iter().map(|&it| is(b, it, APPLICATION_DATA)));
    accepts.extend((0..ROOM).map(|at| b.eq(copy(opened.bytes[at]), masked(at, content[at]))));
    let described = [
        b.eq(copy(opened.length), length),
        b.not(copy(opened.truncated)),
    ];
    let marked = (0..ROOM).map(|at| b.eq(copy(opened.inside[at]), inside(at)));
    Contract {
        given: layout.is_in_order(),
        accepts: b.all(&accepts),
        agrees: every(b, marked.chain(described)),
    }
    .with_digests([(vec![shown], vec![expected])])
}

/// Whether each record before the response has the type of a handshake after its content.
fn tickets(b: &Builder, circuit: &mut Instance, key: &KeyTerms) -> Term {
    let (present, lengths) = (
        circuit.all(input::HAS_TICKET),
        circuit.all(input::TICKET_LENGTHS),
    );
    let types = octets(b, "inner types of tickets", present.len());
    let low_bits = key.cipher.block_len().ilog2();
    let seen = |(sequence, (&length, &inner)): (u64, (&Term, &Term))| {
        let number = b.zext(b.extract(length, 15, low_bits), 32);
        let block = blocks(b, key, b.bv(64, sequence), number, 1);
        b.bv_xor(
            inner,
            byte_at(b, &block, b.extract(length, low_bits - 1, 0)),
        )
    };
    let seen = (0..).zip(lengths.iter().zip(&types)).map(seen);
    circuit.supply(input::TICKET_TYPES, seen.collect());
    let is_ticket = |(&present, &inner)| b.implies(present, is(b, inner, HANDSHAKE));
    every(b, present.iter().zip(&types).map(is_ticket))
}

/// Where the verifier says that the keystream of each record lies.
struct Layout<'a> {
    b: &'a Builder,
    /// Of each record, in the joined content.
    ends: Vec<Term>,
    /// For each record, the row of cipher blocks from its gap on.
    streams: Vec<Vec<Term>>,
}

impl<'a> Layout<'a> {
    fn new(b: &'a Builder, circuit: &Instance, key: &KeyTerms) -> Self {
        let places = circuit
            .all(input::BLOCK_SEQUENCES)
            .into_iter()
            .zip(circuit.all(input::BLOCK_NUMBERS));
        let block =
            |(sequence, number)| blocks(b, key, b.zext(sequence, 64), b.zext(number, 32), 1);
        let row = Vec::from_iter(places.flat_map(block));
        let from = |gap| bytes::shift_left(b, &row, gap, ROOM + 1);
        let later = circuit.all(input::RECORD_GAPS).into_iter().map(from);
        Self {
            b,
            ends: circuit.all(input::RECORD_ENDS),
            streams: [row[..=ROOM].to_vec()].into_iter().chain(later).collect(),
        }
    }

    /// The verifier makes sure of this.
    fn is_in_order(&self) -> Vec<Term> {
        let limits = [&self.ends[..], &[self.b.bv(16, ROOM as u64)]].concat();
        Vec::from_iter(limits.windows(2).map(|pair| self.b.ule(pair[0], pair[1])))
    }

    /// A byte belongs to the first record that ends after it.
    fn of_content(&self, at: usize) -> Term {
        let (b, records) = (self.b, self.ends.iter().zip(&self.streams));
        records.rfold(b.byte(0), |later, (&end, stream)| {
            b.ite(b.ult(b.bv(16, at as u64), end), stream[at], later)
        })
    }

    fn of_type(&self, record: usize) -> Term {
        byte_at(self.b, &self.streams[record], self.ends[record])
    }
}
