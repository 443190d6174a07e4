//! Runs a validated witness program.

use ff::Field;
use zeroize::Zeroize;
use zkmbc_field::Arithmetic;

use super::{Program, Register, Step};
use crate::assignment::wipe;
use crate::{Assignment, Datum, Error, HintOverrides, Inputs, Interface, Oracle, Scalar, scalar};

/// One word a step. For a field element, that word is its index in `fields`.
struct Registers {
    words: Vec<u64>,
    fields: Vec<Scalar>,
}

impl Registers {
    fn word(&self, register: Register) -> u64 {
        self.words[register as usize]
    }

    fn field(&self, register: Register) -> Scalar {
        self.fields[self.word(register) as usize]
    }

    fn store(&mut self, element: Scalar) -> u64 {
        self.fields.push(element);
        self.fields.len() as u64 - 1
    }

    fn load(&mut self, datum: Datum) -> u64 {
        match datum {
            Datum::Word(word) => word,
            Datum::Field(element) => self.store(element),
        }
    }
}

impl Drop for Registers {
    fn drop(&mut self) {
        self.words.zeroize();
        wipe(&mut self.fields);
    }
}

impl Program {
    /// An override must be of its hint's kind: a word for a word, an element for an element.
    pub(crate) fn run(
        &self,
        interface: &Interface,
        inputs: &Inputs,
        oracle: &dyn Oracle,
        overrides: &HintOverrides,
    ) -> Result<Assignment, Error> {
        let values = interface.inputs.iter().map(|input| input.values(inputs));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        // Room for every step, so that growing leaves no copy of a secret behind.
        let mut r = Registers {
            words: Vec::with_capacity(self.steps.len()),
            fields: Vec::with_capacity(self.steps.len()),
        };
        for step in &self.steps {
            let result = match *step {
                Step::Constant(word) => word,
                Step::FieldConstant(index) => r.store(self.field_constants[index as usize]),
                Step::Input { input, index } => r.load(values[input as usize][index as usize]),
                Step::Hint { name, index, value } => {
                    let replaced = overrides.get(&self.hint_names[name as usize], index);
                    replaced.map_or(r.word(value), |datum| r.load(datum))
                }
                Step::Word(op, a, b) => op.apply(r.word(a), r.word(b)),
                Step::Select(c, a, b) => r.word(if r.word(c) != 0 { a } else { b }),
                Step::Table { table, index } => {
                    let entry = self.tables[table as usize].get(r.word(index) as usize);
                    entry.copied().unwrap_or(0)
                }
                Step::ToField(a) => r.store(scalar::from_i128(r.word(a).into())),
                Step::FieldBits { element, shift } => scalar::bits_from(&r.field(element), shift),
                Step::FieldLength(a) => scalar::bit_length(&r.field(a)).into(),
                Step::FieldAdd(a, b) => r.store(r.field(a).plus(&r.field(b))),
                Step::FieldMul(a, b) => r.store(r.field(a).times(&r.field(b))),
                Step::FieldInverse(a) => r.store(r.field(a).invert().unwrap_or(Scalar::ZERO)),
                Step::Lookup(ref lookup) => {
                    let query: Vec<_> = lookup.query.iter().map(|&limb| r.field(limb)).collect();
                    let answer = oracle.answer(lookup.set as usize, &query);
                    if answer.len() != lookup.answers as usize {
                        return Err(Error::LookupAnswer {
                            set: lookup.set as usize,
                            expected: lookup.answers as usize,
                            given: answer.len(),
                        });
                    }
                    let first = r.fields.len() as u64;
                    r.fields.extend(answer);
                    first
                }
                Step::Answer { lookup, index } => r.word(lookup) + u64::from(index),
            };
            r.words.push(result);
        }
        Ok(Assignment {
            public: interface.pack(inputs)?,
            words: self.small_wires(&r),
            fields: self.field_wires.iter().map(|&wire| r.field(wire)).collect(),
        })
    }

    fn small_wires(&self, registers: &Registers) -> Vec<u64> {
        let bits = self.bit_wires.iter().map(|(_, mask)| mask.count_ones());
        let mut wires = Vec::with_capacity(bits.sum::<u32>() as usize + self.word_wires.len());
        for &(register, mut mask) in &self.bit_wires {
            let word = registers.word(register);
            while mask != 0 {
                wires.push(word >> mask.trailing_zeros() & 1);
                mask &= mask - 1;
            }
        }
        wires.extend(self.word_wires.iter().map(|&wire| registers.word(wire)));
        wires
    }
}
