//! A pattern's machine, repeated for each byte of a text.

use zkmbc_ir::{Builder, Term};
use zkmbc_patterns::{Gate, Machine, Wire};

use super::{HEAD, Outcome, Packing};

/// A step on a byte that is not `inside` changes nothing.
pub(super) fn resume(
    b: &Builder,
    machine: &Machine,
    memory: &[Term],
    text: &[Term],
    inside: Vec<Term>,
    pack: Packing,
) -> Outcome {
    let mut memory = memory.to_vec();
    for (&byte, is_inside) in text.iter().zip(inside) {
        let values = evaluate(b, machine, &memory, byte, is_inside);
        memory = (machine.next.iter().map(|&it| value(b, &values, it))).collect();
    }
    let values = evaluate(b, machine, &memory, b.byte(0), b.bool(false));
    Outcome {
        matches: value(b, &values, machine.matches),
        found: value(b, &values, machine.found),
        memory: pack(b, &[&[b.bool(false); HEAD][..], &memory].concat()),
    }
}

fn evaluate(
    b: &Builder,
    machine: &Machine,
    memory: &[Term],
    byte: Term,
    inside: Term,
) -> Vec<Term> {
    let mut values = Vec::with_capacity(machine.gates.len());
    for gate in &machine.gates {
        let of = |&wire: &Wire| value(b, &values, wire);
        values.push(match gate {
            Gate::False => b.bool(false),
            Gate::Bit(place) => b.bit(byte, u32::from(*place)),
            Gate::Inside => inside,
            Gate::Latch(place) => memory[*place as usize],
            Gate::Xor([left, right]) => b.xor(of(left), of(right)),
            Gate::And(operands) => {
                let used = operands.iter().filter(|it| it.gate() != 0);
                b.all(&Vec::from_iter(used.map(of)))
            }
        });
    }
    values
}

fn value(b: &Builder, values: &[Term], wire: Wire) -> Term {
    match wire.is_negated() {
        true => b.not(values[wire.gate()]),
        false => values[wire.gate()],
    }
}
