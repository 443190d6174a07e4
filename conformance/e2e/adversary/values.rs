//! Reads named values back from a circuit's inputs.

use zkmbc_r1cs::{Datum, InputKind, Inputs, Interface, Scalar, scalar};
use zkmbc_statement::input::BYTES_PER_ELEMENT;

/// The inverse of [`Interface::pack`].
pub fn named(interface: &Interface, public: &[Scalar]) -> Inputs {
    let mut lists = vec![Vec::new(); interface.inputs.len()];
    for (pieces, element) in interface.layout().iter().zip(public) {
        for piece in pieces {
            lists[piece.input].push(match interface.inputs[piece.input].kind {
                InputKind::Field => Datum::Field(*element),
                InputKind::Word { width } => {
                    let bits = scalar::bits_from(element, piece.shift as u8);
                    Datum::Word(bits & u64::MAX >> (64 - width))
                }
            });
        }
    }
    let public = interface.inputs.iter().zip(lists).filter(|it| it.0.public);
    public.fold(Inputs::new(), |all, (it, list)| all.with(&it.name, list))
}

pub fn words(inputs: &Inputs, name: &str) -> Vec<u64> {
    let word = |datum: &Datum| match *datum {
        Datum::Word(word) => word,
        Datum::Field(_) => panic!("{name} is no word"),
    };
    inputs.get(name).unwrap().iter().map(word).collect()
}

pub fn bytes(inputs: &Inputs, name: &str) -> Vec<u8> {
    words(inputs, name).iter().map(|&it| it as u8).collect()
}

/// The `length` bytes that [`zkmbc_statement::input::pack`] made this input of.
pub fn unpacked(inputs: &Inputs, name: &str, length: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    for datum in inputs.get(name).unwrap() {
        let Datum::Field(element) = datum else {
            panic!("{name} is not packed");
        };
        let count = BYTES_PER_ELEMENT.min(length - bytes.len());
        bytes.extend(scalar::to_bytes(element)[..count].iter().rev());
    }
    bytes
}

pub fn padded(bytes: &[u8], length: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes.resize(length, 0);
    bytes
}
