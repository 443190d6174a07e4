//! Each rewrite of the IR against the term that it replaces.

use zkmbc_ir::{Builder, Op, Sort, Table, Term, mask};

use crate::contract::{Contract, Gadget};
use crate::{Error, Kind};

/// An operator with its operands.
type Application = (Op, Vec<Term>);

/// Fails for a rewrite that has no instances here, or that none of them sets off.
pub(crate) fn obligation(name: &'static str) -> Result<Gadget, Error> {
    let unknown = || Error::UnknownRewrite(name.to_owned());
    let instances: fn(&Builder, &Operands) -> Vec<Application> = match name {
        "constant" => constants,
        "double_negation" => |b, o| {
            let twice = |not: Op| Some((not.clone(), vec![b.apply(not, &[o.x]).ok()?]));
            [Op::Not, Op::BvNot].into_iter().filter_map(twice).collect()
        },
        "absorbing_operand" | "neutral_operand" => with_zeros_and_ones,
        "single_operand" => |b, o| {
            let ops = [
                Op::And,
                Op::Or,
                Op::BvAdd,
                Op::FieldAdd,
                Op::Concat,
                Op::FieldNeg,
                Op::BvNot,
            ];
            let whole = b.sort(o.x).width().map(|width| Op::Extract {
                high: width - 1,
                low: 0,
            });
            ops.into_iter()
                .chain(whole)
                .map(|op| (op, vec![o.x]))
                .collect()
        },
        "equal_operands" => |_, o| {
            let pairs = BINARY.into_iter().map(|op| (op, vec![o.x, o.x]));
            pairs
                .chain([(Op::Ite, vec![o.condition, o.x, o.x])])
                .collect()
        },
        "known_condition" => |b, o| {
            [false, true]
                .map(|holds| (Op::Ite, vec![b.bool(holds), o.x, o.y]))
                .to_vec()
        },
        "extract_of_extract" => |b, o| {
            let inner = extracts(b, o.x)
                .into_iter()
                .map(|extract| make(b, &extract));
            inner.flat_map(|inner| extracts(b, inner)).collect()
        },
        "extract_of_concat" => |b, o| match b.sort(o.x).width() {
            Some(..=30) => extracts(b, b.concat(&[o.x, b.bv(3, 5), o.y])),
            _ => Vec::new(),
        },
        _ => return Err(unknown()),
    };
    let gadget = Gadget::new(format!("rewrite/{name}"), name, move |b| {
        let (mut rewritten, mut verbatim) = (Vec::new(), Vec::new());
        for operands in Operands::of_each_sort(b) {
            for (op, operands) in b.verbatim(|| instances(b, &operands)) {
                // The lists of operators are shared by all sorts, so some do not apply.
                if let Ok(term) = b.verbatim(|| b.apply(op.clone(), &operands)) {
                    verbatim.push(term);
                    rewritten.push(make(b, &(op, operands)));
                }
            }
        }
        Contract::function(b, &rewritten, &verbatim)
    });
    let applied = gadget
        .computation()
        .rewrites_used()
        .any(|used| used == name);
    applied
        .then(|| gadget.of_kind(Kind::Rewrite))
        .ok_or_else(unknown)
}

const BINARY: [Op; 13] = [
    Op::And,
    Op::Or,
    Op::Xor,
    Op::Eq,
    Op::BvAnd,
    Op::BvOr,
    Op::BvXor,
    Op::BvAdd,
    Op::BvSub,
    Op::BvMul,
    Op::BvUlt,
    Op::FieldAdd,
    Op::FieldMul,
];

struct Operands {
    condition: Term,
    x: Term,
    y: Term,
    /// Zero, all ones (or minus one), one, and two irregular values.
    constants: Vec<Term>,
}

impl Operands {
    fn of_each_sort(b: &Builder) -> Vec<Self> {
        let condition = b.private("condition", Sort::Bool, 1)[0];
        let sorts = [Sort::Bool, Sort::Field]
            .into_iter()
            .chain((1..=Sort::MAX_WIDTH).map(Sort::BitVector));
        let operands = |(index, sort): (usize, Sort)| {
            let constant = |value: u64| match sort {
                Sort::Bool => b.bool(value & 1 == 1),
                Sort::BitVector(width) => b.bv(width, value & mask(width)),
                _ => b.field(zkmbc_r1cs::scalar::from_i128((value as i64).into())),
            };
            let constants = [0, u64::MAX, 1, 0x9e37_79b9_7f4a_7c15, 0x6a09_e667_f3bc_c90a]
                .map(constant)
                .to_vec();
            let variables = b.private(&format!("operands{index}"), sort.clone(), 2);
            Self {
                condition,
                x: variables[0],
                y: variables[1],
                constants,
            }
        };
        sorts.enumerate().map(operands).collect()
    }
}

fn make(b: &Builder, (op, operands): &Application) -> Term {
    b.apply(op.clone(), operands)
        .expect("an application that is well sorted")
}

fn with_zeros_and_ones(_: &Builder, o: &Operands) -> Vec<Application> {
    let lists = o.constants[..3]
        .iter()
        .flat_map(|&c| [vec![o.x, c], vec![c, o.x], vec![o.y, c, o.x]]);
    lists
        .flat_map(|list| BINARY.map(|op| (op, list.clone())))
        .collect()
}

