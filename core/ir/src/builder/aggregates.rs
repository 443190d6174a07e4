//! Tuples and arrays. Operations on them become operations on their elements
//! at once, so that no assertion depends on an aggregate.

use crate::{Builder, Op, Sort, Term, Value};

impl Builder {
    pub fn tuple(&self, elements: &[Term]) -> Term {
        self.make(Op::Tuple, elements)
    }

    /// An array of one or more elements, indexed by bit-vectors of `key_width` bits.
    #[track_caller]
    pub fn array(&self, key_width: u32, elements: &[Term]) -> Term {
        self.make(Op::Array { key_width }, elements)
    }

    /// The elements of a tuple or an array.
    pub fn elements(&self, aggregate: Term) -> Option<Vec<Term>> {
        let graph = &self.0.borrow().graph;
        matches!(graph.op(aggregate), Op::Tuple | Op::Array { .. })
            .then(|| graph.operands(aggregate).to_vec())
    }

    /// An aggregate of the same shape as `like`.
    pub(crate) fn rebuild(&self, like: Term, elements: &[Term]) -> Term {
        let op = self.0.borrow().graph.op(like).clone();
        self.make(op, elements)
    }

    fn paired(&self, a: Term, b: Term) -> Option<impl Iterator<Item = (Term, Term)> + use<>> {
        let pairs = self.elements(a)?.into_iter().zip(self.elements(b)?);
        (self.sort(a) == self.sort(b)).then_some(pairs)
    }

    #[track_caller]
    pub fn eq(&self, a: Term, b: Term) -> Term {
        match self.paired(a, b) {
            Some(pairs) => self.all(&pairs.map(|(a, b)| self.eq(a, b)).collect::<Vec<_>>()),
            None => self.make(Op::Eq, &[a, b]),
        }
    }

    #[track_caller]
    pub fn ite(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        let Some(pairs) = self.paired(then, otherwise) else {
            return self.make(Op::Ite, &[condition, then, otherwise]);
        };
        let elements: Vec<_> = pairs.map(|(a, b)| self.ite(condition, a, b)).collect();
        self.rebuild(then, &elements)
    }

    /// The element at `index`, or zero past the end.
    #[track_caller]
    pub fn select(&self, array: Term, index: Term) -> Term {
        let mut level = self.indexed(array, index);
        let element = self.sort(level[0]);
        let constants = level.iter().map(|&element| self.constant(element));
        if let (Some(width), Some(values)) =
            (element.width(), constants.collect::<Option<Vec<_>>>())
        {
            return self.table(
                &values.iter().map(Value::word).collect::<Vec<_>>(),
                width,
                index,
            );
        }
        let zero = self.zero_like(level[0]);
        for bit in 0..self.width(index) {
            let odd = self.bit(index, bit);
            let choose = |pair: &[Term]| self.ite(odd, *pair.get(1).unwrap_or(&zero), pair[0]);
            level = level.chunks(2).map(choose).collect();
        }
        level[0]
    }

    /// The array with `value` at `index`; unchanged if that is past the end.
    #[track_caller]
    pub fn store(&self, array: Term, index: Term, value: Term) -> Term {
        let here = |place| self.eq(index, self.bv(self.width(index), place));
        let elements = (0..).zip(self.indexed(array, index));
        let elements: Vec<_> = elements
            .map(|(i, old)| self.ite(here(i), value, old))
            .collect();
        self.rebuild(array, &elements)
    }

    #[track_caller]
    fn indexed(&self, array: Term, index: Term) -> Vec<Term> {
        match (self.sort(array), self.elements(array)) {
            (Sort::Array { key_width, .. }, Some(all)) if key_width == self.width(index) => all,
            (sort, _) => panic!("{sort} cannot be indexed by {}", self.sort(index)),
        }
    }

    fn zero_like(&self, term: Term) -> Term {
        if let Some(zero) = Value::zero(&self.sort(term)) {
            return self.make(Op::Constant(zero), &[]);
        }
        let elements = self.elements(term).into_iter().flatten();
        self.rebuild(
            term,
            &elements.map(|e| self.zero_like(e)).collect::<Vec<_>>(),
        )
    }
}
