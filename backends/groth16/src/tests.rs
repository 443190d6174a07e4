use std::sync::LazyLock;

use ff::{Field, PrimeField};
use group::{Curve, Group, GroupEncoding, prime::PrimeCurveAffine};
use halo2curves::CurveAffine;
use halo2curves::bls12381 as bls;
use halo2curves::bn256::{Fq2, G1Affine, G2, G2Affine};
use rand_chacha::ChaCha8Rng;
use rand_core::SeedableRng;
use zkmbc_backend::testing::{Fixture, sample};
use zkmbc_curve::{Affine, Secret, limbs};

use super::*;

type ProvingKey = keys::ProvingKey<G1Affine, G2Affine>;

static SMALL: LazyLock<Fixture> = LazyLock::new(|| Fixture::new(&Groth16, 100));

#[test]
fn proofs_are_fresh_and_of_one_size() {
    SMALL.proofs_are_fresh_and_of_one_size();
    let again = SMALL.prover.prove(&SMALL.assignment).unwrap();
    let [one, other] = [&SMALL.proof, &again].map(|it| verifier::read_proof(it).unwrap());
    assert!(one.a != other.a && one.b != other.b && one.c != other.c);
}

#[test]
fn every_public_input_is_bound() {
    SMALL.every_public_input_is_bound();
}

#[test]
fn false_witnesses_give_rejected_proofs() {
    SMALL.false_witnesses_give_rejected_proofs();
}

#[test]
fn a_batch_gives_each_claim_its_own_verdict() {
    SMALL.a_batch_gives_each_claim_its_own_verdict(12);
}

#[test]
fn errors_that_cancel_in_a_plain_sum_do_not_pass_a_batch() {
    let public = &SMALL.assignment.public[..];
    let proofs = [
        G1Affine::generator(),
        -G1Affine::generator(),
        G1Affine::identity(),
    ]
    .map(|error| {
        let mut proof = verifier::read_proof(&SMALL.proof).unwrap();
        proof.c = (proof.c + error).to_affine();
        verifier::write_proof(&proof)
    });
    let verdicts = SMALL
        .verifier
        .verify_batch(&proofs.each_ref().map(|proof| (public, &proof[..])));
    assert_eq!(
        verdicts,
        [Err(Error::Rejected), Err(Error::Rejected), Ok(())]
    );
}

#[test]
fn an_honest_batch_holds_as_one() {
    let key = verifier::read_verifying(&SMALL.keys.verifying).unwrap();
    let claim = (
        &SMALL.assignment.public[..],
        verifier::read_proof(&SMALL.proof).unwrap(),
    );
    assert!(batch::all_hold(
        &key,
        &vec![claim; 5],
        &batch::weights(5).unwrap()
    ));
}

#[test]
fn another_circuit_is_refused() {
    SMALL.another_circuit_is_refused();
}

#[test]
fn fuzzed_proofs_are_refused() {
    SMALL.fuzz_proofs(1500);
}

#[test]
fn fuzzed_keys_are_refused() {
    SMALL.fuzz_keys(400);
}

#[test]
fn the_prover_gives_exactly_bellmans_proof() {
    // The larger circuit takes the parallel branches of the transforms.
    for fixture in [&*SMALL, &Fixture::new(&Groth16, 9000)] {
        let Fixture {
            r1cs,
            keys,
            assignment,
            ..
        } = fixture;
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let (s, t) = (Scalar::random(&mut rng), Scalar::random(&mut rng));
        let circuit = reference::Circuit {
            r1cs,
            coefficients: r1cs.coefficients(),
            wires: &assignment.to_scalars(),
        };
        let parameters = reference::parameters(r1cs, keys).unwrap();
        let mut expected =
            bellman::groth16::create_proof(circuit, &parameters, Scalar::ZERO, s).unwrap();
        expected.a = (expected.a * t.invert().unwrap()).to_affine();
        expected.b = (expected.b * t).to_affine();
        let key = Arc::new(keys.proving.clone());
        let prover =
            prover::TunedProver::new(r1cs.clone(), key, parameters.vk, KeyCheck::Now).unwrap();
        assert_eq!(prover.prove_with(assignment, &s, &t), expected);
        prover.precompute();
        assert_eq!(prover.prove_with(assignment, &s, &t), expected);
    }
}

