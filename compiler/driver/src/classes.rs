//! Which circuits a bundle has. A backend pays for the next power of two, so the
//! small size class is made as long as it can be at no further cost.

use rayon::prelude::*;
use zkmbc_backend::Backend;
use zkmbc_lang::Policy;
use zkmbc_statement::{Cipher, CircuitId, Coverage, Role};

use crate::{Error, circuit};

/// A DNS query padded to 128 bytes (RFC 8467), after its length.
pub(crate) const SHORTEST_CLASS: usize = 130;

/// For each cipher: those that the channel requires, a smaller record circuit if that is cheaper,
/// and, where every record is proved, the pad and online circuits. Then their twins for HTTP/2.
pub fn circuit_ids(policy: &Policy, backend: &dyn Backend) -> Result<Vec<CircuitId>, Error> {
    let mut ids = Vec::new();
    for &cipher in &policy.channel.ciphers {
        let sizes = Sizes {
            policy,
            cipher,
            backend,
        };
        let (longest, small) = (policy.channel.max_record, sizes.small_length()?);
        let records = [longest, small].map(|length| CircuitId::record(cipher, length));
        ids.extend(policy.channel.required_circuits(cipher));
        if small < longest && sizes.has_cheaper_second(records)? {
            ids.push(records[1]);
        }
        // An attested connection has one request, and no idle time to make a pad in.
        if policy.channel.coverage == Coverage::EveryRecord && policy.channel.max_response.is_none()
        {
            ids.extend(sizes.deciding(small));
        }
    }
    let has_twin =
        |id: &&CircuitId| policy.reads_http2() && matches!(id.role, Role::Record | Role::Online);
    let twins: Vec<_> = ids
        .iter()
        .filter(has_twin)
        .map(|id| id.over_http2(true))
        .collect();
    ids.extend(twins);
    Ok(ids)
}

struct Sizes<'a> {
    policy: &'a Policy,
    cipher: Cipher,
    backend: &'a dyn Backend,
}

impl Sizes<'_> {
    /// The circuits that should each fill their power of two.
    fn deciding(&self, length: usize) -> Vec<CircuitId> {
        match self.policy.channel.coverage {
            Coverage::EveryRecord => vec![
                CircuitId::pad(self.cipher, length),
                CircuitId::online(self.cipher, length),
            ],
            Coverage::FirstRecord => vec![CircuitId::record(self.cipher, length)],
        }
    }

    fn of(&self, ids: &[CircuitId]) -> Result<Vec<usize>, Error> {
        let size = |&id| {
            let circuit = circuit(self.policy, id, self.backend.cost_model())?;
            Ok(self.backend.class_size(circuit.r1cs()))
        };
        ids.par_iter().map(size).collect()
    }

    fn has_cheaper_second(&self, ids: [CircuitId; 2]) -> Result<bool, Error> {
        let sizes = self.of(&ids)?;
        Ok(sizes[1].next_power_of_two() < sizes[0].next_power_of_two())
    }

    /// At least half of `max_record`, and whole cipher blocks with the content type.
    fn small_length(&self) -> Result<usize, Error> {
        let (longest, block) = (self.policy.channel.max_record, self.cipher.block_len());
        let length = |blocks: usize| longest.min(blocks * block - 1);
        let fewest = (SHORTEST_CLASS.max(longest / 2) + 1).div_ceil(block);
        if length(fewest) == longest || self.policy.channel.max_response.is_some() {
            return Ok(longest);
        }
        let sizes = |blocks| self.of(&self.deciding(length(blocks)));
        let (base, next) = (sizes(fewest)?, sizes(fewest + 1)?);
        // Cost is close to linear in the length, so two sizes predict the room that is left.
        let room = |(base, next): (&usize, &usize)| {
            (base.next_power_of_two() - base) / next.saturating_sub(*base).max(1)
        };
        let spare = base.iter().zip(&next).map(room).min().unwrap_or(0);
        let most = (fewest + spare).min((longest + 1).div_ceil(block));
        for blocks in (fewest + 1..=most).rev() {
            let fits = |(size, base): (&usize, &usize)| *size <= base.next_power_of_two();
            if sizes(blocks)?.iter().zip(&base).all(fits) {
                return Ok(length(blocks));
            }
        }
        Ok(length(fewest))
    }
}
