//! A circuit's named inputs, and how the public ones are packed into field elements.

use serde::{Deserialize, Serialize};

use crate::{Datum, Error, Inputs, Scalar, scalar};

/// Below 2^253 no sum of packed words wraps around the modulus.
const PACKED_BITS: u32 = 253;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputKind {
    Word { width: u8 },
    Field,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputDeclaration {
    pub name: String,
    pub kind: InputKind,
    pub count: u32,
    pub public: bool,
}

impl InputDeclaration {
    /// This input's values, once their number and range are checked.
    pub fn values<'a>(&self, inputs: &'a Inputs) -> Result<&'a [Datum], Error> {
        let name = || self.name.clone();
        let values = inputs
            .get(&self.name)
            .ok_or_else(|| Error::MissingInput(name()))?;
        if values.len() != self.count as usize {
            return Err(Error::InputCount {
                name: name(),
                expected: self.count as usize,
                given: values.len(),
            });
        }
        let fits = |value: &Datum| match (self.kind, value) {
            (InputKind::Word { width }, Datum::Word(word)) => {
                word.checked_shr(width.into()).unwrap_or(0) == 0
            }
            (kind, value) => kind == InputKind::Field && matches!(value, Datum::Field(_)),
        };
        match values.iter().position(|value| !fits(value)) {
            Some(index) => Err(Error::InputRange {
                name: name(),
                index,
            }),
            None => Ok(values),
        }
    }
}

/// Value `index` of input `input`, times 2^`shift`, is part of a public field element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicPiece {
    pub input: usize,
    pub index: usize,
    pub shift: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    pub inputs: Vec<InputDeclaration>,
}

impl Interface {
    /// The pieces of each public element: field inputs alone, then words, packed in order.
    pub fn layout(&self) -> Vec<Vec<PublicPiece>> {
        let mut whole = Vec::new();
        let mut packed: Vec<Vec<PublicPiece>> = Vec::new();
        let mut used = 0;
        for (input, declaration) in self.inputs.iter().enumerate() {
            for index in (0..declaration.count as usize).take_while(|_| declaration.public) {
                let piece = |shift| PublicPiece {
                    input,
                    index,
                    shift,
                };
                let InputKind::Word { width } = declaration.kind else {
                    whole.push(vec![piece(0)]);
                    continue;
                };
                match packed.last_mut() {
                    Some(last) if used + u32::from(width) <= PACKED_BITS => last.push(piece(used)),
                    _ => {
                        packed.push(vec![piece(0)]);
                        used = 0;
                    }
                }
                used += u32::from(width);
            }
        }
        whole.extend(packed);
        whole
    }

    /// The public field elements for these inputs. Private inputs are not read.
    pub fn pack(&self, inputs: &Inputs) -> Result<Vec<Scalar>, Error> {
        let values = self.inputs.iter().map(|input| match input.public {
            true => input.values(inputs),
            false => Ok(&[][..]),
        });
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let value = |piece: &PublicPiece| match values[piece.input][piece.index] {
            Datum::Word(word) => Scalar::from(word) * scalar::power_of_two(piece.shift),
            Datum::Field(element) => element,
        };
        let elements = self.layout().into_iter();
        Ok(elements
            .map(|pieces| pieces.iter().map(value).sum())
            .collect())
    }
}
