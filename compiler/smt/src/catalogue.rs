//! Which obligations some circuits need.

use std::collections::BTreeSet;

use zkmbc_r1cs::Digest;

use crate::contract::Gadget;
use crate::gadgets::{Flight, Lookup};
use crate::subject::Subject;
use crate::{Error, Usage, bit_rules, coverage, gadgets, parsers, rewrites, rules};

/// The `max_record` at which the record gadgets are checked if no circuit gives one.
pub(crate) const SAMPLE_RECORD_SIZE: usize = 255;

/// A rule, a rewrite or a gadget: one entry in a bundle's evidence.
pub(crate) struct Part {
    pub name: String,
    pub subjects: Vec<Box<dyn Subject>>,
}

impl Part {
    pub fn digest(&self) -> Digest {
        let digests = self.subjects.iter().flat_map(|subject| subject.digest().0);
        Digest::of(&digests.collect::<Vec<_>>())
    }
}

impl From<Gadget> for Part {
    fn from(gadget: Gadget) -> Self {
        Self {
            name: gadget.name(),
            subjects: vec![Box::new(gadget)],
        }
    }
}

pub(crate) fn parts(usage: &Usage, whole_library: bool) -> Result<Vec<Part>, Error> {
    let mut parts = rules::parts(&usage.rules)?;
    let mut rewrites = usage.rewrites.clone();
    rewrites.extend(zkmbc_ir::rewrite::names().filter(|_| whole_library));
    for name in rewrites {
        parts.push(rewrites::obligation(name)?.into());
    }
    let mut gadgets = library(usage, whole_library);
    coverage::check(usage, &gadgets)?;
    gadgets.retain(|gadget| whole_library || gadget.is_used_by(usage));
    parts.extend(gadgets.into_iter().map(Part::from));
    Ok(parts)
}

/// Every gadget, at the sizes in use. The whole library also has sample flights and lookups.
pub(crate) fn library(usage: &Usage, whole_library: bool) -> Vec<Gadget> {
    let mut flights = usage.flights.clone();
    flights.extend(Flight::samples().filter(|_| whole_library));
    let mut lookups = usage.salted_lookups.clone();
    lookups.extend(Lookup::samples().filter(|_| whole_library));
    let library = [
        rewrites::expansions(),
        bit_rules::gadgets(),
        gadgets::gadgets(&flights, &lookups),
        gadgets::records(&usage.on_field.record_sizes, &usage.on_bits.record_sizes),
        parsers::gadgets(),
    ];
    library.into_iter().flatten().collect()
}

pub(crate) fn or_sample(record_sizes: &BTreeSet<usize>) -> BTreeSet<usize> {
    match record_sizes.is_empty() {
        true => [SAMPLE_RECORD_SIZE].into(),
        false => record_sizes.clone(),
    }
}
