//! Reads sorts, values and terms.

use ff::PrimeField;
use rustc_hash::FxHashMap;
use zkmbc_r1cs::Scalar;
use zkmbc_r1cs::scalar::MODULUS_DECIMAL;

use super::PLAIN_OPERATORS;
use super::syntax::{Expression, Shape};
use crate::{Builder, Error, Op, Sort, Term, Value};

/// Bounds the work that one operation on an aggregate expands to.
const MAX_SCALARS: usize = 1 << 12;

pub(super) fn scalar_sort(text: &Expression) -> Result<Sort, Error> {
    let sort = match text.form() {
        None if text.atom()? == "bool" => Some(Sort::Bool),
        Some(("bv", [width])) => Some(Sort::BitVector(width.number()?)),
        Some(("mod", [modulus])) => Some(check_modulus(modulus).map(|()| Sort::Field)?),
        _ => None,
    };
    let unknown = || text.error("expected `bool`, `(bv N)` with N from 1 to 64, or `(mod P)`");
    sort.filter(Sort::is_scalar).ok_or_else(unknown)
}

fn check_modulus(modulus: &Expression) -> Result<(), Error> {
    match modulus.atom()? {
        MODULUS_DECIMAL => Ok(()),
        _ => Err(modulus.error("only BN254's scalar field is supported")),
    }
}

fn literal(atom: &str) -> Option<Value> {
    let word = |digits: &str, radix: u32| {
        let width = u32::try_from(digits.len())
            .ok()?
            .checked_mul(radix.ilog2())?;
        let value = u64::from_str_radix(digits, radix).ok()?;
        Some(Value::BitVector { width, value })
    };
    match atom.split_at_checked(2) {
        Some(("#x", digits)) => word(digits, 16),
        Some(("#b", digits)) => word(digits, 2),
        Some(("#f", digits)) => {
            let (value, modulus) = digits.split_once('m').unwrap_or((digits, MODULUS_DECIMAL));
            let element = match value.strip_prefix('-') {
                Some(magnitude) => -Scalar::from_str_vartime(magnitude)?,
                None => Scalar::from_str_vartime(value)?,
            };
            (modulus == MODULUS_DECIMAL).then_some(Value::Field(element))
        }
        _ => atom.parse().ok().map(Value::Bool),
    }
}

/// Builds terms from text, under the names bound so far.
pub(super) struct Reader<'a, 'b> {
    pub builder: &'b Builder,
    pub names: FxHashMap<&'a str, Term>,
    /// For each aggregate, how many scalars it holds and how deep they lie.
    pub sizes: FxHashMap<Term, (usize, usize)>,
}