#[test]
fn the_verifier_agrees_with_bellmans() {
    let key = verifier::read_verifying(&SMALL.keys.verifying).unwrap();
    let (ours, theirs) = (
        verifier::PairingVerifier::new(&key),
        bellman::groth16::prepare_verifying_key(&key),
    );
    let changes: [fn(&mut Proof, &mut [Scalar]); 7] = [
        |_, _| (),
        |proof, _| (proof.a, proof.b) = (-proof.a, -proof.b),
        |proof, _| proof.a = -proof.a,
        |proof, _| proof.b = -proof.b,
        |proof, _| proof.c = -proof.c,
        |_, public| public[0] = -Scalar::ONE,
        |_, public| public.fill(Scalar::ZERO),
    ];
    let verdicts = changes.map(|change| {
        let mut proof = verifier::read_proof(&SMALL.proof).unwrap();
        let mut public = SMALL.assignment.public.clone();
        change(&mut proof, &mut public);
        let holds = bellman::groth16::verify_proof(&theirs, &proof, &public).is_ok();
        assert_eq!(
            ours.verify(&public, &verifier::write_proof(&proof)).is_ok(),
            holds
        );
        holds
    });
    assert_eq!(verdicts, [true, true, false, false, false, false, false]);
}

/// bellman's generator does not take `halo2curves`, so each side has its own BLS12-381.
#[test]
fn the_setup_gives_exactly_bellmans_parameters_on_bls12_381() {
    let (r1cs, _) = sample(100, 1);
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let secrets = [(); 5].map(|()| limbs(&bls::Fr::random(&mut rng)));
    let coefficients: Vec<_> = r1cs.coefficients().iter().map(limbs).collect();

    let theirs: Vec<_> = coefficients
        .iter()
        .copied()
        .map(bls12_381::Scalar::from_raw)
        .collect();
    let circuit = reference::Circuit {
        r1cs: &r1cs,
        coefficients: &theirs,
        wires: &[],
    };
    let [alpha, beta, gamma, delta, tau] = secrets.map(bls12_381::Scalar::from_raw);
    let (g1, g2) = (Group::generator(), Group::generator());
    let expected = bellman::groth16::generate_parameters::<bls12_381::Bls12, _>(
        circuit, g1, g2, alpha, beta, gamma, delta, tau,
    )
    .unwrap();

    let ours: Vec<_> = coefficients.into_iter().map(bls::Fr::from_raw).collect();
    let trapdoor = setup::Trapdoor(Secret(secrets.map(bls::Fr::from_raw).to_vec()));
    let (key, vk) = setup::generate::<bls::Bls12381>(&r1cs, &ours, &trapdoor, &|_, _| ()).unwrap();

    fn bytes<C: GroupEncoding>(points: &[C]) -> Vec<Vec<u8>> {
        points
            .iter()
            .map(|point| point.to_bytes().as_ref().to_vec())
            .collect()
    }
    let g1_bytes = |points: &[_]| {
        bytes::<bls::G1Affine>(&points.iter().map(Affine::to_library).collect::<Vec<_>>())
    };
    assert_eq!(g1_bytes(&key.h), bytes(&expected.h));
    assert_eq!(g1_bytes(&key.l.points), bytes(&expected.l));
    assert_eq!(g1_bytes(&key.a.points), bytes(&expected.a));
    assert_eq!(g1_bytes(&key.b_g1.points), bytes(&expected.b_g1));
    // The two libraries order the halves of a coordinate differently.
    let g2_bytes = |Affine { x, y }: &Affine<bls::Fq2>| {
        [x.c1(), x.c0(), y.c1(), y.c0()]
            .map(bls::Fq::to_bytes)
            .concat()
    };
    assert!(
        key.b_g2
            .points
            .iter()
            .map(g2_bytes)
            .eq(expected.b_g2.iter().map(|point| point.to_uncompressed()))
    );
    let expected = expected.vk;
    assert_eq!(bytes(&vk.ic), bytes(&expected.ic));
    assert_eq!(
        bytes(&[vk.alpha_g1, vk.beta_g1, vk.delta_g1]),
        bytes(&[expected.alpha_g1, expected.beta_g1, expected.delta_g1])
    );
    for (ours, theirs) in [
        (vk.beta_g2, expected.beta_g2),
        (vk.gamma_g2, expected.gamma_g2),
        (vk.delta_g2, expected.delta_g2),
    ] {
        assert_eq!(
            g2_bytes(&Affine::from_library(ours)),
            theirs.to_uncompressed()
        );
    }
}