/// Every extract of a word of up to 8 bits, and of a longer one those near its ends and middle.
fn extracts(b: &Builder, word: Term) -> Vec<Application> {
    let width = b.sort(word).width().unwrap_or(0);
    let places: Vec<_> = (0..width)
        .filter(|&i| width <= 8 || [1, width / 2, width - 1].contains(&i))
        .collect();
    let from = |&low: &u32| {
        places
            .iter()
            .filter(move |&&high| high >= low)
            .map(move |&high| (Op::Extract { high, low }, vec![word]))
    };
    places.iter().flat_map(from).collect()
}

/// Folding runs the evaluator, so this compares the evaluator with the solver on sample values.
fn constants(b: &Builder, o: &Operands) -> Vec<Application> {
    let mut all = Vec::new();
    if b.sort(o.x)
        .width()
        .is_some_and(|width| ![1, 3, 8, 16, 32, 33, 64].contains(&width))
    {
        return all;
    }
    let table = Op::Table(Table {
        width: 8,
        values: [3, 1, 4, 15, 9, 2, 6, 5].into(),
    });
    for &x in &o.constants {
        let unary = [
            Op::Not,
            Op::BvNot,
            Op::Bit(0),
            Op::Bit(7),
            Op::BoolToBv,
            Op::BvToField,
            Op::FieldToBv(9),
            Op::FieldNeg,
            Op::FitsInBits(63),
            table.clone(),
        ];
        all.extend(unary.map(|op| (op, vec![x])));
        all.extend(extracts(b, x));
        for &y in &o.constants {
            all.extend(
                BINARY
                    .into_iter()
                    .chain([Op::Concat])
                    .map(|op| (op, vec![x, y])),
            );
            all.extend([false, true].map(|holds| (Op::Ite, vec![b.bool(holds), x, y])));
        }
    }
    all
}

/// What the builder expands without a named rewrite.
pub(crate) fn expansions() -> Vec<Gadget> {
    let gadget = |name: &str, build: fn(&Builder) -> Contract| {
        Gadget::new(format!("rewrite/{name}"), "inputs", build)
            .of_kind(Kind::Rewrite)
            .shared()
    };
    vec![
        gadget("operand order", operand_order),
        gadget("rotations and shifts", rotations),
        gadget("tuples and arrays", aggregates),
    ]
}

fn operand_order(b: &Builder) -> Contract {
    let (mut sorted, mut verbatim) = (Vec::new(), Vec::new());
    for o in Operands::of_each_sort(b) {
        for op in BINARY.into_iter().chain([Op::Concat]) {
            if let Ok(term) = b.verbatim(|| b.apply(op.clone(), &[o.y, o.x])) {
                verbatim.push(term);
                sorted.push(make(b, &(op, vec![o.y, o.x])));
            }
        }
    }
    Contract::function(b, &sorted, &verbatim)
}

fn rotations(b: &Builder) -> Contract {
    let (mut actual, mut expected) = (Vec::new(), Vec::new());
    for width in [8, 16, 32] {
        let x = b.private(&format!("x{width}"), Sort::BitVector(width), 1)[0];
        let bit = |index: Option<u32>| {
            index
                .filter(|&i| i < width)
                .map_or(b.bool(false), |i| b.bit(x, i))
        };
        for (by, i) in (0..=width).flat_map(|by| (0..width).map(move |i| (by, i))) {
            actual.extend(
                [b.rotr(x, by), b.rotl(x, by), b.shr(x, by), b.shl(x, by)]
                    .map(|word| b.bit(word, i)),
            );
            expected.extend(
                [
                    Some((i + by) % width),
                    Some((i + width - by) % width),
                    Some(i + by),
                    i.checked_sub(by),
                ]
                .map(bit),
            );
        }
    }
    Contract::function(b, &actual, &expected)
}

/// Arrays of five pairs and of five constants, under every 3-bit index.
fn aggregates(b: &Builder) -> Contract {
    let (bytes, elements) = (
        b.private("bytes", Sort::BYTE, 6),
        b.private("elements", Sort::BitVector(32), 6),
    );
    let (indices, condition) = (
        b.private("indices", Sort::BitVector(3), 2),
        b.private("condition", Sort::Bool, 1)[0],
    );
    let (read, written) = (indices[0], indices[1]);
    let pairs: Vec<_> = (0..6).map(|i| b.tuple(&[bytes[i], elements[i]])).collect();
    let array = b.array(3, &pairs[..5]);
    let stored = b.ite(condition, b.store(array, written, pairs[5]), array);
    let constants = [3, 1, 4, 15, 9].map(|value| b.byte(value));
    let mut actual = b.elements(b.select(stored, read)).unwrap_or_default();
    actual.extend([
        b.select(b.array(3, &constants), read),
        b.eq(pairs[0], pairs[1]),
    ]);

    let at = |items: &[Term], zero| {
        (0..5).fold(zero, |other, i| {
            b.ite(b.eq(read, b.bv(3, i as u64)), items[i], other)
        })
    };
    let replaced = b.all(&[condition, b.eq(read, written), b.ult(read, b.bv(3, 5))]);
    let expected = [
        b.ite(replaced, bytes[5], at(&bytes, b.byte(0))),
        b.ite(replaced, elements[5], at(&elements, b.bv(32, 0))),
        at(&constants, b.byte(0)),
        b.and(b.eq(bytes[0], bytes[1]), b.eq(elements[0], elements[1])),
    ];
    Contract::function(b, &actual, &expected)
}