impl<'a> Reader<'a, '_> {
    pub fn term(&mut self, text: &Expression<'a>) -> Result<Term, Error> {
        let items = match &text.shape {
            Shape::List(items) => items,
            Shape::Atom(atom) => {
                return match (self.names.get(atom), literal(atom)) {
                    (Some(&term), _) => Ok(term),
                    (None, Some(value)) => self.apply(text, Op::Constant(value), &[]),
                    (None, None) => Err(text.error(format!("{atom:?} is no name or literal"))),
                };
            }
        };
        match text.form() {
            Some(("set_default_modulus", [modulus, body])) => {
                check_modulus(modulus).and_then(|()| self.term(body))
            }
            Some(("let", [bindings, body])) => {
                let outer = self.names.clone();
                for binding in bindings.list()? {
                    self.bind(binding)?;
                }
                let term = self.term(body);
                self.names = outer;
                term
            }
            Some(("#l", [key, values])) => {
                let values = self.terms(values.list()?)?;
                self.apply(text, array_of(key)?, &values)
            }
            Some(("=", [low_bits, element])) if let Some(bits) = kept_bits(low_bits, element) => {
                let element = self.term(element)?;
                self.apply(text, Op::FitsInBits(bits), &[element])
            }
            _ => {
                let (head, rest) = items
                    .split_first()
                    .ok_or_else(|| text.error("an empty term"))?;
                let operands = self.terms(rest)?;
                self.call(head, &operands)
            }
        }
    }

    pub fn bind(&mut self, binding: &Expression<'a>) -> Result<(), Error> {
        let Some((name, [value])) = binding.form() else {
            return Err(binding.error("expected `(NAME TERM)`"));
        };
        let value = self.term(value)?;
        self.names.insert(name, value);
        Ok(())
    }

    fn terms(&mut self, texts: &[Expression<'a>]) -> Result<Vec<Term>, Error> {
        texts.iter().map(|text| self.term(text)).collect()
    }

    fn apply(&mut self, at: &Expression, op: Op, operands: &[Term]) -> Result<Term, Error> {
        let aggregate = matches!(op, Op::Tuple | Op::Array { .. });
        let sizes = operands.iter().map(|&operand| self.size(operand));
        let size = sizes.fold((1, 1), |(n, d), (more, depth)| (n + more, d.max(depth + 1)));
        if aggregate && (size.0 > MAX_SCALARS + 1 || size.1 > 8) {
            return Err(at.error("an aggregate holds over 4096 values or nests over 8 deep"));
        }
        self.builder.apply(op, operands).map_err(|e| at.error(e))
    }

    fn size(&mut self, term: Term) -> (usize, usize) {
        let Some(elements) = self.builder.elements(term) else {
            return (1, 0);
        };
        if let Some(&size) = self.sizes.get(&term) {
            return size;
        }
        let sizes = elements.into_iter().map(|element| self.size(element));
        let size = sizes.fold((1, 1), |(n, d), (more, depth)| (n + more, d.max(depth + 1)));
        self.sizes.insert(term, size);
        size
    }

    fn call(&mut self, head: &Expression, operands: &[Term]) -> Result<Term, Error> {
        let b = self.builder;
        let same = |x, y| b.sort(x) == b.sort(y);
        let indexes = |array, index| matches!(b.sort(array), Sort::Array { key_width, .. } if b.sort(index).width() == Some(key_width));
        let element = |aggregate, index: u32| {
            let found = b
                .elements(aggregate)
                .and_then(|all| all.get(index as usize).copied());
            found.ok_or_else(|| head.error(format!("there is no element {index}")))
        };
        let op = match (head.form(), operands) {
            (Some(("extract", [high, low])), _) => Op::Extract {
                high: high.number()?,
                low: low.number()?,
            },
            (Some(("bit", [index])), _) => Op::Bit(index.number()?),
            (Some(("bv2pf", [modulus])), _) => check_modulus(modulus).map(|()| Op::BvToField)?,
            (Some(("pf2bv", [width])), _) => Op::FieldToBv(width.number()?),
            (Some(("pf_fits_in_bits", [bits])), _) => Op::FitsInBits(bits.number()?),
            (Some(("array", [key, _])), _) => array_of(key)?,
            (Some(("field", [index])), &[tuple]) => return element(tuple, index.number()?),
            (Some(("uext", [extra])), &[word]) => {
                let (width, value) = (extra.number()?, 0);
                let zeros =
                    self.apply(head, Op::Constant(Value::BitVector { width, value }), &[])?;
                return self.apply(head, Op::Concat, &[zeros, word]);
            }
            (Some((name, _)), _) => return Err(unsupported(head, name)),
            (None, _) => match (head.atom()?, operands) {
                ("=", &[x, y]) if same(x, y) => return Ok(b.eq(x, y)),
                ("ite", &[c, x, y]) if b.sort(c) == Sort::Bool && same(x, y) => {
                    return Ok(b.ite(c, x, y));
                }
                ("select", &[array, i]) if indexes(array, i) => return Ok(b.select(array, i)),
                ("store", &[array, i, x]) if indexes(array, i) && same(element(array, 0)?, x) => {
                    return Ok(b.store(array, i, x));
                }
                ("=>", &[x, y]) => {
                    let not_x = self.apply(head, Op::Not, &[x])?;
                    return self.apply(head, Op::Or, &[not_x, y]);
                }
                ("#t", _) => Op::Tuple,
                (name, _) => {
                    let plain = PLAIN_OPERATORS.iter().find(|(plain, _)| *plain == name);
                    plain.ok_or_else(|| unsupported(head, name))?.1.clone()
                }
            },
        };
        // CirC lets these take any number of operands.
        if matches!(
            op,
            Op::Xor | Op::BvAnd | Op::BvOr | Op::BvXor | Op::BvMul | Op::FieldMul
        ) && let [first, rest @ ..] = operands
        {
            return (rest.iter()).try_fold(*first, |x, &y| self.apply(head, op.clone(), &[x, y]));
        }
        self.apply(head, op, operands)
    }
}

/// N, if `low_bits` is `((bv2pf P) ((pf2bv N) element))`. It may be wider than our bit-vectors.
fn kept_bits(low_bits: &Expression, element: &Expression) -> Option<u32> {
    let ([widen, narrowed], name) = (low_bits.list().ok()?, element.atom().ok()?) else {
        return None;
    };
    let [narrow, operand] = narrowed.list().ok()? else {
        return None;
    };
    match (widen.form()?, narrow.form()?) {
        (("bv2pf", [modulus]), ("pf2bv", [bits])) if operand.atom().ok()? == name => {
            check_modulus(modulus).and(bits.number()).ok()
        }
        _ => None,
    }
}

fn array_of(key: &Expression) -> Result<Op, Error> {
    let width = scalar_sort(key)?.width();
    let key_width = width.ok_or_else(|| key.error("arrays are indexed by bit-vectors"))?;
    Ok(Op::Array { key_width })
}

fn unsupported(at: &Expression, name: &str) -> Error {
    at.error(format!(
        "the operator {name:?} is not supported on these operands"
    ))
}
