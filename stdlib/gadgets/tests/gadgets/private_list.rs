use ff::Field;
use halo2curves::CurveAffine;
use halo2curves::group::Curve;
use halo2curves::grumpkin::{Fr as Exponent, G1Affine};
use zkmbc_gadgets::grumpkin::Point;
use zkmbc_gadgets::private_list;
use zkmbc_ir::Sort;
use zkmbc_r1cs::{HintOverrides, Inputs, Scalar, scalar};
use zkmbc_statement::private::{Blinded, Evaluation, ListKey, SUFFIXES, curve};
use zkmbc_statement::{Error, SideWitness, input};

use crate::harness::{Compiled, Witness, changed, private_bytes, rng};

const ROOM: usize = 40;

fn key(name: &str) -> Vec<u8> {
    name.parse::<zkmbc_sets::CanonicalName>().unwrap().key()
}

fn lookup(list: &ListKey, name: &str) -> Inputs {
    let (blinded, mut padded) = (Blinded::new(&key(name)), key(name));
    let evaluation = list.evaluate(&blinded.points()).unwrap();
    padded.resize(ROOM, 0);
    let lookup = Some(blinded.finish(evaluation, &list.public()).unwrap());
    SideWitness {
        report: Default::default(),
        memory: None,
        lookup,
    }
    .added_to(Inputs::new().with_bytes("key", &padded))
    .unwrap()
}

#[test]
fn a_lookup_gives_the_lists_token_of_every_suffix() {
    let (circuit, list) = (
        Compiled::function(|b| private_list::tokens(b, &private_bytes(b, "key", ROOM)).concat()),
        ListKey::generate(),
    );
    for name in [
        "org",
        "www.example.org",
        "1.2.3.4.5.6.7.8",
        "0.1.2.3.4.5.6.7.8.9",
    ] {
        let labels = Vec::from_iter(name.split('.'));
        let token = |count: usize| {
            let suffix = labels[labels.len().saturating_sub(count)..].join(".");
            [
                &list.tokens(&key(&suffix))[usize::from(suffix == name)][..],
                b".",
            ]
            .concat()
        };
        circuit.gives_bytes(
            lookup(&list, name),
            &Vec::from_iter((1..=SUFFIXES).flat_map(token)),
        );
    }
}

#[test]
fn one_names_evaluation_does_not_serve_another() {
    let (circuit, list) = (
        Compiled::new(|b| drop(private_list::tokens(b, &private_bytes(b, "key", ROOM)))),
        ListKey::generate(),
    );
    let (own, other) = (
        lookup(&list, "blocked.example"),
        lookup(&list, "allowed.example"),
    );
    let swapped = |place: usize| {
        let mut shown = own.get(input::EVALUATION).unwrap().to_vec();
        shown[place] = other.get(input::EVALUATION).unwrap()[place];
        own.clone().with(input::EVALUATION, shown)
    };
    circuit.is_stopped_by(
        "the question blinds this suffix",
        [1, SUFFIXES - 1].map(swapped),
    );
    circuit.is_stopped_by(
        "the answer blinds the token's point",
        [SUFFIXES, SUFFIXES + 1].map(swapped),
    );
}

#[test]
fn a_question_shows_neither_its_name_nor_the_number_of_its_labels() {
    let points =
        ["org", "org", "a.b.c.d.example.org"].map(|name| Blinded::new(&key(name)).points());
    assert!(points.iter().all(|it| it.len() == Evaluation::QUESTION_LEN));
    assert_eq!(
        std::collections::BTreeSet::from_iter(points.concat().chunks(32)).len(),
        3 * SUFFIXES
    );
}

#[test]
fn a_client_takes_only_the_published_keys_answer_to_its_own_question() {
    let (list, other) = (ListKey::generate(), ListKey::generate());
    let refuses = |answer: &dyn Fn(&[u8]) -> Vec<u8>| {
        let blinded = Blinded::new(&key("example.org"));
        let evaluation = Evaluation::from_bytes(&answer(&blinded.points())).unwrap();
        assert_eq!(
            blinded.finish(evaluation, &list.public()).unwrap_err(),
            Error::Evaluation
        );
    };
    let answer = |key: &ListKey, points: &[u8]| key.evaluate(points).unwrap().as_bytes().to_vec();
    refuses(&|points| answer(&other, points));
    refuses(&|_| answer(&list, &Blinded::new(&key("example.org")).points()));
    for word in SUFFIXES..2 * SUFFIXES + 2 {
        refuses(&|points| {
            let mut mixed = answer(&list, points);
            mixed[32 * word..][..32].copy_from_slice(&answer(&other, points)[32 * word..][..32]);
            mixed
        });
    }
    assert!(
        [0, 0xff]
            .iter()
            .all(|&byte| list.evaluate(&[byte; Evaluation::QUESTION_LEN]).is_none())
    );
}

