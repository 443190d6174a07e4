//! The lowering to bits, against what the IR says. A program is read back as IR, with a hint for each
//! bit of witness and a guard for each step's claims.

use zkmbc_bits::{Action, Circuit, Program, Source};
use zkmbc_ir::{Builder, Sort, Target, Term};

use crate::Kind;
use crate::contract::{Contract, Gadget};
use crate::evidence::EVERY_CIRCUIT;
use crate::gadgets::Entry;

/// Takes three secret words and a public one.
type Rule = fn(&Builder, [Term; 4]) -> Term;

fn bits(b: &Builder, word: Term) -> Vec<Term> {
    match b.sort(word) {
        Sort::Bool => vec![word],
        _ => (0..b.width(word)).map(|it| b.bit(word, it)).collect(),
    }
}

fn s_box(b: &Builder, byte: Term) -> Term {
    b.table(
        &Vec::from_iter((0..=255).map(|it| zkmbc_bits::s_box(it).into())),
        8,
        byte,
    )
}

const VALUES: [(&str, Rule); 20] = [
    ("wiring", |b, [x, y, ..]| {
        b.bv_xor(b.rotl(x, 3), b.bv_not(b.shr(y, 2)))
    }),
    ("long xor", |b, [x, y, ..]| {
        (0..7).fold(y, |sum, by| {
            b.bv_xor(b.rotl(sum, 1), b.bv_xor(x, b.shl(y, by)))
        })
    }),
    ("and", |b, [x, y, ..]| b.bv_and(x, y)),
    ("or", |b, [x, y, ..]| b.bv_or(x, y)),
    ("and with public", |b, [x, .., public]| b.bv_and(x, public)),
    ("choice", |b, [x, y, z, _]| b.ite(b.bit(x, 0), y, z)),
    ("public choice", |b, [x, y, _, public]| {
        b.ite(b.bit(public, 0), x, y)
    }),
    ("all", |b, [x, .., public]| {
        b.all(&[bits(b, x), bits(b, public)].concat())
    }),
    ("any", |b, [x, y, ..]| {
        b.or(b.any(&bits(b, x)), b.not(b.bit(y, 0)))
    }),
    ("booleans", |b, [x, y, z, _]| {
        let chosen = b.ite(b.bit(x, 0), b.bit(y, 1), b.xor(b.bit(z, 2), b.bit(x, 3)));
        b.from_bool(b.eq(chosen, b.bit(z, 4)))
    }),
    ("equal", |b, [x, y, ..]| b.eq(x, y)),
    ("less", |b, [x, y, ..]| b.ult(x, y)),
    ("less than public", |b, [x, .., public]| b.ult(x, public)),
    ("sum", |b, [x, y, z, _]| b.sum(&[x, y, z])),
    ("public sum", |b, [x, .., public]| {
        b.sum(&[x, public, b.byte(0x56)])
    }),
    ("part of a sum", |b, [x, y, ..]| {
        b.extract(b.add(x, y), 5, 3)
    }),
    ("difference", |b, [x, y, ..]| b.sub(x, y)),
    ("multiple", |b, [x, ..]| b.mul(x, b.byte(10))),
    ("table", |b, [x, ..]| {
        b.table(&[3, 1, 4, 1, 5, 9, 2, 6], 4, b.extract(x, 2, 0))
    }),
    ("s-box", |b, [x, y, ..]| s_box(b, b.bv_xor(x, y))),
];

const ASSERTIONS: [(&str, Rule); 7] = [
    ("equal", |b, [x, .., public]| b.eq(x, public)),
    ("unequal", |b, [x, y, ..]| b.not(b.eq(x, y))),
    ("any", |b, [x, ..]| b.any(&bits(b, x))),
    ("none", |b, [x, ..]| b.not(b.any(&bits(b, x)))),
    ("equal if", |b, [x, y, z, _]| {
        b.implies(b.bit(x, 0), b.eq(y, z))
    }),
    ("equal if public", |b, [x, y, _, public]| {
        b.implies(b.bit(public, 0), b.eq(x, y))
    }),
    ("all if all", |b, [x, y, ..]| {
        b.implies(b.all(&bits(b, x)[..5]), b.all(&bits(b, y)))
    }),
];

/// The values that are also checked on words which fill a step.
const WIDE: [&str; 6] = ["wiring", "choice", "equal", "less", "sum", "difference"];

fn inputs(b: &Builder, width: u32) -> [Term; 4] {
    let [x, y, z] = ["x", "y", "z"].map(|it| b.private(it, Sort::BitVector(width), 1)[0]);
    [x, y, z, b.public("public", Sort::BitVector(width), 1)[0]]
}

/// The first bit is the lowest.
fn word_of(b: &Builder, bits: &[Term]) -> Term {
    b.concat(&Vec::from_iter(
        bits.iter().rev().map(|it| b.from_bool(*it)),
    ))
}