/// A point of the twist whose order divides the cofactor.
fn stray_point(rng: &mut ChaCha8Rng) -> G2 {
    loop {
        let x = Fq2::random(&mut *rng);
        if let Some(y) = (x.square() * x + G2Affine::b()).sqrt().into_option() {
            let point = G2Affine { x, y }.to_curve();
            return point * -Scalar::ONE + point;
        }
    }
}

/// The cofactor is their product.
const COFACTOR_PRIMES: [&str; 4] = [
    "10069",
    "5864401",
    "1875725156269",
    "197620364512881247228717050342013327560683201906968909",
];

fn point_of_order(prime: &str) -> G2 {
    let times = |point: G2, factor: &str| point * Scalar::from_str_vartime(factor).unwrap();
    let others = COFACTOR_PRIMES.into_iter().filter(|other| *other != prime);
    let point = others.fold(stray_point(&mut ChaCha8Rng::seed_from_u64(3)), times);
    assert!(point != G2::identity() && times(point, prime) == G2::identity());
    point
}

/// The hardest point to notice in a random sum.
fn point_of_order_10069() -> G2 {
    point_of_order(COFACTOR_PRIMES[0])
}

#[test]
fn the_subgroup_test_tells_g2_from_the_rest_of_the_twist() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    for _ in 0..10 {
        let inside = G2::generator() * Scalar::random(&mut rng);
        assert!(subgroup::contains(inside));
        assert!(!subgroup::contains(inside + stray_point(&mut rng)));
        for prime in COFACTOR_PRIMES {
            assert!(!subgroup::contains(inside + point_of_order(prime)));
        }
    }
}

#[test]
fn a_proof_outside_the_subgroup_or_with_the_identity_is_malformed() {
    let changes: [fn(&mut Proof); 4] = [
        |proof| proof.b = (proof.b + point_of_order_10069()).to_affine(),
        |proof| proof.a = G1Affine::identity(),
        |proof| proof.b = G2Affine::identity(),
        |proof| proof.c = G1Affine::identity(),
    ];
    for change in changes {
        let mut proof = verifier::read_proof(&SMALL.proof).unwrap();
        change(&mut proof);
        assert!(matches!(
            SMALL.verify(&verifier::write_proof(&proof)),
            Err(Error::MalformedProof(_))
        ));
    }
}

#[test]
fn a_coordinate_above_the_modulus_is_malformed_and_no_panic() {
    for coordinate in 0..4 {
        let mut proof = SMALL.proof.clone();
        proof[32 * coordinate + 31] |= 0x3f;
        assert!(matches!(
            SMALL.verify(&proof),
            Err(Error::MalformedProof(_))
        ));
    }
}

