//! The small circuit, which states what a verifier of the two sum-checks would have checked. The
//! rounds themselves stay hidden. Its variables and constraints stand in spartan2's order.
//!
//! Its wires are one row of variables for each round, the constant, the challenges, and three
//! public values that the verifier computes: eq(τ, x), the public inputs at y, and the matrices
//! at (x, y).

use ff::Field;
use zkmbc_r1cs::Scalar;

use crate::shape::{PUBLIC_VALUES, SHORT_ROW, Shape};

/// A sum of wires, less some others.
#[derive(Default)]
pub(crate) struct Side {
    pub plus: Vec<usize>,
    pub minus: Vec<usize>,
}

/// How a prover fills a wire. Those with no step are zero.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "prover"), expect(dead_code))]
pub(crate) enum Step {
    /// With the round's next value.
    Given(usize),
    /// So that this constraint holds, whose third side has the wire as its only addend.
    Product(usize),
    /// So that this constraint holds, whose first side is the wire.
    Quotient(usize),
}

#[derive(Default)]
pub(crate) struct Row {
    pub variables: usize,
    pub steps: Vec<Step>,
}

pub(crate) struct SmallCircuit {
    pub constraints: Vec<[Side; 3]>,
    pub rows: Vec<Row>,
    /// The wire of the constant.
    pub one: usize,
    row: Row,
}

impl SmallCircuit {
    pub fn new(shape: &Shape) -> Self {
        let mut circuit = Self {
            constraints: Vec::new(),
            rows: Vec::new(),
            one: shape.short_rows() * SHORT_ROW,
            row: Row::default(),
        };
        let last = circuit.sumcheck(shape.outer_rounds(), 3, Self::zero);
        let [a, b, c, eq] = circuit.end_outer(&last);
        let last = circuit.sumcheck(shape.inner_rounds(), 2, |it| it.joint_claim([a, b, c]));
        let private = circuit.end_inner(shape, &last, eq);

        // The private wires' value gets a row of its own, for the inner-product argument.
        let copy = circuit.variable();
        circuit.quotient(copy, circuit.one, private);
        for _ in 1..SHORT_ROW {
            circuit.zero();
        }
        circuit.end_row();
        circuit
    }

    /// The wires, the constant, the challenges and the public values.
    pub fn wires(&self) -> usize {
        self.challenge(self.rows.len() - 2) + PUBLIC_VALUES
    }

    /// The wire of the challenge that follows a row.
    pub fn challenge(&self, row: usize) -> usize {
        self.one + 1 + row
    }

    /// For each wire, the sum of its entries, each weighted by its row and by its matrix.
    pub fn columns(&self, by_row: &[Scalar], by_matrix: [Scalar; 3]) -> Vec<Scalar> {
        let mut columns = vec![Scalar::ZERO; self.wires()];
        for (sides, row_weight) in self.constraints.iter().zip(by_row) {
            for (side, weight) in sides.iter().zip(by_matrix.map(|it| it * row_weight)) {
                side.plus.iter().for_each(|&wire| columns[wire] += weight);
                side.minus.iter().for_each(|&wire| columns[wire] -= weight);
            }
        }
        columns
    }

    /// Each round's polynomial has values at 0 and 1 that add up to the claim before it. Gives the
    /// wires of the last polynomial.
    fn sumcheck(
        &mut self,
        rounds: usize,
        degree: usize,
        first_claim: impl Fn(&mut Self) -> usize,
    ) -> Vec<usize> {
        let mut last = Vec::new();
        for round in 0..rounds {
            let polynomial: Vec<_> = (0..=degree).map(|_| self.given()).collect();
            let claim = match round {
                0 => first_claim(self),
                _ => self.at_last_challenge(&last),
            };
            let sum = Side {
                plus: [&polynomial[..], &polynomial[..1]].concat(),
                minus: Vec::new(),
            };
            self.constraints.push([sum, wire(self.one), wire(claim)]);
            self.end_row();
            last = polynomial;
        }
        last
    }

    /// The first sum-check ends in eq · (A·z B·z - C·z).
    fn end_outer(&mut self, polynomial: &[usize]) -> [usize; 4] {
        let claim = self.at_last_challenge(polynomial);
        let [a, b, c, eq] = [(); 4].map(|()| self.given());
        let product = self.product(wire(a), wire(b), &[]);
        self.constraints
            .push([wire(eq), difference(product, &[c]), wire(claim)]);
        self.end_row();
        [a, b, c, eq]
    }

    /// The second starts from A·z + r B·z + r² C·z.
    fn joint_claim(&mut self, [a, b, c]: [usize; 3]) -> usize {
        let r = self.challenge(self.rows.len() - 1);
        let r_squared = self.product(wire(r), wire(r), &[]);
        let r_b = self.product(wire(r), wire(b), &[]);
        self.product(wire(c), wire(r_squared), &[a, r_b])
    }

    /// It ends in the matrices' value times that of the wires, private and public. Gives the wire
    /// of the private ones' value.
    fn end_inner(&mut self, shape: &Shape, polynomial: &[usize], eq: usize) -> usize {
        let [eq_value, public, matrices] =
            std::array::from_fn(|i| self.challenge(shape.challenges()) + i);
        let claim = self.at_last_challenge(polynomial);
        let private = self.given();
        self.quotient(eq_value, self.one, eq);
        self.row.steps.push(Step::Given(public));
        let choice = self.challenge(shape.outer_rounds() + 1);
        let private_part = self.product(wire(private), difference(self.one, &[choice]), &[]);
        let both = self.product(wire(public), wire(choice), &[private_part]);
        self.quotient(matrices, both, claim);
        self.end_row();
        private
    }

    /// By Horner's rule.
    fn at_last_challenge(&mut self, polynomial: &[usize]) -> usize {
        let challenge = self.challenge(self.rows.len() - 1);
        let coefficients = polynomial.iter().copied().rev();
        let value =
            coefficients.reduce(|high, low| self.product(wire(high), wire(challenge), &[low]));
        value.expect("a polynomial has coefficients")
    }

    fn variable(&mut self) -> usize {
        self.row.variables += 1;
        self.rows.len() * SHORT_ROW + self.row.variables - 1
    }

    fn given(&mut self) -> usize {
        let given = self.variable();
        self.row.steps.push(Step::Given(given));
        given
    }

    fn zero(&mut self) -> usize {
        let zero = self.variable();
        self.constraints
            .push([wire(zero), wire(self.one), Side::default()]);
        zero
    }

    /// A new variable that is `left` times `right`, plus the `addends`.
    fn product(&mut self, left: Side, right: Side, addends: &[usize]) -> usize {
        let result = self.variable();
        self.row.steps.push(Step::Product(self.constraints.len()));
        self.constraints
            .push([left, right, difference(result, addends)]);
        result
    }

    fn quotient(&mut self, quotient: usize, divisor: usize, dividend: usize) {
        self.row.steps.push(Step::Quotient(self.constraints.len()));
        self.constraints
            .push([quotient, divisor, dividend].map(wire));
    }

    fn end_row(&mut self) {
        self.rows.push(std::mem::take(&mut self.row));
    }
}

fn wire(wire: usize) -> Side {
    difference(wire, &[])
}

fn difference(wire: usize, minus: &[usize]) -> Side {
    Side {
        plus: vec![wire],
        minus: minus.to_vec(),
    }
}
