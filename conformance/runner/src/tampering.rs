//! What a verifier must refuse.

use zkmbc_backend::Backend;
use zkmbc_r1cs::{Datum, InputDeclaration, Scalar};
use zkmbc_statement::Cipher;

use crate::Error;
use crate::error::{Finding, require};
use crate::subject::{Proved, SmallPolicy, Subject};

/// Valid proofs that belong elsewhere, each with where it comes from.
pub(crate) fn foreign_proofs(
    backend: &dyn Backend,
    policy: &SmallPolicy,
) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let mut proofs = vec![
        (
            "another circuit".to_owned(),
            policy.proof(backend, Cipher::Aes128)?,
        ),
        (
            "another policy".to_owned(),
            SmallPolicy::load("other")?.proof(backend, SmallPolicy::CIPHER)?,
        ),
    ];
    for &other in zkmbc_bundle::backends()
        .iter()
        .filter(|other| other.name() != backend.name())
    {
        proofs.push((
            format!("the {} backend", other.name()),
            policy.proof(other, SmallPolicy::CIPHER)?,
        ));
    }
    Ok(proofs)
}

/// Runs each check and tells `note` of it. `most_bytes` of the proof are changed in turn.
pub(crate) fn check(
    subject: &Subject,
    foreign: &[(String, Vec<u8>)],
    most_bytes: usize,
    note: &mut dyn FnMut(&str, Finding),
) {
    let proof = &subject.honest.proof;
    note("honest proofs verify", honest_proofs_verify(subject));

    for input in subject
        .keyed
        .circuit
        .interface()
        .inputs
        .iter()
        .filter(|input| input.public)
    {
        note(
            &format!("public input {} changed", input.name),
            changed_input(subject, input),
        );
    }
    note(
        "a public element dropped or added",
        wrong_number_of_elements(subject),
    );

    let changed = spread(proof.len(), most_bytes).map(|index| {
        let mut changed = proof.clone();
        changed[index] ^= 1 << (index % 8);
        (format!("byte {index} changed"), changed)
    });
    note("proof bytes changed", refuses(subject, changed));
    let filled = [0, 0xff].map(|byte| (format!("every byte {byte}"), vec![byte; proof.len()]));
    note("proof overwritten", refuses(subject, filled));
    let truncated = spread(proof.len(), 16)
        .map(|length| (format!("only {length} bytes"), proof[..length].to_vec()));
    note("proof truncated", refuses(subject, truncated));
    let extended = [&[0][..], proof, &vec![0; 1 << 20]].map(|extra| {
        (
            format!("{} bytes added", extra.len()),
            [proof, extra].concat(),
        )
    });
    note("proof extended", refuses(subject, extended));

    let other_statement = ("another statement".to_owned(), subject.other.proof.clone());
    for (origin, proof) in foreign.iter().chain([&other_statement]) {
        note(
            &format!("proof from {origin}"),
            refuses(
                subject,
                [(format!("its origin in {origin}"), proof.clone())],
            ),
        );
    }
    note("proof forced from a false witness", forced_proof(subject));
}

/// Without this, a verifier that refuses everything would pass.
fn honest_proofs_verify(subject: &Subject) -> Finding {
    [&subject.honest, &subject.other]
        .into_iter()
        .try_for_each(|Proved { inputs, proof }| {
            require(
                subject.keyed.accepts(inputs, proof)?,
                "an honest proof was refused",
            )
        })
}

fn changed_input(subject: &Subject, input: &InputDeclaration) -> Finding {
    let Proved { inputs, proof } = &subject.honest;
    let values = input.values(inputs)?;
    (0..values.len()).try_for_each(|index| {
        let mut changed = values.to_vec();
        changed[index] = match values[index] {
            Datum::Word(word) => Datum::Word(word ^ 1),
            Datum::Field(element) => Datum::Field(element + Scalar::from(1)),
        };
        let accepted = subject
            .keyed
            .accepts(&inputs.clone().with(&input.name, changed), proof)?;
        require(
            !accepted,
            format!("the proof verifies with value {index} changed"),
        )
    })
}

fn wrong_number_of_elements(subject: &Subject) -> Finding {
    let (keyed, Proved { inputs, proof }) = (subject.keyed, &subject.honest);
    let public = keyed.circuit.interface().pack(inputs)?;
    [0, public.len() - 1, public.len() + 1]
        .into_iter()
        .try_for_each(|count| {
            let mut resized = public.clone();
            resized.resize(count, Scalar::from(0));
            require(
                keyed.verifier.verify(&resized, proof).is_err(),
                format!("the proof verifies with {count} elements"),
            )
        })
}

fn refuses(subject: &Subject, proofs: impl IntoIterator<Item = (String, Vec<u8>)>) -> Finding {
    proofs.into_iter().try_for_each(|(flaw, proof)| {
        require(
            !subject.keyed.accepts(&subject.honest.inputs, &proof)?,
            format!("a proof verifies with {flaw}"),
        )
    })
}

fn forced_proof(subject: &Subject) -> Finding {
    let Subject {
        keyed,
        false_witness,
        oracle,
        ..
    } = subject;
    let satisfied = keyed
        .circuit
        .check(&keyed.circuit.solve(false_witness, *oracle)?)
        .is_ok();
    require(!satisfied, "the false witness satisfies the constraints")?;
    let proof = keyed.force_proof(false_witness, *oracle)?;
    require(
        !keyed.accepts(false_witness, &proof)?,
        "the forced proof verifies",
    )
}

/// At most `most` indices below `length`, evenly from the first to the last.
pub(crate) fn spread(length: usize, most: usize) -> impl Iterator<Item = usize> {
    let count = length.min(most);
    (0..count).map(move |step| step * (length - 1) / (count - 1).max(1))
}
