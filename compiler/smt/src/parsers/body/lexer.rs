//! RFC 8259 and RFC 3629 as a table of states, and the bits that stand for each.

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_protocols::body::parts;

use crate::contract::Contract;

const BITS: usize = 32;
const LITERALS: [&str; 9] = ["rue", "ue", "e", "alse", "lse", "se", "ull", "ll", "l"];
/// The bytes that a character still lacks, and the range of the next.
const TAILS: [(usize, u8, u8); 7] = [
    (1, 0x80, 0xbf),
    (2, 0x80, 0xbf),
    (3, 0x80, 0xbf),
    (2, 0xa0, 0xbf),
    (2, 0x80, 0x9f),
    (3, 0x90, 0xbf),
    (3, 0x80, 0x8f),
];

/// The place within a token.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Between,
    Text,
    Escape,
    /// So many digits are read.
    Hex(usize),
    /// In [`TAILS`].
    Tail(usize),
    Literal(&'static str),
    Minus,
    Zero,
    Whole,
    Dot,
    Fraction,
    E,
    Sign,
    Exponent,
}

/// What the next token may be.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Value,
    FirstValue,
    Key,
    FirstKey,
    Colon,
    Separator,
}

type State = (Place, Wanted);

fn states() -> Vec<State> {
    use {Place::*, Wanted::*};
    let mut all =
        Vec::from([Value, FirstValue, Key, FirstKey, Colon, Separator].map(|it| (Between, it)));
    let in_string = [Text, Escape]
        .into_iter()
        .chain((0..4).map(Hex))
        .chain((0..TAILS.len()).map(Tail));
    all.extend(in_string.flat_map(|it| [(it, Colon), (it, Separator)]));
    let in_number = [Minus, Zero, Whole, Dot, Fraction, E, Sign, Exponent];
    all.extend(
        in_number
            .into_iter()
            .chain(LITERALS.map(Literal))
            .map(|it| (it, Separator)),
    );
    all
}

/// The next place, if the byte is part of the same token.
fn within(place: Place, byte: u8) -> Option<Place> {
    use Place::*;
    Some(match (place, byte) {
        (Text, b'"') => Between,
        (Text, b'\\') => Escape,
        (Text, 0x20..=0x7f) => Text,
        (Text, 0xc2..=0xdf) => Tail(0),
        (Text, 0xe1..=0xec | 0xee | 0xef) => Tail(1),
        (Text, 0xf1..=0xf3) => Tail(2),
        (Text, 0xe0) => Tail(3),
        (Text, 0xed) => Tail(4),
        (Text, 0xf0) => Tail(5),
        (Text, 0xf4) => Tail(6),
        (Tail(it), _) if (TAILS[it].1..=TAILS[it].2).contains(&byte) => {
            TAILS[it].0.checked_sub(2).map_or(Text, Tail)
        }
        (Escape, b'u') => Hex(0),
        (Escape, _) if b"\"\\/bfnrt".contains(&byte) => Text,
        (Hex(3), _) if byte.is_ascii_hexdigit() => Text,
        (Hex(read), _) if byte.is_ascii_hexdigit() => Hex(read + 1),
        (Literal(rest), _) if rest.as_bytes() == [byte] => Between,
        (Literal(rest), _) if rest.as_bytes()[0] == byte => Literal(&rest[1..]),
        (Minus, b'0') => Zero,
        (Minus | Whole, b'0'..=b'9') => Whole,
        (Zero | Whole, b'.') => Dot,
        (Dot | Fraction, b'0'..=b'9') => Fraction,
        (Zero | Whole | Fraction, b'e' | b'E') => E,
        (E, b'+' | b'-') => Sign,
        (E | Sign | Exponent, b'0'..=b'9') => Exponent,
        _ => return None,
    })
}

/// The next state, and the kinds of the byte as [`parts::lexer`] lists them. `None` refuses it.
fn next(
    (place, wanted): State,
    byte: u8,
    [in_object, is_outermost]: [bool; 2],
) -> Option<(State, [bool; 6])> {
    use {Place::*, Wanted::*};
    if let Some(next) = within(place, byte) {
        let is_text = (place, next) != (Text, Between);
        return Some(((next, wanted), [false, false, false, false, false, is_text]));
    }
    let goes_on = wanted == Separator && !is_outermost;
    let state = match (wanted, byte) {
        _ if !matches!(place, Between | Zero | Whole | Fraction | Exponent) => return None,
        (_, b' ' | b'\t' | b'\n' | b'\r') => (Between, wanted),
        (Key | FirstKey, b'"') => (Text, Colon),
        (Colon, b':') => (Between, Value),
        (Value | FirstValue, b'{') => (Between, FirstKey),
        (Value | FirstValue, b'[') => (Between, FirstValue),
        (Value | FirstValue, b'"') => (Text, Separator),
        (Value | FirstValue, b't') => (Literal("rue"), Separator),
        (Value | FirstValue, b'f') => (Literal("alse"), Separator),
        (Value | FirstValue, b'n') => (Literal("ull"), Separator),
        (Value | FirstValue, b'-') => (Minus, Separator),
        (Value | FirstValue, b'0'..=b'9') => (within(Minus, byte)?, Separator),
        (FirstKey, b'}') | (FirstValue, b']') => (Between, Separator),
        (_, b',') if goes_on => (Between, if in_object { Key } else { Value }),
        (_, b'}' | b']') if goes_on && in_object == (byte == b'}') => (Between, Separator),
        _ => return None,
    };
    let (opens, is_scalar) = (b"[{".contains(&byte), state.0 != Between);
    let is_text = is_scalar && state.0 != Text;
    Some((
        state,
        [
            opens,
            b"]}".contains(&byte),
            byte == b',',
            byte == b':',
            opens || is_scalar,
            is_text,
        ],
    ))
}

