//! Private inputs that may fit a statement, worked out from its public inputs.
//!
//! The first guess is the truthful one. The others lie: they claim a plaintext from elsewhere in
//! the exchange, or forget the records before.

use zkmbc_r1cs::{Inputs, Interface, Scalar};
use zkmbc_statement::{Memory, Role, SideWitness, input};

use super::exchange::Exchange;
use super::piece::{keystream, xor};
use super::prover::{Proved, joined};
use super::values::{padded, unpacked, words};

/// Whole sets of inputs, for a statement that follows those `before`.
pub fn guesses(
    exchange: &Exchange,
    (role, interface): (Role, &Interface),
    public: &Inputs,
    before: &[Proved],
) -> Vec<Inputs> {
    // A cheat has nothing to hide, and with one blinding a statement has one proof.
    let one = Scalar::from(1);
    let mut known = (exchange.secrets.clone().merged(public))
        .with(input::BLINDING, [one])
        .with(input::BACKLOG_BLINDINGS, [one; 2])
        .with(input::MEMORY_BLINDINGS, [one; 2]);
    let count = |name: &str| {
        let declared = interface.inputs.iter().find(|it| it.name == name);
        declared.map(|it| it.count as usize)
    };
    let Some(room) = count(input::PLAINTEXT) else {
        return vec![known];
    };
    if let Some(length) = count(input::RESPONSE) {
        known = known.with_bytes(input::RESPONSE, &response(exchange, public, length));
    }

    let mut plaintexts = exchange.requests.clone();
    let backlog = backlog(before);
    if role == Role::Request {
        // Where a request ends is the prover's to say.
        let lengths = plaintexts.iter().map(Vec::len).chain([backlog.len()]);
        let fronts = Vec::from_iter(lengths.map(|it| padded(&backlog, it)));
        plaintexts.splice(..0, fronts);
    } else {
        let stream = keystream(&exchange.key, sequence(public, before), room + 1);
        let length = words(public, input::CONTENT_LENGTH)[0] as usize;
        plaintexts.insert(0, xor(&unpacked(public, input::CIPHERTEXT, room), &stream));
        plaintexts.iter_mut().for_each(|it| it.resize(length, 0));
        known = known.with_bytes(input::PAD, &stream);
    }

    let mut histories = vec![before];
    if count(input::BACKLOG).or(count(input::MEMORY)).is_some() {
        histories.push(&[]);
    }
    let mut all = Vec::new();
    for history in histories {
        let known = with_history(exchange, role, known.clone(), history);
        for (index, text) in plaintexts.iter().enumerate() {
            if !plaintexts[..index].contains(text) {
                let guess = (known
                    .clone()
                    .with(input::CONTENT_LENGTH, [text.len() as u64]))
                .with_bytes(input::PLAINTEXT, &padded(text, room));
                all.push(guess);
            }
        }
    }
    all
}

/// An online statement names its record only through its pad.
fn sequence(public: &Inputs, before: &[Proved]) -> u64 {
    let is_its_pad =
        |it: &&Inputs| it.get(input::PAD_COMMITMENT) == public.get(input::PAD_COMMITMENT);
    let pads = before.iter().filter(|it| it.role == Role::Pad);
    let pad = pads.map(|it| &it.public).find(is_its_pad);
    words(pad.unwrap_or(public), input::SEQUENCE)[0]
}

fn backlog(history: &[Proved]) -> Vec<u8> {
    let (added, taken) = (
        joined(history, &[Role::Append]),
        joined(history, &[Role::Request]),
    );
    added.get(taken.len()..).unwrap_or_default().to_vec()
}

fn with_history(exchange: &Exchange, role: Role, mut inputs: Inputs, history: &[Proved]) -> Inputs {
    let channel = &exchange.bundles.prover.manifest().channel;
    if let Some(capacity) = channel.backlog_len() {
        let backlog = backlog(history);
        inputs = inputs.with(input::BACKLOG_LENGTH, [backlog.len() as u64]);
        inputs = match role {
            Role::Append => inputs.with(input::BACKLOG, input::pack(&padded(&backlog, capacity))),
            _ => inputs.with_bytes(input::BACKLOG, &padded(&backlog, capacity)),
        };
    }
    if let Some(mut memory) = Memory::new(channel).unwrap() {
        memory.advance(&joined(history, &[Role::Record, Role::Online]));
        let side = SideWitness {
            report: Default::default(),
            memory: Some(memory.advance(b"")),
            lookup: None,
        };
        let bits = words(&side.added_to(Inputs::new()).unwrap(), input::MEMORY);
        inputs = inputs.with(input::MEMORY, bits);
    }
    inputs
}

/// Decrypts the response as the statement lays it out.
fn response(exchange: &Exchange, public: &Inputs, room: usize) -> Vec<u8> {
    let (key, block) = (&exchange.server.writes, exchange.key.cipher().block_len());
    let (ends, sequences) = (
        words(public, input::RECORD_ENDS),
        words(public, input::BLOCK_SEQUENCES),
    );
    let gaps = [vec![0], words(public, input::RECORD_GAPS)].concat();
    let mut stream = Vec::new();
    for (end, gap) in ends.into_iter().zip(gaps) {
        let sequence = sequences.get((stream.len() + gap as usize) / block);
        stream.extend(keystream(
            key,
            *sequence.unwrap_or(&0),
            end as usize - stream.len(),
        ));
    }
    padded(
        &xor(&unpacked(public, input::RESPONSE_CIPHERTEXT, room), &stream),
        room,
    )
}
