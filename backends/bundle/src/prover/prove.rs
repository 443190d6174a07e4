//! From a statement to its proof. A witness is proved only once it has satisfied every constraint.

use zkmbc_r1cs::{Assignment, Inputs, Label};
use zkmbc_statement::{
    Backlog, BaselinePublic, Cipher, CircuitId, EarlyOpening, OpeningPublic, OpeningSecret, Pad,
    RecordPublic, ResponsePublic, SideWitness, TrafficKey,
};

use crate::{Denial, Error, ProverBundle};

/// The most content in a TLS record.
const MAX_CONTENT: usize = 1 << 14;

type Solved = (CircuitId, Assignment);

impl ProverBundle {
    pub fn prove_opening(
        &self,
        public: &OpeningPublic,
        secret: &OpeningSecret,
    ) -> Result<Vec<u8>, Error> {
        public.try_inputs(self.manifest().context())?;
        let inputs = public.witness(self.manifest().context(), secret);
        self.prove(self.solve(public.circuit(), &inputs, Error::Opening)?)
    }

    /// `key_share_secret` is the client's P-256 secret, big-endian.
    pub fn prove_baseline(
        &self,
        public: &BaselinePublic,
        secret: &OpeningSecret,
        key_share_secret: &[u8; 32],
    ) -> Result<Vec<u8>, Error> {
        let (context, max_flight) = (
            self.manifest().context(),
            self.manifest().channel.max_flight.unwrap_or_default(),
        );
        let inputs = public.witness(context, max_flight, secret, key_share_secret)?;
        self.prove(self.solve(
            CircuitId::baseline_opening(public.exchange.cipher, max_flight),
            &inputs,
            Error::Opening,
        )?)
    }

    pub fn prove_early(&self, opening: &EarlyOpening) -> Result<Vec<u8>, Error> {
        let inputs = opening.witness(self.manifest().context());
        self.prove(self.solve(
            CircuitId::early_opening(opening.public.cipher),
            &inputs,
            Error::Opening,
        )?)
    }

    /// Proves that the record's content leads from the first backlog to the second.
    pub fn prove_append(
        &self,
        public: &RecordPublic,
        key: &TrafficKey,
        [before, after]: [&Backlog; 2],
    ) -> Result<Vec<u8>, Error> {
        let (channel, context) = (&self.manifest().channel, self.manifest().context());
        let inputs = before.append_witness(after, public, channel, context, key)?;
        self.prove(self.solve(
            CircuitId::append(public.cipher, channel.max_record),
            &inputs,
            denied,
        )?)
    }

    /// Like [`Self::prove_record`], for the request that the first backlog has and the second lacks.
    pub fn prove_request(&self, cipher: Cipher, backlogs: [&Backlog; 2]) -> Result<Vec<u8>, Error> {
        self.prove(self.solve_request(cipher, backlogs)?)
    }

    /// Uses the smallest size class that holds the record. Gives [`Error::Denied`], and no proof,
    /// if the policy does not allow it.
    pub fn prove_record(&self, public: &RecordPublic, key: &TrafficKey) -> Result<Vec<u8>, Error> {
        self.prove_record_with(public, key, &SideWitness::default())
    }

    /// Like [`Self::prove_record`], under content rules or private lists.
    pub fn prove_record_with(
        &self,
        public: &RecordPublic,
        key: &TrafficKey,
        aside: &SideWitness,
    ) -> Result<Vec<u8>, Error> {
        self.prove(self.solve_record(public, key, aside)?)
    }

    /// The keys are the client's and the server's. Gives [`Error::Denied`] if the policy does not allow the response.
    pub fn prove_response(
        &self,
        public: &ResponsePublic,
        keys: [&TrafficKey; 2],
    ) -> Result<Vec<u8>, Error> {
        let manifest = self.manifest();
        let inputs = public.witness(
            &manifest.channel,
            manifest.context(),
            &manifest.roots(),
            keys,
        )?;
        let id = CircuitId::response(
            public.request.cipher,
            manifest.channel.max_response.unwrap_or_default(),
        );
        self.prove(self.solve(id, &inputs, denied)?)
    }

    /// `pad` must have the length that [`crate::Manifest::pad_length`] gives.
    pub fn prove_pad(&self, pad: &Pad, key: &TrafficKey) -> Result<Vec<u8>, Error> {
        let id = CircuitId::pad(pad.public().cipher, pad.public().length);
        self.prove(self.solve(id, &pad.witness(self.manifest().context(), key), Error::Pad)?)
    }