/// What [`view`] gives in this state.
fn bits((place, wanted): State) -> Vec<bool> {
    use {Place::*, Wanted::*};
    let mut bits = vec![
        matches!(place, Text | Escape | Hex(_) | Tail(_)),
        place == Escape,
    ];
    bits.extend((0..4).map(|it| place == Hex(it)));
    bits.extend((1..=3).map(|lacks| matches!(place, Tail(it) if TAILS[it].0 >= lacks)));
    bits.extend((3..TAILS.len()).map(|it| place == Tail(it)));
    bits.extend(LITERALS.map(|it| place == Literal(it)));
    bits.extend([
        matches!(place, Zero | Whole | Fraction | Exponent),
        matches!(place, Minus | Dot | Sign),
        place == E,
        place == Zero,
        matches!(place, Dot | Fraction),
        matches!(place, E | Sign | Exponent),
        matches!(wanted, Colon | Separator),
        matches!(wanted, FirstValue | FirstKey),
        matches!(wanted, Key | FirstKey | Colon),
    ]);
    bits
}

/// The lexer's bits, with the four first bytes that narrow a character in place of the last byte's bits.
fn view(b: &Builder, state: &[Term]) -> Vec<Term> {
    let [of_four, of_three, middle, low_0, low_4, low_5] = std::array::from_fn(|it| state[8 + it]);
    let narrow = [
        b.all(&[of_three, b.not(middle), low_0]),
        b.all(&[of_three, middle, low_5]),
        b.and(of_four, low_0),
        b.and(of_four, low_4),
    ];
    [&state[..9], &narrow, &state[14..]].concat()
}

/// From any state of the table, it takes just the table's bytes, and goes to the table's next state.
pub(super) fn step(b: &Builder) -> Contract {
    let (before, byte) = (
        b.private("state", Sort::Bool, BITS),
        b.private("byte", Sort::BitVector(8), 1)[0],
    );
    let context = b.private("context", Sort::Bool, 2);
    let (after, kinds) = parts::lexer(b, &before, byte, [context[0], context[1]]);
    let are = |terms: &[Term], values: &[bool]| {
        let same = terms
            .iter()
            .zip(values)
            .map(|(&it, &value)| b.eq(it, b.bool(value)));
        b.all(&Vec::from_iter(same))
    };
    let (mut cases, mut ways, mut agrees) = (Vec::new(), Vec::new(), Vec::new());
    let contexts = [[false, false], [false, true], [true, false], [true, true]];
    for (state, known) in states()
        .into_iter()
        .flat_map(|it| contexts.map(|known| (it, known)))
    {
        let fits = match state.1 {
            Wanted::FirstKey => known == [true, false],
            Wanted::FirstValue => known == [false, false],
            _ => true,
        };
        if !fits {
            continue;
        }
        let is_case = b.and(are(&view(b, &before), &bits(state)), are(&context, &known));
        cases.push(is_case);
        let outcomes = Vec::from_iter((0..=u8::MAX).map(|it| (it, next(state, it, known))));
        for run in outcomes.chunk_by(|one, other| one.1 == other.1) {
            let ((first, Some((to, own))), (last, _)) = (run[0], run[run.len() - 1]) else {
                continue;
            };
            let way = b.all(&[
                is_case,
                b.ule(b.byte(first), byte),
                b.ule(byte, b.byte(last)),
            ]);
            let follows_value =
                matches!(state.1, Wanted::Colon | Wanted::Separator) && !bits(state)[0];
            let is_right = b.and(
                are(&view(b, &after), &bits(to)),
                are(&kinds, &[&own[..], &[follows_value]].concat()),
            );
            ways.push(way);
            agrees.push(b.implies(way, is_right));
        }
    }
    Contract {
        given: vec![b.any(&cases)],
        accepts: b.any(&ways),
        agrees: b.all(&agrees),
    }
}