#[test]
fn hashing_to_the_curve_has_one_result() {
    let circuit = Compiled::new(|b| {
        let values = b.private("values", Sort::Field, 4);
        Point::map(
            b,
            b.private("u", Sort::Field, 1)[0],
            std::array::from_fn(|it| values[it]),
        );
    });
    let inputs =
        |u: Scalar, values: [Scalar; 4]| Inputs::new().with("u", [u]).with("values", values);
    let (mut rng, mut passed_over) = (rng(), Vec::new());
    for u in (0..40).map(|_| Scalar::random(&mut rng)) {
        let (point, values @ [inverse, first, second, y]) = curve::map(u);
        assert!(bool::from(point.is_on_curve()));
        circuit.accepts(inputs(u, values));
        // Where the second candidate has a point too, that one is within reach.
        let skipping = inputs(u, [inverse, Scalar::ZERO, second, second]);
        passed_over.extend(
            (y == first && circuit.failures(&skipping.clone().into()).len() == 1)
                .then_some(skipping),
        );
    }
    assert!(!passed_over.is_empty());
    circuit.is_stopped_by(
        "a candidate is passed over only if it has no point",
        passed_over,
    );
    circuit.is_stopped_by(
        "the point lies on the curve",
        [changed(
            &inputs(Scalar::ONE, curve::map(Scalar::ONE).1),
            "values",
            3,
        )],
    );

    // With a zero inverse the candidates are the same for every name.
    let root =
        |x: Scalar, factor: Scalar| ((x.cube() - curve::MINUS_B) * factor).sqrt().into_option();
    let x = curve::MAP[1];
    let shown = root(x, Scalar::ONE).or(root(x, curve::NON_SQUARE)).unwrap();
    let y = root(x, Scalar::ONE)
        .or(root(Scalar::ONE, Scalar::ONE))
        .unwrap();
    circuit.is_stopped_by(
        "the map's inverse is true",
        [inputs(Scalar::ONE, [Scalar::ZERO, shown, shown, y])],
    );
}

#[test]
fn a_multiple_is_that_of_halo2curves_and_no_other() {
    let multiple = |b: &zkmbc_ir::Builder| {
        let base = b.private("base", Sort::Field, 2);
        Point {
            x: base[0],
            y: base[1],
        }
        .multiple(
            b,
            &b.private("digits", Sort::Bool, 2),
            &b.private("slopes", Sort::Field, 5),
        )
    };
    let (base, function) = (
        curve::map(Scalar::ONE).0,
        Compiled::function(|b| vec![multiple(b)]),
    );
    let times = |factor: u64| -> G1Affine { (base * Exponent::from(factor)).to_affine() };
    let inputs = |digits: [bool; 2], slopes: Vec<Scalar>| {
        Inputs::new()
            .with("base", [base.x, base.y])
            .with("digits", digits.map(u64::from))
            .with("slopes", slopes)
    };
    for (digits, factor) in [
        ([false, false], 5),
        ([false, true], 7),
        ([true, false], 9),
        ([true, true], 11),
    ] {
        function.gives(
            inputs(digits, curve::slopes(&base, &digits)),
            [times(factor).x],
        );
    }

    let (circuit, mut slopes) = (
        Compiled::new(|b| _ = multiple(b)),
        curve::slopes(&base, &[true; 2]),
    );
    circuit.is_stopped_by(
        "each slope is that of its line",
        (0..5).map(|it| changed(&inputs([true; 2], slopes.clone()), "slopes", it)),
    );
    // The first sum, mirrored, and the true slopes from there.
    let (x, y) = (times(5).x, -times(5).y);
    slopes[3] = (y - base.y) * (x - base.x).invert().unwrap();
    slopes[4] =
        y.double() * (x.double() + base.x - slopes[3].square()).invert().unwrap() - slopes[3];
    let hints = HintOverrides::new().with("height", 0, y);
    circuit.is_stopped_by(
        "each sum lies on its line",
        [Witness {
            hints,
            ..inputs([true; 2], slopes).into()
        }],
    );
}

#[test]
fn a_hash_has_one_token() {
    let circuit =
        Compiled::new(|b| _ = private_list::low_words(b, b.private("hash", Sort::Field, 1)[0]));
    let claiming = |hash: Scalar, [low, next]: [u64; 2]| Witness {
        hints: HintOverrides::new()
            .with("token", 0, low)
            .with("token", 1, next),
        ..Inputs::new().with("hash", [hash]).into()
    };
    circuit.accepts(claiming(Scalar::from(7), [7, 0]));
    let [low, next] = [0, 60].map(|shift| scalar::bits_from(&-Scalar::ONE, shift) % (1 << 60));
    circuit.is_stopped_by(
        "a token's hash is below the modulus",
        [claiming(Scalar::from(7), [low + 8, next])],
    );
    circuit.is_stopped_by(
        "a token is the low bits of its hash",
        [claiming(-scalar::power_of_two(120), [0, 0])],
    );
}
