//! What a connection holds for proofs on bits: its association, and each policy's cells.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use zkmbc_bundle::{Association, BitsClaim, Cells, VerifierBundle};
use zkmbc_statement::Statement;

use super::task::Correlation;
use crate::rules::{Associations, Name, Policy, Share};
use crate::{Reason, Refusal};

pub(super) struct Associated {
    associations: Arc<Associations>,
    name: Name,
    /// Shared only with a [`Correlation`], and the client is not read while there is one.
    association: Option<Arc<Mutex<Association>>>,
    share: Share,
    /// What the opening kept, once it has verified.
    opened: Option<Cells>,
    /// By slot.
    cells: Vec<SlotCells>,
}

#[derive(Clone)]
enum SlotCells {
    BeforeFirstRecord,
    /// A proof that will replace them is being verified. No other may start from the old ones.
    Changing,
    Latest(Cells),
}

/// Whose cells a valid proof gives.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Keeper {
    Opening,
    Slot(u8),
}

fn lock(association: &Mutex<Association>) -> MutexGuard<'_, Association> {
    association.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Associated {
    /// Also says whether it goes on with the parked association `earlier`, at the client's position.
    pub fn new(
        associations: &Arc<Associations>,
        name: Name,
        earlier: Option<([u8; 16], u64)>,
        slots: usize,
    ) -> Result<(Self, bool), Refusal> {
        let parked = earlier.and_then(|(earlier, position)| {
            let mut parked =
                (associations.take(&(name.0, earlier))).filter(Association::is_idle)?;
            parked.skip_to(position);
            Some(parked)
        });
        let is_resumed = parked.is_some();
        let association = (parked.or_else(Association::start))
            .ok_or_else(|| Reason::Unsupported.because("this build has no proofs on bits"))?;
        let mut share = associations.share(name.0);
        share.resize(association.rounds())?;
        let this = Self {
            associations: associations.clone(),
            name,
            association: Some(Arc::new(association.into())),
            share,
            opened: None,
            cells: vec![SlotCells::BeforeFirstRecord; slots],
        };
        Ok((this, is_resumed))
    }

    pub fn note_open(&mut self) {
        self.share.is_open = true;
    }

    pub fn association(&self) -> &Arc<Mutex<Association>> {
        self.association.as_ref().expect("only the drop takes it")
    }

    /// The work of answering a message. The memory for its round is set aside first.
    pub fn correlate(&mut self, message: Vec<u8>) -> Result<Correlation, Refusal> {
        let association = self.association().clone();
        let rounds = {
            let held = lock(&association);
            held.rounds() + usize::from(held.is_idle())
        };
        self.share.resize(rounds)?;
        Ok(Correlation {
            association,
            message,
        })
    }

    /// The claim, unless the proof cannot be valid, and who gets its cells if it changes any.
    pub fn claim(
        &mut self,
        (slot, policy): (u8, &Policy),
        bundle: &VerifierBundle,
        statement: &Statement,
        proof: &[u8],
    ) -> Result<(Option<BitsClaim>, Option<Keeper>), Refusal> {
        let (cells, keeper) = match statement {
            Statement::Opening(_) => (Cells::default(), Some(Keeper::Opening)),
            _ => self.cells_of(slot, statement.keeps_cells(&policy.plan), bundle)?,
        };
        let mut association = lock(self.association());
        let claim = association.claim(bundle, statement, proof, cells);
        let rounds = association.rounds();
        drop(association);
        self.share.resize(rounds)?;
        Ok((claim.ok(), keeper))
    }

    fn cells_of(
        &mut self,
        slot: u8,
        keeps_cells: bool,
        bundle: &VerifierBundle,
    ) -> Result<(Cells, Option<Keeper>), Refusal> {
        let held = &mut self.cells[usize::from(slot)];
        let cells = match (&*held, &self.opened) {
            (SlotCells::BeforeFirstRecord, Some(opened)) => Cells::first(opened, bundle.manifest()),
            (SlotCells::Latest(cells), _) => cells.clone(),
            (SlotCells::BeforeFirstRecord, None) | (SlotCells::Changing, _) => {
                return Err(Reason::Unproved
                    .because("a proof came before the one that it follows had verified"));
            }
        };
        let keeper = keeps_cells.then_some(Keeper::Slot(slot));
        if keeper.is_some() {
            *held = SlotCells::Changing;
        }
        Ok((cells, keeper))
    }

    pub fn keep(&mut self, keeper: Keeper, cells: Cells) {
        match keeper {
            Keeper::Opening => (self.opened, self.share.is_open) = (Some(cells), true),
            Keeper::Slot(slot) => self.cells[usize::from(slot)] = SlotCells::Latest(cells),
        }
    }
}

/// An association outlives its connection, unless it has ended or is in the middle of an exchange.
impl Drop for Associated {
    fn drop(&mut self) {
        let _ = self.share.resize(0);
        let alone = self.association.take().and_then(Arc::into_inner);
        if let Some(idle) = alone
            .and_then(|it| it.into_inner().ok())
            .filter(Association::is_idle)
        {
            self.associations.park(self.name, idle);
        }
    }
}
