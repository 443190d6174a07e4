//! What is sealed, until it has its correlations. A proof on R1CS needs none.

use std::collections::VecDeque;

use crate::Error;
use crate::proving::{Correlations, Need, Sealed};

pub(super) struct Unleased {
    openings: Option<Sealed>,
    records: VecDeque<Sealed>,
    /// See [`Terms::withholds_refills`](crate::proving::Terms::withholds_refills).
    is_leased_whole: bool,
}

impl Unleased {
    pub fn new(openings: Sealed, is_leased_whole: bool) -> Self {
        Self {
            openings: Some(openings),
            records: VecDeque::new(),
            is_leased_whole,
        }
    }

    pub fn has_openings(&self) -> bool {
        self.openings.is_some()
    }

    pub fn has_records(&self) -> bool {
        !self.records.is_empty()
    }

    /// The bytes of its records.
    pub fn size(&self) -> usize {
        self.records.iter().map(|it| it.record.len()).sum()
    }

    pub fn add(&mut self, records: Vec<Sealed>) {
        self.records.extend(records);
    }

    /// What must be in stock before the next proofs can start.
    pub fn needs(&self) -> Result<Vec<Need>, Error> {
        let all = || self.openings.iter().chain(&self.records);
        let count = match self.is_leased_whole {
            true => all()
                .position(Sealed::is_released_at_once)
                .map_or(usize::MAX, |it| it + 1),
            false => 1,
        };
        let next = all().take(count);
        Ok(next
            .map(Sealed::needs)
            .collect::<Result<Vec<_>, _>>()?
            .concat())
    }

    pub fn take_openings(&mut self, stock: &mut Correlations) -> Result<Option<Sealed>, Error> {
        if let Some(openings) = &mut self.openings
            && let Some(leases) = stock.lease(&openings.needs()?)?
        {
            openings.leases = leases;
            return Ok(self.openings.take());
        }
        Ok(None)
    }

    /// As many as the stock covers, in order.
    pub fn take_records(&mut self, stock: &mut Correlations) -> Result<Vec<Sealed>, Error> {
        let mut taken = Vec::new();
        if self.is_leased_whole && !stock.covers(&self.needs()?)? {
            return Ok(taken);
        }
        while let Some(next) = self.records.front_mut()
            && let Some(leases) = stock.lease_record(&next.needs()?)?
        {
            next.leases = leases;
            let ends_whole = self.is_leased_whole && next.is_released_at_once();
            taken.extend(self.records.pop_front());
            if ends_whole && !stock.covers(&self.needs()?)? {
                break;
            }
        }
        Ok(taken)
    }
}
