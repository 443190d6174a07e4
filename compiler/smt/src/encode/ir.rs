//! What IR terms mean, in SMT-LIB's own operators.

use ff::Field;
use rustc_hash::FxHashMap;
use zkmbc_ir::{Computation, Op, Scalar, Sort, Term, Value};
use zkmbc_r1cs::scalar;

use crate::formula::{Bit, Formula, Linear, Word};

/// A boolean is a word of one bit.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Symbolic {
    Word(Word),
    Element(Linear),
}

impl Symbolic {
    pub fn fresh(formula: &mut Formula, sort: &Sort) -> Self {
        match sort {
            Sort::Bool => formula.fresh_bit().into(),
            Sort::BitVector(width) => Self::Word(formula.fresh_word(*width)),
            _ => Self::Element(formula.fresh_element()),
        }
    }

    fn word(&self) -> &Word {
        match self {
            Self::Word(word) => word,
            Self::Element(_) => unreachable!("the builder checks sorts"),
        }
    }

    pub fn bit(&self) -> Bit {
        self.word().0[0]
    }

    pub fn form(&self) -> Linear {
        match self {
            Self::Word(word) => word.into(),
            Self::Element(form) => form.clone(),
        }
    }
}

impl From<Bit> for Symbolic {
    fn from(bit: Bit) -> Self {
        Self::Word(Word(vec![bit]))
    }
}

/// Who picks the hints.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prover {
    Honest,
    Any,
}

/// The symbolic value of each term that was asked for.
pub(crate) struct Terms {
    values: Vec<Option<Symbolic>>,
    /// The inputs, hints and lookup answers that were left to the prover, in order.
    pub chosen: Vec<(Term, Symbolic)>,
}

impl Terms {
    /// Encodes `roots`. `choose` gives the value of each term that the prover picks.
    /// Sums, xors, tables and products in `opaque_stages` become unknown functions of their operands.
    pub fn encode(
        formula: &mut Formula,
        computation: &Computation,
        roots: impl IntoIterator<Item = Term>,
        prover: Prover,
        opaque_stages: impl IntoIterator<Item = &'static str>,
        mut choose: impl FnMut(&mut Formula, Term) -> Symbolic,
    ) -> Self {
        let needed = computation.reachable(roots, prover == Prover::Honest);
        let mut terms = Self {
            values: vec![None; needed.len()],
            chosen: Vec::new(),
        };
        let opaque_stages: Vec<_> = opaque_stages.into_iter().collect();
        let is_opaque = |term| {
            computation
                .origin(term)
                .stage
                .split('/')
                .any(|stage| opaque_stages.contains(&stage))
        };
        let mut unknown_results = UnknownResults::default();
        for term in computation.terms().filter(|term| needed[term.index()]) {
            let operands = computation.operands(term);
            let value = match computation.op(term) {
                Op::Lookup { .. } => continue,
                Op::Hint { .. } if prover == Prover::Honest => terms.value(operands[0]).clone(),
                op if op.is_free() => {
                    let value = choose(formula, term);
                    terms.chosen.push((term, value.clone()));
                    value
                }
                op @ (Op::BvAdd
                | Op::BvSub
                | Op::BvXor
                | Op::Table(_)
                | Op::FieldAdd
                | Op::FieldMul)
                    if is_opaque(term) =>
                {
                    let values = operands.iter().map(|&t| terms.value(t).clone()).collect();
                    unknown_results.apply(formula, op, values, computation.sort(term))
                }
                op => {
                    let operands: Vec<_> = operands.iter().map(|&t| terms.value(t)).collect();
                    apply(formula, op, computation.sort(term), &operands)
                }
            };
            terms.values[term.index()] = Some(value);
        }
        terms
    }

    pub fn value(&self, term: Term) -> &Symbolic {
        self.values[term.index()]
            .as_ref()
            .expect("a term that was encoded")
    }

    pub fn all(&self, formula: &mut Formula, conditions: &[Term]) -> Bit {
        formula.all(conditions.iter().map(|&term| self.value(term).bit()))
    }
}

/// Equal operands give the same variable, and nothing more is known of it.
#[derive(Default)]
struct UnknownResults<'a>(FxHashMap<(&'a Op, Vec<Symbolic>), Symbolic>);