/// Asserts what the check demands of `program`, and gives the bits that it keeps.
/// `source` gives the words that it reads.
fn read_back(
    b: &Builder,
    program: &Program,
    source: impl Fn(Source) -> Vec<Term>,
    table: Option<&Entry>,
) -> Vec<Term> {
    let (mut slots, mut kept) = (vec![b.bool(false); program.slots as usize], Vec::new());
    let (mut operands, mut pieces) = (program.operands.iter(), program.pieces.iter());
    for (number, step) in program.steps.iter().enumerate() {
        let (width, guard) = (usize::from(step.width), format!("step {number}"));
        let mut words = Vec::new();
        for operand in (&mut operands).take(step.operands.into()) {
            let mut word =
                Vec::from_iter((0..width).map(|it| b.bool(operand.constant >> it & 1 == 1)));
            for piece in (&mut pieces).take(operand.pieces.into()) {
                for at in 0..usize::from(piece.count) {
                    let slot = piece.slot as usize + if piece.repeats { 0 } else { at };
                    let lane = &mut word[usize::from(piece.lane) + at];
                    *lane = b.xor(*lane, slots[slot]);
                }
            }
            words.push(word);
        }
        let products =
            || (0..width).map(|lane| b.all(&Vec::from_iter(words.iter().map(|it| it[lane]))));
        let claimed = |honest: Term| {
            let chosen = b.hint("witness", honest);
            b.assert_eq(&guard, chosen, honest);
            chosen
        };
        let result: Vec<_> = match step.action {
            Action::Read(from, start) => {
                let all = source(from).into_iter().flat_map(|it| bits(b, it));
                all.skip(start as usize).take(width).collect()
            }
            Action::Copy | Action::Mask => products().collect(),
            Action::Product => products().map(claimed).collect(),
            Action::Carries => {
                let mut carry = words[2][0];
                let next = |(&x, &y)| {
                    carry = claimed(b.xor(b.and(b.xor(x, carry), b.xor(y, carry)), carry));
                    carry
                };
                words[0].iter().zip(&words[1]).map(next).collect()
            }
            Action::Substitute => words[0]
                .chunks(8)
                .flat_map(|it| bits(b, claimed(s_box(b, word_of(b, it)))))
                .collect(),
            Action::Forbid => {
                products().for_each(|it| b.assert(&guard, b.not(it)));
                continue;
            }
            Action::Keep(count) => {
                kept.extend(&words.concat()[..count as usize]);
                continue;
            }
            Action::Entry { set, index_bits } => {
                let operands = [&words[0][..index_bits.into()], &words[2], &words[1]];
                let table = table.expect("a rule that reads a table has one");
                b.assert(&guard, table.is(b, set, &operands.map(|it| word_of(b, it))));
                continue;
            }
            // The prover may answer anything, whatever it is asked.
            Action::Lookup { .. } => continue,
        };
        slots[step.out as usize..][..width].copy_from_slice(&result);
    }
    kept
}

fn lowered(build: impl FnOnce(&Builder)) -> Circuit {
    let specimen = Builder::for_target(Target::Bits);
    build(&specimen);
    zkmbc_lower::lower_to_bits(&specimen.finish()).expect("each specimen has a lowering")
}

fn on_words(b: &Builder, rule: Rule, width: u32, is_asserted: bool) -> Contract {
    let circuit = lowered(|b| match (rule(b, inputs(b, width)), is_asserted) {
        (result, true) => b.assert("rule", result),
        (result, false) => b.keep("result", &[result]),
    });
    let inputs = inputs(b, width);
    let source = |source| match source {
        Source::Private(input @ 0..3) | Source::Public(input @ 3) => vec![inputs[input as usize]],
        other => panic!("the specimen has no {other:?}"),
    };
    let (kept, meaning) = (
        read_back(b, circuit.program(), source, None),
        rule(b, inputs),
    );
    match is_asserted {
        true => Contract {
            accepts: meaning,
            ..Contract::property(b, b.bool(true))
        },
        false => Contract::function(b, &kept, &bits(b, meaning)),
    }
}

/// A cell of more than one word is read, asked about, and kept again beside the answer.
fn cell_and_table(b: &Builder) -> Contract {
    const SET: usize = 1;
    const CELL: usize = 9;
    const ANSWER: usize = 18;
    let index = |b: &Builder, answer: &[Term]| b.extract(b.concat(&answer[..2]), 13, 0);
    let circuit = lowered(|b| {
        let cell = b.held("cell", Sort::BYTE, CELL);
        let answer = b.lookup(SET, &cell, ANSWER);
        b.assert("rule", b.is_entry(SET, index(b, &answer), &answer[2..]));
        b.keep("result", &[cell, answer].concat());
    });
    let [cell, answer, bytes] = [("cell", CELL), ("answer", ANSWER), ("entry", 16)]
        .map(|(name, count)| b.private(name, Sort::BYTE, count));
    let entry = Entry {
        set: SET,
        index: b.private("index", Sort::BitVector(14), 1)[0],
        bytes,
    };
    let source = |source| match source {
        Source::Cell(0) => cell.clone(),
        Source::Answer(0) => answer.clone(),
        other => panic!("the specimen has no {other:?}"),
    };
    let kept = read_back(b, circuit.program(), source, Some(&entry));
    let expected = Vec::from_iter(cell.iter().chain(&answer).flat_map(|&it| bits(b, it)));
    Contract {
        accepts: b.and(
            b.eq(entry.index, index(b, &answer)),
            b.eq(b.tuple(&entry.bytes), b.tuple(&answer[2..])),
        ),
        ..Contract::function(b, &kept, &expected)
    }
}

/// Every circuit on bits uses all of them.
pub(crate) fn gadgets() -> Vec<Gadget> {
    let rule = |name: String, rule: Rule, width, is_asserted| {
        Gadget::new(name, EVERY_CIRCUIT, move |b| {
            on_words(b, rule, width, is_asserted)
        })
    };
    let values = VALUES.map(|(name, it)| rule(format!("rule/{name}"), it, 8, false));
    let wide = VALUES.into_iter().filter(|(name, _)| WIDE.contains(name));
    let wide = wide.map(|(name, it)| rule(format!("rule/{name}, 64 bits"), it, 64, false));
    let assertions =
        ASSERTIONS.map(|(name, it)| rule(format!("rule/asserted {name}"), it, 8, true));
    let table = Gadget::new("rule/cell and table", EVERY_CIRCUIT, cell_and_table);
    let all = values
        .into_iter()
        .chain(wide)
        .chain(assertions)
        .chain([table]);
    all.map(|it| it.of_kind(Kind::Rule).on_bits()).collect()
}
