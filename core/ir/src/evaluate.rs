//! What terms mean.

use zkmbc_r1cs::{HintOverrides, Inputs, Oracle, Scalar, scalar};

use crate::{Assertion, Computation, Error, Op, Sort, Term, Value};

/// The value of every term of a computation.
pub struct Evaluation<'a> {
    computation: &'a Computation,
    values: Vec<Value>,
}

impl<'a> Evaluation<'a> {
    pub fn value(&self, term: Term) -> &Value {
        &self.values[term.index()]
    }

    /// The values of terms that are bytes.
    pub fn bytes(&self, terms: &[Term]) -> Vec<u8> {
        let byte = |&term| self.value(term).word() as u8;
        terms.iter().map(byte).collect()
    }

    /// The assertions that do not hold, in order.
    pub fn failures(&self) -> impl Iterator<Item = &'a Assertion> + '_ {
        let assertions = self.computation.assertions().iter();
        assertions.filter(|assertion| self.value(assertion.condition).word() == 0)
    }

    pub fn holds(&self) -> bool {
        self.failures().next().is_none()
    }
}

impl Computation {
    /// Evaluates every term as an honest prover does.
    pub fn evaluate(&self, inputs: &Inputs, oracle: &dyn Oracle) -> Result<Evaluation<'_>, Error> {
        self.evaluate_with(inputs, oracle, &HintOverrides::new())
    }

    /// Evaluates as a prover would who lies about these hints.
    pub fn evaluate_with(
        &self,
        inputs: &Inputs,
        oracle: &dyn Oracle,
        overrides: &HintOverrides,
    ) -> Result<Evaluation<'_>, Error> {
        let given = self.interface.inputs.iter().map(|i| i.values(inputs));
        let given = given.collect::<Result<Vec<_>, _>>()?;
        let mut values: Vec<Value> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let operands: Vec<_> = node.operands.iter().map(|t| &values[t.index()]).collect();
            let value = match &node.op {
                Op::Input { input, index } => {
                    Value::from_datum(&node.sort, given[*input as usize][*index as usize])
                }
                Op::Hint { name, index } => match overrides.get(name, *index) {
                    Some(datum) => Value::from_datum(&node.sort, datum),
                    None => operands[0].clone(),
                },
                Op::Lookup { set, answers, .. } => {
                    look_up(oracle, *set as usize, *answers as usize, &operands)?
                }
                Op::IsEntry(set) => {
                    let [index, high, low] = [0, 1, 2].map(|it| operands[it].word());
                    let entry = oracle.table(*set as usize).get(index as usize);
                    Value::Bool(entry == Some(&(u128::from(high) << 64 | u128::from(low))))
                }
                op => apply(op, &node.sort, &operands),
            };
            values.push(value);
        }
        Ok(Evaluation {
            computation: self,
            values,
        })
    }
}

fn look_up(
    oracle: &dyn Oracle,
    set: usize,
    expected: usize,
    query: &[&Value],
) -> Result<Value, Error> {
    let answer: Vec<_> = if let [Value::BitVector { .. }, ..] = query {
        let query = Vec::from_iter(query.iter().map(|byte| byte.word() as u8));
        let answer = oracle.answer_bytes(set, &query).into_iter();
        answer
            .map(|byte| Value::bit_vector(8, byte.into()))
            .collect()
    } else {
        let query = Vec::from_iter(query.iter().map(|limb| limb.element()));
        oracle
            .answer(set, &query)
            .into_iter()
            .map(Value::Field)
            .collect()
    };
    if answer.len() != expected {
        let given = answer.len();
        return Err(zkmbc_r1cs::Error::LookupAnswer {
            set,
            expected,
            given,
        }
        .into());
    }
    Ok(Value::Aggregate(answer.into()))
}

/// The value of a well-sorted term whose operands fix it.
pub(crate) fn apply(op: &Op, sort: &Sort, operands: &[&Value]) -> Value {
    let word = |index: usize| operands[index].word();
    let words = || operands.iter().map(|value| value.word());
    let element = |index: usize| operands[index].element();
    let bv = |value| Value::bit_vector(sort.width().unwrap_or(0), value);
    match op {
        Op::Constant(value) => value.clone(),
        Op::Input { .. } | Op::Hint { .. } | Op::Lookup { .. } => {
            unreachable!("the prover chooses this value")
        }
        Op::IsEntry(_) => unreachable!("only the oracle has the table"),
        Op::Answer(index) => match operands[0] {
            Value::Aggregate(answers) => answers[*index as usize].clone(),
            _ => unreachable!("an answer of something that is no lookup"),
        },
        Op::Not => Value::Bool(word(0) == 0),
        Op::And => Value::Bool(words().all(|bit| bit == 1)),
        Op::Or => Value::Bool(words().any(|bit| bit == 1)),
        Op::Xor => Value::Bool(word(0) != word(1)),
        Op::Ite => operands[if word(0) == 1 { 1 } else { 2 }].clone(),
        Op::Eq => Value::Bool(operands[0] == operands[1]),
        Op::BvNot => bv(!word(0)),
        Op::BvAnd => bv(word(0) & word(1)),
        Op::BvOr => bv(word(0) | word(1)),
        Op::BvXor => bv(word(0) ^ word(1)),
        Op::BvAdd => bv(words().fold(0, u64::wrapping_add)),
        Op::BvSub => bv(word(0).wrapping_sub(word(1))),
        Op::BvMul => bv(word(0).wrapping_mul(word(1))),
        Op::BvUlt => Value::Bool(word(0) < word(1)),
        Op::Extract { low, .. } => bv(word(0) >> low),
        Op::Concat => bv(operands.iter().fold(0, |high, part| match part {
            Value::BitVector { width, value } => high.unbounded_shl(*width) | value,
            _ => unreachable!("a part that is no bit-vector"),
        })),
        Op::Bit(index) => Value::Bool(word(0) >> index & 1 == 1),
        Op::BoolToBv => bv(word(0)),
        Op::Table(table) => bv(table.values[word(0) as usize]),
        Op::BvToField => Value::Field(element(0)),
        Op::FieldToBv(_) => bv(scalar::bits_from(&element(0), 0)),
        Op::FieldAdd => Value::Field(operands.iter().map(|v| v.element()).sum::<Scalar>()),
        Op::FieldMul => Value::Field(element(0) * element(1)),
        Op::FieldNeg => Value::Field(-element(0)),
        Op::FitsInBits(bits) => Value::Bool(scalar::bit_length(&element(0)) <= *bits),
        Op::Tuple | Op::Array { .. } => {
            Value::Aggregate(operands.iter().copied().cloned().collect())
        }
    }
}