impl<'a> UnknownResults<'a> {
    fn apply(
        &mut self,
        formula: &mut Formula,
        op: &'a Op,
        mut operands: Vec<Symbolic>,
        sort: &Sort,
    ) -> Symbolic {
        if matches!(op, Op::BvAdd | Op::BvXor | Op::FieldAdd | Op::FieldMul) {
            operands.sort_unstable();
        }
        let fresh = || Symbolic::fresh(formula, sort);
        self.0.entry((op, operands)).or_insert_with(fresh).clone()
    }
}

fn apply(f: &mut Formula, op: &Op, sort: &Sort, operands: &[&Symbolic]) -> Symbolic {
    use Symbolic::{Element, Word as Bits};
    let word = |index: usize| operands[index].word();
    let words = || {
        operands
            .iter()
            .map(|value| value.word())
            .collect::<Vec<_>>()
    };
    let bit = |index: usize| operands[index].bit();
    let bits = || operands.iter().map(|value| value.bit());
    let form = |index: usize| operands[index].form();
    let total = || {
        operands
            .iter()
            .fold(Linear::default(), |sum, value| &sum + &value.form())
    };
    let noting = |f: &mut Formula, operator: &str, exact: Linear| {
        let result = f.apply(operator, &words());
        f.note_low_digits(&exact, &result);
        Bits(result)
    };
    match op {
        Op::Constant(Value::Field(element)) => Element(Linear::constant(*element)),
        Op::Constant(value) => Bits(Word::constant(sort.width().unwrap_or(1), value.word())),
        Op::Not | Op::BvNot => Bits(word(0).inverted()),
        Op::And => f.all(bits()).into(),
        Op::Or => f.any(bits()).into(),
        Op::Xor => f.xor(bit(0), bit(1)).into(),
        Op::Ite => match sort {
            Sort::Bool => f.choose_bit(bit(0), bit(1), bit(2)).into(),
            Sort::Field => Element(f.choose_element(bit(0), &form(1), &form(2))),
            _ => Bits(f.choose(bit(0), word(1), word(2))),
        },
        Op::Eq => match operands[0] {
            Bits(left) => f.equal(left, word(1)).into(),
            Element(left) => f.is_zero(&(left - &form(1))).into(),
        },
        Op::BvAnd => Bits(f.apply("bvand", &words())),
        Op::BvOr => Bits(f.apply("bvor", &words())),
        Op::BvXor => Bits(f.apply("bvxor", &words())),
        Op::BvAdd => noting(f, "bvadd", total()),
        Op::BvSub => {
            let borrowed = Linear::constant(scalar::power_of_two(word(0).width()));
            noting(f, "bvsub", &(&borrowed + &form(0)) - &form(1))
        }
        Op::BvMul => match [0, 1].map(|index| word(index).value().map(Scalar::from)) {
            [Some(factor), _] => noting(f, "bvmul", &form(1) * factor),
            [_, Some(factor)] => noting(f, "bvmul", &form(0) * factor),
            _ => Bits(f.apply("bvmul", &words())),
        },
        Op::BvUlt => f.less(word(0), word(1)).into(),
        Op::Extract { high, low } => Bits(word(0).slice(*low, high - low + 1)),
        Op::Concat => Bits(Word(
            words()
                .iter()
                .rev()
                .flat_map(|part| part.0.clone())
                .collect(),
        )),
        Op::Bit(index) => Bits(word(0).slice(*index, 1)),
        Op::BoolToBv => operands[0].clone(),
        Op::Table(table) => Bits(f.look_up(&table.values, table.width, &word(0).0)),
        Op::BvToField | Op::FieldAdd => Element(total()),
        Op::FieldToBv(width) => Bits(f.residue(&form(0)).resized(*width)),
        Op::FieldMul => Element(f.product(&form(0), &form(1))),
        Op::FieldNeg => Element(&form(0) * -Scalar::ONE),
        Op::FitsInBits(width) => {
            let residue = f.residue(&form(0));
            (!f.any(residue.0.into_iter().skip(*width as usize))).into()
        }
        Op::Input { .. } | Op::Hint { .. } | Op::Lookup { .. } | Op::Answer(_) => {
            unreachable!("the prover chooses this value")
        }
        Op::IsEntry(_) => unreachable!("an obligation supplies its own table"),
        Op::Tuple | Op::Array { .. } => unreachable!("no scalar term depends on an aggregate"),
    }
}
