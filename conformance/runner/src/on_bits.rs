//! The suites on the backend `quicksilver`. A refusal ends an association, so each check makes its own.

use zkmbc_bundle::{Bundles, ProofSystem};
use zkmbc_driver::LocalConnection;
use zkmbc_prover::Witness;
use zkmbc_statement::{Opening, RecordPublic, SideWitness, Statement};

use crate::case::{Case, Verdict};
use crate::connection::Connection;
use crate::corpus::Loaded;
use crate::error::{Failure, Finding, require};
use crate::subject::SmallPolicy;
use crate::tampering::spread;
use crate::{Error, Suite};

pub(crate) fn compile(Loaded { policy, sets, .. }: &Loaded) -> Result<Bundles, Error> {
    Ok(zkmbc_driver::compile_for(
        policy,
        sets,
        ProofSystem::QuickSilver,
        None,
        &|_, _, _| (),
    )?)
}

/// A plaintext case runs under each of the policy's ciphers, behind a made-up handshake.
pub(crate) fn verdict(bundles: &Bundles, Loaded { policy, .. }: &Loaded, case: &Case) -> Finding {
    let (ciphers, plan) = (&policy.channel.ciphers, bundles.prover.manifest().plan());
    let made_up = |&cipher| Connection::behind(Opening::sample(cipher, 0), &case.records);
    let connections = match &case.tls {
        Some(recording) => vec![Connection::replaying(recording, &case.records)?],
        None => ciphers.iter().map(made_up).collect(),
    };
    for Connection {
        opening,
        key,
        records,
    } in connections
    {
        let mut allowed = false;
        if let Some(opening) = opening.filter(|_| ciphers.contains(&key.cipher())) {
            let mut connection = LocalConnection::open(bundles, &opening)?;
            allowed = true;
            for (_, record) in (0..).zip(records).take_while(|it| plan.needs_proof(it.0)) {
                let public = record
                    .public
                    .map(|it| it.offering_http2(policy.sees_http2(&case.records)));
                allowed = allowed
                    && public
                        .map(|it| connection.judge(it))
                        .transpose()?
                        .is_some_and(|it| it.allowed());
            }
        }
        let (verdict, expected) = (Verdict::allow_if(allowed), case.expect);
        require(
            verdict == expected,
            format!("expected {expected}, got {verdict} under {}", key.cipher()),
        )?;
    }
    Ok(())
}

/// One query under a small policy.
pub(crate) struct Subject {
    bundles: Bundles,
    opening: Opening,
    /// How many of a proof's bytes are changed in turn.
    changed_bytes: usize,
}

type Change = fn(&mut RecordPublic, &mut Vec<u8>);

const CHANGES: [(&str, Change); 7] = [
    ("public input ciphertext changed", |it, _| {
        it.ciphertext[20] ^= 1
    }),
    ("public input sequence changed", |it, _| it.sequence ^= 1),
    ("public input type changed", |it, _| it.type_ciphertext ^= 1),
    ("public input length changed", |it, _| it.ciphertext.push(0)),
    ("proof overwritten", |_, proof| proof[8..].fill(0)),
    ("proof truncated", |_, proof| _ = proof.pop()),
    ("proof extended", |_, proof| proof.push(0)),
];

impl Subject {
    pub(crate) fn new(changed_bytes: usize) -> Result<Self, Error> {
        Ok(Self {
            bundles: compile(&SmallPolicy::load("subject")?.0)?,
            opening: Opening::sample(SmallPolicy::CIPHER, 1),
            changed_bytes,
        })
    }

    pub(crate) fn checks(&self, suite: Suite) -> Vec<(String, Finding)> {
        let mut checks = Vec::new();
        if suite == Suite::Privacy {
            checks.push(("two proofs of one statement differ", self.proofs_differ()));
            checks.push((
                "a proof's size does not depend on the secret",
                self.size_is_fixed(),
            ));
        } else {
            checks.extend([
                ("honest proofs verify, and only once", self.verifies_once()),
                ("proof bytes changed", self.refuses_changed_bytes()),
                (
                    "proof from another association",
                    self.refuses_foreign_proof(),
                ),
                (
                    "proof forced from a false witness",
                    self.refuses("blocked.example", |_, _| ()),
                ),
            ]);
            checks.extend(CHANGES.map(|(name, change)| (name, self.refuses("a.org", change))));
        }
        checks
            .into_iter()
            .map(|(name, it)| (name.to_owned(), it))
            .collect()
    }

    fn connect(&self) -> Result<LocalConnection<'_>, Failure> {
        Ok(LocalConnection::open(&self.bundles, &self.opening)?)
    }

    fn prove(
        &self,
        connection: &mut LocalConnection,
        name: &str,
    ) -> Result<(RecordPublic, Vec<u8>), Failure> {
        let content =
            zkmbc_parsers::example("dot", &[name.to_owned()]).expect("the names here are valid");
        let record = RecordPublic::sealing(&self.opening.key, 3, &content)?;
        let witness = Witness::Record(
            record.clone(),
            self.opening.key.clone(),
            SideWitness::default(),
        );
        Ok((record, connection.prove(&witness)?))
    }

    fn refuses(&self, name: &str, change: impl FnOnce(&mut RecordPublic, &mut Vec<u8>)) -> Finding {
        let mut connection = self.connect()?;
        let (mut record, mut proof) = self.prove(&mut connection, name)?;
        change(&mut record, &mut proof);
        require(
            !connection.accepts(&Statement::Record(record), &proof),
            "the proof verifies",
        )
    }

    fn refuses_changed_bytes(&self) -> Finding {
        let length = self.prove(&mut self.connect()?, "a.org")?.1.len();
        spread(length, self.changed_bytes)
            .try_for_each(|at| self.refuses("a.org", |_, proof| proof[at] ^= 1 << (at % 8)))
    }

    fn refuses_foreign_proof(&self) -> Finding {
        let (_, foreign) = self.prove(&mut self.connect()?, "a.org")?;
        self.refuses("a.org", |_, proof| *proof = foreign)
    }

    fn verifies_once(&self) -> Finding {
        let mut connection = self.connect()?;
        let (record, proof) = self.prove(&mut connection, "a.org")?;
        let statement = Statement::Record(record);
        require(
            connection.accepts(&statement, &proof),
            "an honest proof was refused",
        )?;
        require(
            !connection.accepts(&statement, &proof),
            "its correlations were spent twice",
        )
    }

    fn two_proofs(&self, names: [&str; 2]) -> Result<[Vec<u8>; 2], Failure> {
        let mut connection = self.connect()?;
        Ok([
            self.prove(&mut connection, names[0])?.1,
            self.prove(&mut connection, names[1])?.1,
        ])
    }

    fn proofs_differ(&self) -> Finding {
        let [first, second] = self.two_proofs(["a.org"; 2])?;
        let same = first.iter().zip(&second).filter(|(a, b)| a == b).count();
        require(
            same <= first.len() / 64,
            format!("{same} of {} bytes are the same", first.len()),
        )
    }

    fn size_is_fixed(&self) -> Finding {
        let [first, second] = self
            .two_proofs(["a.org", "longer.example.org"])?
            .map(|it| it.len());
        require(
            first == second,
            format!("proofs have {first} and {second} bytes"),
        )
    }
}
