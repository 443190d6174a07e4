//! Which circuits a policy that streams has, and how its records become witnesses.

mod circuits;

use zkmbc_lang::Policy;
use zkmbc_lang::stream::{Record, Sizes};
use zkmbc_prover::{ProvingMachine, Witness};
use zkmbc_statement::stream::{HEAD_END_LENS, KNOWN_LEN};
use zkmbc_statement::{Cipher, CircuitId, Plan, RecordPublic, Role, ServerName};

pub(crate) use self::circuits::{assert, build, head_reader};
use crate::Error;

const TLS_RECORD: usize = 1 << 14;
/// Larger circuits would prove no faster, and take longer to compile.
const LARGEST_HEAD: usize = 1024;
const LARGEST_BODY: usize = 2048;
const SMALL: usize = 256;
/// It holds any method, and is quick to compile.
const PROBE: usize = 32;
/// Costly rules get shorter records, so that a proof has about so many bits at most.
const BITS_PER_PROOF: usize = 1 << 20;

pub(crate) fn circuit_ids(policy: &Policy) -> Result<Vec<CircuitId>, Error> {
    circuit_ids_by(policy, |id| {
        Ok(crate::programs(policy, vec![id])?[0].1.witness_bits())
    })
}

pub(crate) fn circuit_ids_by(
    policy: &Policy,
    bits_of: impl Fn(CircuitId) -> Result<usize, Error>,
) -> Result<Vec<CircuitId>, Error> {
    let classes = |role, largest: usize| {
        let bits = bits_of(CircuitId::piece(role, Cipher::Aes128, PROBE))?;
        let largest = largest.min(PROBE << (BITS_PER_PROOF / bits).max(1).ilog2());
        let smaller = (SMALL < largest).then_some(SMALL);
        Ok::<_, Error>(Vec::from_iter(
            [largest].into_iter().chain(smaller).map(|it| (role, it)),
        ))
    };
    let mut pieces = classes(Role::Head, LARGEST_HEAD)?;
    pieces.extend(HEAD_END_LENS.map(|it| (Role::HeadEnd, it)));
    pieces.push((Role::Known, KNOWN_LEN));
    match policy.body_patterns().is_empty() {
        true => pieces.push((Role::Unread, TLS_RECORD)),
        false => pieces.extend(classes(Role::Body, LARGEST_BODY)?),
    }
    let mut ids = Vec::new();
    for &cipher in &policy.channel.ciphers {
        ids.push(CircuitId::opening(cipher));
        ids.extend((pieces.iter()).map(|&(role, size)| CircuitId::piece(role, cipher, size)));
    }
    Ok(ids)
}

/// Those of the records that every one of the plans can prove.
pub fn piece_sizes<'a>(plans: impl IntoIterator<Item = &'a Plan>, cipher: Cipher) -> Sizes {
    let mut sizes = Sizes::default();
    for plan in plans {
        let body = if plan.searches_body() {
            Role::Body
        } else {
            Role::Unread
        };
        for (role, [least, most]) in [(Role::Head, &mut sizes.head), (body, &mut sizes.body)] {
            if let own @ [.., largest] = &plan.piece_sizes(role, cipher)[..] {
                (*least, *most) = (own[0].min(*least), *largest.min(most));
            }
        }
    }
    sizes
}

/// What a record owes under one policy. `public` is its encryption.
pub fn seal_piece(
    machine: &mut ProvingMachine,
    mut public: RecordPublic,
    record: &Record,
) -> Result<Witness, zkmbc_statement::Error> {
    public.server_name = (record.host.as_ref()).and_then(|it| ServerName::new(it.as_bytes()));
    machine.piece(public, record.piece)
}