fn prover_with_changed_keys(
    change: fn(&mut ProvingKey, &mut VerifyingKey),
) -> Result<Box<dyn Prover>, Error> {
    let mut proving = reference::read_proving(&SMALL.keys.proving, &SMALL.r1cs).unwrap();
    let mut verifying = verifier::read_verifying(&SMALL.keys.verifying).unwrap();
    change(&mut proving, &mut verifying);
    Groth16.prover(
        SMALL.r1cs.clone(),
        &keys::write_proving(proving),
        &keys::write_verifying(&verifying),
    )
}

#[test]
fn a_key_that_could_unblind_proofs_is_refused() {
    let changes: [fn(&mut ProvingKey, &mut VerifyingKey); 5] = [
        |_, key| key.delta_g1 = G1Affine::identity(),
        |_, key| key.delta_g2 = G2Affine::identity(),
        |_, key| key.delta_g2 = (key.delta_g2 + point_of_order_10069()).to_affine(),
        |key, _| key.a.points[7].y += halo2curves::bn256::Fq::ONE,
        |key, _| {
            // The two stray parts cancel in a plain sum.
            for (i, stray) in [(5, point_of_order_10069()), (6, -point_of_order_10069())] {
                let point = key.b_g2.points[i].to_library::<G2Affine>() + stray;
                key.b_g2.points[i] = Affine::from_library(point.to_affine());
            }
        },
    ];
    assert!(prover_with_changed_keys(|_, _| ()).is_ok());
    for change in changes {
        assert!(matches!(
            prover_with_changed_keys(change).err(),
            Some(Error::MalformedKey(_))
        ));
    }
}

#[test]
fn a_proof_that_a_dishonest_key_spoils_is_not_returned() {
    let prover = prover_with_changed_keys(|key, _| key.h.swap(0, 1)).unwrap();
    assert!(matches!(
        prover.prove(&SMALL.assignment),
        Err(Error::ProvingFailed(_))
    ));
}

/// Scaling hides every A but the identity, which would tell a key's maker that it guessed the witness.
#[test]
fn a_proof_whose_a_the_key_cancels_is_not_returned() {
    let prover = prover_with_changed_keys(|proving, verifying| {
        let term = |(&wire, point): (&u32, &Affine<_>)| {
            point.to_library::<G1Affine>() * SMALL.assignment.wire(wire as usize)
        };
        let sum: halo2curves::bn256::G1 = proving
            .a
            .wires
            .iter()
            .zip(&proving.a.points)
            .map(term)
            .sum();
        verifying.alpha_g1 = (-sum).to_affine();
    })
    .unwrap();
    let spoiled = prover.prove_unchecked(&SMALL.assignment).unwrap();
    assert!(
        matches!(verifier::read_proof(&spoiled), Err(Error::MalformedProof(it)) if it.starts_with("A "))
    );
    assert!(matches!(
        prover.prove(&SMALL.assignment),
        Err(Error::ProvingFailed(_))
    ));
}

#[test]
fn the_snarkjs_export_holds_the_proofs_coordinates_in_decimal() {
    let public = &SMALL.assignment.public;
    let export = Groth16
        .export_snarkjs(&SMALL.keys.verifying, public, &SMALL.proof)
        .unwrap();
    let parse = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    let number = |value: &serde_json::Value| {
        halo2curves::bn256::Fq::from_str_vartime(value.as_str().unwrap()).unwrap()
    };
    let (json, proof) = (
        parse(&export.proof),
        verifier::read_proof(&SMALL.proof).unwrap(),
    );
    assert_eq!(number(&json["pi_a"][1]), proof.a.y);
    assert_eq!(
        Fq2::new(number(&json["pi_b"][0][0]), number(&json["pi_b"][0][1])),
        proof.b.x
    );
    assert_eq!(
        parse(&export.public)[1],
        zkmbc_r1cs::scalar::to_decimal(&public[1])
    );
    assert_eq!(
        parse(&export.verification_key)["IC"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}
