//! The first release's methods for each role. Each makes a [`VerifierBundle::claim`], or verifies one.

use zkmbc_statement::{
    BaselinePublic, Cipher, EarlyPublic, OpeningPublic, PadPublic, RecordPublic, RequestPublic,
    ResponsePublic, SideInputs, Statement, Step,
};

use crate::{Claim, Error, VerifierBundle};

type Claimed = Result<Claim, Error>;

impl VerifierBundle {
    pub fn opening_claim(&self, public: &OpeningPublic, proof: Vec<u8>) -> Claimed {
        self.claim(&Statement::Opening(public.clone()), proof)
    }

    pub fn baseline_claim(&self, public: &BaselinePublic, proof: Vec<u8>) -> Claimed {
        self.claim(&Statement::BaselineOpening(public.clone()), proof)
    }

    pub fn early_claim(&self, public: &EarlyPublic, proof: Vec<u8>) -> Claimed {
        self.claim(&Statement::EarlyOpening(public.clone()), proof)
    }

    pub fn append_claim(&self, public: &RecordPublic, step: &Step, proof: Vec<u8>) -> Claimed {
        self.claim(&Statement::Append(public.clone(), *step), proof)
    }

    /// It names no server, so it fails under a policy that binds `http.host`.
    pub fn request_claim(&self, cipher: Cipher, step: &Step, proof: Vec<u8>) -> Claimed {
        let request = RequestPublic {
            cipher,
            backlog: *step,
            server_name: None,
            side: SideInputs::default(),
        };
        self.claim(&Statement::Request(request), proof)
    }

    pub fn record_claim(&self, public: &RecordPublic, proof: Vec<u8>) -> Claimed {
        self.claim(&Statement::Record(public.clone()), proof)
    }

    pub fn pad_claim(&self, pad: &PadPublic, proof: Vec<u8>) -> Claimed {
        self.claim(&Statement::Pad(pad.clone()), proof)
    }

    pub fn online_claim(&self, public: &RecordPublic, pad: &PadPublic, proof: Vec<u8>) -> Claimed {
        self.claim(&Statement::Online(public.clone(), pad.clone()), proof)
    }

    pub fn response_claim(&self, public: &ResponsePublic, proof: Vec<u8>) -> Claimed {
        self.claim(&Statement::Response(public.clone()), proof)
    }

    pub fn verify_opening(&self, public: &OpeningPublic, proof: &[u8]) -> Result<(), Error> {
        self.opening_claim(public, proof.to_vec())?.verify()
    }

    pub fn verify_record(&self, public: &RecordPublic, proof: &[u8]) -> Result<(), Error> {
        self.record_claim(public, proof.to_vec())?.verify()
    }

    pub fn verify_pad(&self, pad: &PadPublic, proof: &[u8]) -> Result<(), Error> {
        self.pad_claim(pad, proof.to_vec())?.verify()
    }

    pub fn verify_online(
        &self,
        public: &RecordPublic,
        pad: &PadPublic,
        proof: &[u8],
    ) -> Result<(), Error> {
        self.online_claim(public, pad, proof.to_vec())?.verify()
    }
}
