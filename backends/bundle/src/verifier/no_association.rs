//! Takes the place of `association.rs` without the feature `quicksilver`. No bundle on bits then
//! opens, and no association can exist, so callers need no conditions of their own.

use std::sync::Arc;

use zkmbc_statement::Statement;
use zkmbc_statement::exchange::ScriptStep;

use crate::{Error, Fault, Manifest, VerifierBundle};

pub(crate) struct Loaded;
pub enum Association {}
pub enum BitsClaim {}
#[derive(Clone, Debug, Default)]
pub struct Cells(());
pub struct ExchangeCells(());

impl Loaded {
    pub(crate) fn new(_: usize) -> Arc<Self> {
        Arc::new(Self)
    }

    pub(crate) fn for_other_lists(&self) -> Arc<Self> {
        Arc::new(Self)
    }
}

impl Cells {
    pub fn first(opened: &Self, _: &Manifest) -> Self {
        opened.clone()
    }
}

impl ExchangeCells {
    pub fn new(_: &Manifest) -> Self {
        Self(())
    }
}

impl Association {
    pub fn verify_step(
        &mut self,
        _: &VerifierBundle,
        _: &ScriptStep,
        _: &[u8],
        _: &mut ExchangeCells,
    ) -> Result<(), Error> {
        match *self {}
    }

    pub fn start() -> Option<Self> {
        None
    }

    pub fn receive(&mut self, _: &[u8]) -> Result<Vec<u8>, Error> {
        match *self {}
    }

    pub fn is_idle(&self) -> bool {
        match *self {}
    }

    pub fn rounds(&self) -> usize {
        match *self {}
    }

    pub fn skip_to(&mut self, _: u64) {
        match *self {}
    }

    pub fn claim(
        &mut self,
        _: &VerifierBundle,
        _: &Statement,
        _: &[u8],
        _: Cells,
    ) -> Result<BitsClaim, Error> {
        match *self {}
    }
}

impl BitsClaim {
    pub fn verify(self) -> Result<Cells, Error> {
        match self {}
    }
}

impl VerifierBundle {
    pub(super) fn longest_proof_on_bits(&self) -> Result<usize, Error> {
        Err((self.contents.container).error(Fault::BackendLeftOut("quicksilver")))
    }
}
