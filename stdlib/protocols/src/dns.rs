//! The twin of [`zkmbc_parsers::dns`].

use zkmbc_gadgets::bytes;
use zkmbc_ir::Term;
use zkmbc_parsers::dns::{HEADER_LENGTH, MAX_NAME, OPT_LENGTH, OPT_START, Part, SERVICE_MARK};
use zkmbc_parsers::guard;
use zkmbc_sets::{CanonicalName, INNER_DOT};
use zkmbc_statement::Edition;

use crate::ValueTerms;
use crate::scan::{Flags, INDEX, Position, Scan};

/// QTYPE and QCLASS.
const QUESTION_TAIL: usize = 4;
/// No byte past this is read: EDNS options are only counted.
pub const BYTES_READ: usize = HEADER_LENGTH + MAX_NAME + QUESTION_TAIL + OPT_LENGTH;
/// Wide enough that adding lengths from the message cannot wrap.
const WIDE: u32 = 20;
const MAX_LABEL: Position = 63;

pub struct Question {
    pub name: ValueTerms,
    pub qtype: ValueTerms,
}

impl Question {
    pub fn part(self, part: Part) -> ValueTerms {
        match part {
            Part::Name => self.name,
            Part::Type => self.qtype,
        }
    }
}

/// The twin of the native parser. `message` holds all of the `length` bytes of the
/// message, or the first [`BYTES_READ`]; what it holds after them does not matter.
pub fn question(message: Scan, length: Term, edition: Edition) -> Question {
    let b = message.b;
    b.stage("dns", || {
        let has_opt = header(message);
        let rest = message.part(HEADER_LENGTH..BYTES_READ);
        let room = rest.len().saturating_sub(QUESTION_TAIL).min(MAX_NAME);
        let (key, root) = name(rest.part(0..room), edition);

        let opt = 1 + QUESTION_TAIL as Position;
        let tail = root.pick(b.bv(56, 0), |at| {
            let options_length = rest.word(at + opt + OPT_LENGTH as Position - 2, 2);
            b.concat(&[rest.word(at + 1, 2), rest.word(at + opt, 3), options_length])
        });
        let opt_start = b.concat(&OPT_START.map(|byte| b.byte(byte)));
        let is_opt = b.eq(b.extract(tail, 39, 16), opt_start);
        message.assert(guard::EXTRA_SECTIONS, b.implies(has_opt, is_opt));

        let wide = |value: usize| b.bv(WIDE, value as u64);
        let opt_length = b.add(wide(OPT_LENGTH), b.zext(b.extract(tail, 15, 0), WIDE));
        let end = b.sum(&[
            wide(HEADER_LENGTH + 1 + QUESTION_TAIL),
            b.zext(root.position(), WIDE),
            b.ite(has_opt, opt_length, wide(0)),
        ]);
        message.assert(guard::MESSAGE_END, b.eq(end, b.zext(length, WIDE)));
        Question {
            name: ValueTerms::Name { key },
            qtype: ValueTerms::Number(b.extract(tail, 55, 40)),
        }
    })
}

/// Tells whether an additional record follows the question.
fn header(message: Scan) -> Term {
    let b = message.b;
    message.assert(guard::NOT_A_QUERY, b.all(&message.bits(2, 0xf8, 0)));
    message.assert(guard::QUESTION_COUNT, message.is(4, "\0\x01"));
    let no_records = [message.text(6, "\0\0\0\0\0"), message.bits(11, 0xfe, 0)];
    message.assert(guard::EXTRA_SECTIONS, b.all(&no_records.concat()));
    b.bit(message.byte(11), 0)
}