    /// Like [`Self::prove_record`], for a record whose pad is proved apart.
    pub fn prove_online(&self, public: &RecordPublic, pad: &Pad) -> Result<Vec<u8>, Error> {
        self.prove_online_with(public, pad, &SideWitness::default())
    }

    /// Like [`Self::prove_online`], under content rules or private lists.
    pub fn prove_online_with(
        &self,
        public: &RecordPublic,
        pad: &Pad,
        aside: &SideWitness,
    ) -> Result<Vec<u8>, Error> {
        self.prove(self.solve_online(public, pad, aside)?)
    }

    /// Gives [`Error::Denied`] if the policy does not allow the record. It asks the cheapest
    /// circuit that holds the record, and needs no proving key.
    pub fn check_record(&self, public: &RecordPublic, key: &TrafficKey) -> Result<(), Error> {
        self.check_sealed(public, key, &SideWitness::default())
    }

    fn check_sealed(
        &self,
        public: &RecordPublic,
        key: &TrafficKey,
        aside: &SideWitness,
    ) -> Result<(), Error> {
        let solved = match self.manifest().pad_length(public.cipher) {
            Some(length) if public.ciphertext.len() <= length => {
                self.solve_online(public, &Pad::new(key, public.sequence, length), aside)
            }
            _ => self.solve_record(public, key, aside),
        };
        solved.map(drop)
    }

    /// [`Self::check_record`] for a connection's first request, with no connection.
    pub fn check_content(&self, content: &[u8]) -> Result<(), Error> {
        let channel = &self.manifest().channel;
        if let Some(empty) = Backlog::new(channel).filter(|_| content.len() > channel.max_record) {
            let (length, max_request) = (content.len(), channel.longest_request());
            if length > max_request {
                return Err(Error::Denied(Denial::RequestTooLong {
                    length,
                    max_request,
                }));
            }
            return self
                .solve_request(channel.ciphers[0], [&empty.with(content)?, &empty])
                .map(drop);
        }
        self.check_content_with(content, &SideWitness::default())
    }

    /// Like [`Self::check_content`], for one record under content rules or private lists.
    pub fn check_content_with(&self, content: &[u8], aside: &SideWitness) -> Result<(), Error> {
        // Nothing sealed under this key leaves the function.
        let key = TrafficKey::from_traffic_secret(self.manifest().channel.ciphers[0], &[0; 32]);
        let content = &content[..content.len().min(MAX_CONTENT)];
        self.check_sealed(&RecordPublic::sealing(&key, 0, content)?, &key, aside)
    }

    fn solve_request(
        &self,
        cipher: Cipher,
        [before, after]: [&Backlog; 2],
    ) -> Result<Solved, Error> {
        let (manifest, most) = (self.manifest(), self.manifest().channel.longest_request());
        let inputs = before.request_witness(after, most, manifest.context(), &manifest.roots())?;
        self.solve(CircuitId::request(cipher, most), &inputs, denied)
    }

    fn solve_record(
        &self,
        public: &RecordPublic,
        key: &TrafficKey,
        aside: &SideWitness,
    ) -> Result<Solved, Error> {
        let manifest = self.manifest();
        let (id, channel) = manifest.size_class(public);
        match public.witness(&channel, manifest.context(), &manifest.roots(), key) {
            Ok(inputs) => self.solve(id, &aside.added_to(inputs)?, denied),
            Err(zkmbc_statement::Error::RecordTooLong { length, max_record }) => {
                Err(Error::Denied(Denial::TooLong { length, max_record }))
            }
            Err(other) => Err(other.into()),
        }
    }

    fn solve_online(
        &self,
        public: &RecordPublic,
        pad: &Pad,
        aside: &SideWitness,
    ) -> Result<Solved, Error> {
        let manifest = self.manifest();
        let inputs =
            aside.added_to(public.online_witness(pad, manifest.context(), &manifest.roots())?)?;
        self.solve(
            manifest.for_version(
                CircuitId::online(public.cipher, pad.public().length),
                public,
            ),
            &inputs,
            denied,
        )
    }

    fn solve(
        &self,
        id: CircuitId,
        inputs: &Inputs,
        refuse: fn(Label) -> Error,
    ) -> Result<Solved, Error> {
        let circuit = self.circuit(id)?;
        let assignment = circuit.solve(inputs, self.forest()?)?;
        (circuit.check(&assignment)).map_err(|failure| refuse(failure.label))?;
        Ok((id, assignment))
    }

    fn prove(&self, (id, assignment): Solved) -> Result<Vec<u8>, Error> {
        Ok(self.prover(id)?.prove(&assignment)?)
    }
}

fn denied(label: Label) -> Error {
    Error::Denied(Denial::Constraint(label))
}
