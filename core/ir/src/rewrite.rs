//! Constant folding and other rewrites, applied as each term is made.

use crate::evaluate::apply;
use crate::{Computation, Op, Sort, Term, Value, mask};

/// What a term is replaced with.
pub(crate) enum Replacement {
    Term(Term),
    Constant(Value),
    Apply(Op, Vec<Term>),
}

/// A well-sorted term that is about to be made.
pub(crate) struct Candidate<'a> {
    pub graph: &'a Computation,
    pub op: &'a Op,
    pub operands: &'a [Term],
    pub sort: &'a Sort,
}

type Rewrite = fn(&Candidate) -> Option<Replacement>;

const REWRITES: [(&str, Rewrite); 9] = [
    ("constant", constant),
    ("double_negation", double_negation),
    ("absorbing_operand", absorbing_operand),
    ("neutral_operand", neutral_operand),
    ("single_operand", single_operand),
    ("equal_operands", equal_operands),
    ("known_condition", known_condition),
    ("extract_of_extract", extract_of_extract),
    ("extract_of_concat", extract_of_concat),
];

/// The name of every rewrite.
pub fn names() -> impl Iterator<Item = &'static str> {
    REWRITES.iter().map(|(name, _)| *name)
}

pub(crate) fn first_match(term: &Candidate) -> Option<(&'static str, Replacement)> {
    if term.op.is_free()
        || matches!(term.op, Op::Constant(_) | Op::IsEntry(_))
        || !term.sort.is_scalar()
    {
        return None;
    }
    (REWRITES.iter()).find_map(|(name, rewrite)| Some((*name, rewrite(term)?)))
}

fn constant(term: &Candidate) -> Option<Replacement> {
    let values = term.operands.iter().map(|&t| term.graph.constant(t));
    let values = values.collect::<Option<Vec<_>>>()?;
    Some(Replacement::Constant(apply(term.op, term.sort, &values)))
}

fn double_negation(term: &Candidate) -> Option<Replacement> {
    let inner = *term.operands.first()?;
    (matches!(term.op, Op::Not | Op::BvNot) && term.graph.op(inner) == term.op)
        .then(|| Replacement::Term(term.graph.operands(inner)[0]))
}

fn all_ones(sort: &Sort) -> Value {
    match sort.width() {
        Some(width) => Value::bit_vector(width, mask(width)),
        None => Value::Bool(true),
    }
}

fn position_of(term: &Candidate, value: &Value) -> Option<usize> {
    (term.operands.iter()).position(|&operand| term.graph.constant(operand) == Some(value))
}

/// `x and false` is `false`, and its like.
fn absorbing_operand(term: &Candidate) -> Option<Replacement> {
    let absorbing = match term.op {
        Op::And | Op::BvAnd | Op::BvMul | Op::FieldMul => Value::zero(term.sort)?,
        Op::Or | Op::BvOr => all_ones(term.sort),
        _ => return None,
    };
    position_of(term, &absorbing).map(|_| Replacement::Constant(absorbing))
}

/// `x and true` is `x`, and its like.
fn neutral_operand(term: &Candidate) -> Option<Replacement> {
    let neutral = match term.op {
        Op::And | Op::BvAnd => all_ones(term.sort),
        Op::Or | Op::Xor | Op::BvOr | Op::BvXor | Op::BvAdd | Op::FieldAdd => {
            Value::zero(term.sort)?
        }
        _ => return None,
    };
    let mut rest = term.operands.to_vec();
    rest.remove(position_of(term, &neutral)?);
    Some(match rest[..] {
        [only] => Replacement::Term(only),
        _ => Replacement::Apply(term.op.clone(), rest),
    })
}

/// A sum, a concatenation or a connective of one operand, or an extract of all of it.
fn single_operand(term: &Candidate) -> Option<Replacement> {
    use Op::{And, BvAdd, Concat, Extract, FieldAdd, Or};
    let &[only] = term.operands else { return None };
    let identity = matches!(
        term.op,
        And | Or | BvAdd | FieldAdd | Concat | Extract { .. }
    );
    (identity && term.graph.sort(only) == term.sort).then_some(Replacement::Term(only))
}

fn equal_operands(term: &Candidate) -> Option<Replacement> {
    match (term.op, term.operands) {
        (Op::Ite, &[_, a, b]) | (Op::And | Op::Or | Op::BvAnd | Op::BvOr, &[a, b]) if a == b => {
            Some(Replacement::Term(a))
        }
        (Op::Eq, [a, b]) if a == b => Some(Replacement::Constant(Value::Bool(true))),
        (Op::Xor | Op::BvXor | Op::BvSub | Op::BvUlt, [a, b]) if a == b => {
            Value::zero(term.sort).map(Replacement::Constant)
        }
        _ => None,
    }
}

fn known_condition(term: &Candidate) -> Option<Replacement> {
    let (Op::Ite, &[condition, then, otherwise]) = (term.op, term.operands) else {
        return None;
    };
    let holds = term.graph.constant(condition)?.word() == 1;
    Some(Replacement::Term(if holds { then } else { otherwise }))
}

fn extract_of_extract(term: &Candidate) -> Option<Replacement> {
    let (&Op::Extract { high, low }, &[inner]) = (term.op, term.operands) else {
        return None;
    };
    let &Op::Extract { low: offset, .. } = term.graph.op(inner) else {
        return None;
    };
    let (high, low) = (high + offset, low + offset);
    let source = term.graph.operands(inner).to_vec();
    Some(Replacement::Apply(Op::Extract { high, low }, source))
}

/// An extract that lies within one part reads that part alone.
fn extract_of_concat(term: &Candidate) -> Option<Replacement> {
    let (&Op::Extract { high, low }, &[inner]) = (term.op, term.operands) else {
        return None;
    };
    if *term.graph.op(inner) != Op::Concat {
        return None;
    }
    let mut start = 0;
    for &part in term.graph.operands(inner).iter().rev() {
        let end = start + term.graph.sort(part).width()?;
        if start <= low && high < end {
            let (high, low) = (high - start, low - start);
            return Some(Replacement::Apply(Op::Extract { high, low }, vec![part]));
        }
        start = end;
    }
    None
}