/// The key of the name at the start of `wire`, and a flag at its final zero.
fn name(wire: Scan, edition: Edition) -> (Vec<Term>, Flags) {
    let b = wire.b;
    let (mut lengths, mut roots, mut dots) = (Vec::new(), Vec::new(), Vec::new());
    // After the final zero, `next` stays behind for good.
    let mut next = wire.index(0);
    for at in wire.positions() {
        let is_length = b.eq(next, wire.index(at as usize));
        let is_root = b.all(&[vec![is_length], wire.bits(at, 0x3f, 0)].concat());
        let is_dot = b.and(is_length, b.not(is_root));
        let label_length = b.zext(b.extract(wire.byte(at), 5, 0), INDEX);
        next = b.ite(
            is_dot,
            b.add(label_length, wire.index(at as usize + 1)),
            next,
        );
        lengths.push(is_length);
        roots.push(is_root);
        dots.push(is_dot);
    }
    let [lengths, root, dots] = [lengths, roots, dots].map(|flags| Flags::new(b, flags));
    let in_name = wire.run(true, |at, before| b.and(before, root.off(at)));
    let in_label = in_name.and(|at| vec![dots.off(at)]);

    wire.require(guard::LABEL_LENGTH, &lengths, |at| wire.bits(at, 0xc0, 0));
    wire.assert(guard::NAME_END, root.any());
    match edition {
        Edition::One => {
            let allowed = |byte: u8| byte.is_ascii_graphic() && byte != b'.';
            wire.class(guard::LABEL_BYTE, &in_label, |_| true, allowed);
        }
        Edition::Two => restrict_labels(wire, &in_label),
    }
    let in_key = |at| match edition {
        Edition::One => lower_case(wire, at),
        Edition::Two => key_byte(wire, at),
    };

    // With dots for its lengths, the wire form is the key backwards.
    let dotted = |at| {
        let separator = b.ite(dots.at(at), b.byte(b'.'), b.byte(0));
        b.ite(in_label.at(at), in_key(at), separator)
    };
    let backwards: Vec<_> = wire.positions().rev().skip(1).map(dotted).collect();
    let padding = Flags::new(b, wire.positions().rev().map(|at| root.at(at)).collect());
    (
        bytes::shift_left(b, &backwards, padding.position(), backwards.len()),
        root,
    )
}

/// No label holds a control character, and only the name of a service's instance holds a dot.
fn restrict_labels(wire: Scan, in_label: &Flags) {
    let b = wire.b;
    wire.class(
        guard::LABEL_CONTROL,
        in_label,
        |_| true,
        CanonicalName::may_be_queried,
    );

    let after_each_length = Vec::from_iter((0..=MAX_LABEL).map(|it| wire.word(it + 1, 2)));
    let second = b.select(
        b.array(6, &after_each_length),
        b.extract(wire.byte(0), 5, 0),
    );
    let is_service = b.and(
        b.not(b.eq(b.extract(second, 15, 8), b.byte(0))),
        b.eq(b.extract(second, 7, 0), b.byte(SERVICE_MARK)),
    );
    let in_instance = wire.run(true, |at, before| match at {
        0 => is_service,
        1..=MAX_LABEL => b.and(before, in_label.at(at)),
        _ => b.bool(false),
    });
    wire.forbid(guard::LABEL_DOT, in_label, |at| {
        [vec![in_instance.off(at)], wire.text(at, ".")].concat()
    });
}

/// What a byte of a label is in the key.
fn key_byte(wire: Scan, at: Position) -> Term {
    let (b, byte) = (wire.b, wire.byte(at));
    let is_letter = b.all(&[&wire.bits(at, 0xc0, 0x40), &in_alphabet(wire, at)[..]].concat());
    let case = b.from_bool(b.or(b.bit(byte, 5), is_letter));
    let lower = b.concat(&[b.extract(byte, 7, 6), case, b.extract(byte, 4, 0)]);
    match at {
        1..=MAX_LABEL => b.ite(wire.is(at, "."), b.byte(INNER_DOT), lower),
        _ => lower,
    }
}

/// The conditions under which a byte's low five bits are those of a letter: not 0, 0x1b, or 0x1c to 0x1f.
fn in_alphabet(text: Scan, at: Position) -> [Term; 3] {
    let others = [(0x1f, 0), (0x1b, 0x1b), (0x1c, 0x1c)];
    others.map(|(mask, value)| text.b.not(text.b.all(&text.bits(at, mask, value))))
}

/// The lower case of a byte below 128 (RFC 4343).
pub fn lower_case(text: Scan, at: Position) -> Term {
    let (b, letter) = (text.b, in_alphabet(text, at));
    let upper = b.all(&[&text.bits(at, 0x60, 0x40), &letter[..]].concat());
    let ascii = b.zext(b.extract(text.byte(at), 6, 0), 8);
    b.add(
        ascii,
        b.concat(&[b.bv(2, 0), b.from_bool(upper), b.bv(5, 0)]),
    )
}
