//! The first release's method for each role. Each is [`ProverBundle::prove`] or a check.

use zkmbc_prover::Witness;
use zkmbc_statement::{
    Backlog, BaselinePublic, Cipher, EarlyOpening, OpeningPublic, OpeningSecret, Pad, RecordPublic,
    ResponsePublic, SideWitness, TrafficKey,
};

use crate::{Error, ProverBundle};

/// The most content in a TLS record.
const MAX_CONTENT: usize = 1 << 14;

type Proved = Result<Vec<u8>, Error>;

impl ProverBundle {
    pub fn prove_opening(&self, public: &OpeningPublic, secret: &OpeningSecret) -> Proved {
        self.prove(&Witness::Opening(public.clone(), secret.clone()))
    }

    pub fn prove_baseline(
        &self,
        public: &BaselinePublic,
        secret: &OpeningSecret,
        key_share_secret: &[u8; 32],
    ) -> Proved {
        let share = (*key_share_secret).into();
        self.prove(&Witness::BaselineOpening(
            public.clone(),
            secret.clone(),
            share,
        ))
    }

    pub fn prove_early(&self, opening: &EarlyOpening) -> Proved {
        self.prove(&Witness::EarlyOpening(opening.clone()))
    }

    pub fn prove_append(
        &self,
        public: &RecordPublic,
        key: &TrafficKey,
        backlogs: [&Backlog; 2],
    ) -> Proved {
        let backlogs = backlogs.map(Backlog::clone);
        self.prove(&Witness::Append(public.clone(), key.clone(), backlogs))
    }

    pub fn prove_request(&self, cipher: Cipher, backlogs: [&Backlog; 2]) -> Proved {
        let backlogs = backlogs.map(Backlog::clone);
        self.prove(&Witness::Request(cipher, backlogs, SideWitness::default()))
    }

    pub fn prove_record(&self, public: &RecordPublic, key: &TrafficKey) -> Proved {
        self.prove_record_with(public, key, &SideWitness::default())
    }

    pub fn prove_record_with(
        &self,
        public: &RecordPublic,
        key: &TrafficKey,
        side: &SideWitness,
    ) -> Proved {
        self.prove(&Witness::Record(public.clone(), key.clone(), side.clone()))
    }

    pub fn prove_response(&self, public: &ResponsePublic, keys: [&TrafficKey; 2]) -> Proved {
        let keys = keys.map(TrafficKey::clone);
        self.prove(&Witness::Response(
            public.clone(),
            keys,
            SideWitness::default(),
        ))
    }

    pub fn prove_pad(&self, pad: &Pad, key: &TrafficKey) -> Proved {
        self.prove(&Witness::Pad(pad.clone(), key.clone()))
    }

    pub fn prove_online(&self, public: &RecordPublic, pad: &Pad) -> Proved {
        self.prove_online_with(public, pad, &SideWitness::default())
    }

    pub fn prove_online_with(
        &self,
        public: &RecordPublic,
        pad: &Pad,
        side: &SideWitness,
    ) -> Proved {
        self.prove(&Witness::Online(public.clone(), pad.clone(), side.clone()))
    }

    /// Gives [`Error::Denied`] if the policy does not allow the record. It needs no proving key.
    pub fn check_record(&self, public: &RecordPublic, key: &TrafficKey) -> Result<(), Error> {
        match self.manifest().plan().needs_proof(public.sequence) {
            true => self.check_sealed(std::slice::from_ref(public), key),
            false => self.check(&Witness::Record(
                public.clone(),
                key.clone(),
                SideWitness::default(),
            )),
        }
    }

    /// [`Self::check_record`] for a connection's first request, with no connection.
    pub fn check_content(&self, content: &[u8]) -> Result<(), Error> {
        match self.manifest().plan().cut().filter(|_| !content.is_empty()) {
            Some(cut) => self.check_request(&Vec::from_iter(content.chunks(cut)), None),
            None => self.check_request(&[&content[..content.len().min(MAX_CONTENT)]], None),
        }
    }
}
