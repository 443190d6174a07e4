//! The IR, as text in and text out.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zkmbc_ir::{Builder, Inputs, NoOracle, Oracle, Scalar, Sort, text};
use zkmbc_r1cs::scalar::MODULUS_DECIMAL;

/// A computation over the bytes `x` and `y` and the boolean `p` that asserts `term`.
fn asserting(term: &str) -> String {
    format!(
        "(computation (metadata (parties prover) (inputs (x (bv 8)) (y (bv 8) (party 0)) (p bool))
         (commitments)) (precompute () () (#t))\n{term})"
    )
}

/// The bindings that are left of `term` after rewriting.
fn folded(term: &str) -> String {
    let printed = text::print(&text::parse(&asserting(term)).unwrap());
    let bindings = printed
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with("(t") && !line.starts_with("(tuple"));
    bindings.collect::<Vec<_>>().join(" ")
}

#[test]
fn constants_fold_and_neutral_operands_vanish() {
    let term = "(and true (not (not (= (bvxor x #x00) (bvadd #xff #x03)))))";
    insta::assert_snapshot!(folded(term), @"(t8 (= x.0 #x02)))");
}

#[test]
fn equal_terms_are_shared_whatever_their_order() {
    insta::assert_snapshot!(folded("(xor p (= (bvand x y) (bvand y x)))"), @"(t5 (xor p.0 true)))");
}

#[test]
fn extracts_reach_through_concatenations() {
    let term = "(= ((extract 3 1) ((extract 15 8) (concat x y))) #b101)";
    insta::assert_snapshot!(folded(term), @"(t4 ((extract 3 1) x.0)) (t6 (= t4 #b101)))");
}

#[test]
fn tuples_and_arrays_become_their_elements() {
    let term = "(= (select (store ((array (bv 1) (bv 8)) x x) #b1 y) (bool2bv p))
                   ((field 1) (ite p (tuple p #x07) (#t false x))))";
    let computation = text::parse(&asserting(term)).unwrap();
    let holds = |p: u64, y: u64| {
        let inputs = Inputs::new().with("x", [1]).with("y", [y]).with("p", [p]);
        computation.evaluate(&inputs, &NoOracle).unwrap().holds()
    };
    assert_eq!([holds(0, 9), holds(1, 7), holds(1, 9)], [true, true, false]);
}

struct Doubling;

impl Oracle for Doubling {
    fn answer(&self, set: usize, query: &[Scalar]) -> Vec<Scalar> {
        vec![query[0] + query[0], Scalar::from(set as u64)]
    }
}

fn with_hints() -> String {
    let b = Builder::new();
    let x = b.public("x", Sort::BYTE, 1)[0];
    b.stage("halve", || {
        let half = b.hint("half", b.table(&[0, 0, 1, 1], 8, b.extract(x, 1, 0)));
        let answers = b.lookup(3, &[b.to_field(half)], 2);
        let next = b.hint("next", b.field_add(answers[0], answers[1]));
        b.line(4, || {
            b.assert_eq(
                "x is even",
                next,
                b.field_add(b.to_field(x), b.field(Scalar::from(3))),
            )
        });
    });
    text::print(&b.finish())
}

#[test]
fn hints_and_lookups_survive_the_text_format() {
    insta::assert_snapshot!(with_hints().replace(MODULUS_DECIMAL, "P"));
    let read = text::parse(&with_hints()).unwrap();
    let holds = |x: u64| {
        read.evaluate(&Inputs::new().with("x", [x]), &Doubling)
            .unwrap()
            .holds()
    };
    assert_eq!([holds(2), holds(3)], [true, false]);
}

#[test]
fn a_range_test_is_written_as_a_round_trip_which_circ_too_reads_as_unsigned() {
    for bits in [8, 127] {
        let b = Builder::new();
        let x = b.public("x", Sort::Field, 1)[0];
        b.assert("fits", b.fits_in_bits(x, bits));
        let printed = text::print(&b.finish());
        let round_trip = format!("(= ((bv2pf {MODULUS_DECIMAL}) ((pf2bv {bits}) x.0)) x.0)");
        assert!(printed.contains(&round_trip), "{printed}");
        let earlier_form = format!("((pf_fits_in_bits {bits}) x.0)");
        for text in [printed.replace(&round_trip, &earlier_form), printed] {
            let read = text::parse(&text).unwrap();
            let holds = |x: Scalar| {
                let inputs = Inputs::new().with("x", [x]);
                read.evaluate(&inputs, &NoOracle).unwrap().holds()
            };
            let one = Scalar::from(1);
            let limit = (0..bits).fold(one, |it, _| it + it);
            assert_eq!([limit - one, limit, -one].map(holds), [true, false, false]);
        }
    }
}

#[test]
fn mistakes_in_text_name_their_line() {
    let deep = format!("{}p{}", "(not ".repeat(200), ")".repeat(200));
    let terms = [
        "(= x z)",
        "(= x p)",
        "(bvudiv x y)",
        "(and p",
        "x",
        "((extract 8 0) x)",
        &deep,
    ];
    let errors = terms.map(|term| text::parse(&asserting(term)).unwrap_err().to_string());
    insta::assert_snapshot!(errors.join("\n"), @r#"
    line 3: "z" is no name or literal
    line 3: = does not apply to operands of sorts (bv 8), bool
    line 3: the operator "bvudiv" is not supported on these operands
    line 1: this `(` is never closed
    line 3: an asserted term must be a boolean
    line 3: (extract 8 0) does not apply to operands of sorts (bv 8)
    line 3: lists nest more than 128 deep
    "#);
}

#[test]
fn damaged_text_never_panics() {
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    let spaced = with_hints().replace('(', "( ").replace(')', " )");
    let tokens: Vec<_> = spaced.split(' ').collect();
    let mut refused = 0;
    for _ in 0..5000 {
        let mut damaged = tokens.clone();
        damaged[rng.gen_range(0..tokens.len())] = tokens[rng.gen_range(0..tokens.len())];
        refused += usize::from(text::parse(&damaged.join(" ")).is_err());
    }
    assert!(refused > 1000);
}
