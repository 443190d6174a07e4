//! The whole reader, on short documents of a regular shape.

use std::cmp::Ordering;

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_parsers::body::{Decimal, Query, Question, Test};
use zkmbc_parsers::stream;
use zkmbc_protocols::body::BodyReader;
use zkmbc_protocols::stream::Decision;

use super::query;
use crate::contract::Contract;
use crate::parsers::grammar::{Grammar, class, exactly, one_of};
use crate::parsers::text::Text;

/// A body of so many bytes with a zero byte after it, so that a grammar can end there; whether a
/// short piece has come before it; and the first decision.
fn read(b: &Builder, query: Query, length: usize) -> (Text<'_>, Term, Decision) {
    let (mut text, reader) = (Text::any(b, length), BodyReader::new(query));
    let mut state = vec![b.bool(false); reader.state_len()];
    state[0] = b.private("has ended", Sort::Bool, 1)[0];
    let after = reader.read(b, &state, &text.bytes, &vec![b.bool(true); length]);
    text.bytes.push(b.byte(0));
    text.length = text.number(length + 1);
    (text, state[0], reader.finish(b, &after).decisions[0])
}

fn listed(item: impl Fn() -> Grammar) -> Grammar {
    (item() + exactly(",")).repeated()
}

fn end() -> Grammar {
    exactly(" ").repeated() + exactly("\0")
}

fn has_no_zero(text: &Text) -> Term {
    let b = text.b;
    b.all(&Vec::from_iter(
        (1..text.room()).map(|at| b.not(text.is(at - 1, 0))),
    ))
}

/// The path `a`, whose value may start with `x`.
pub(super) fn member(b: &Builder) -> Contract {
    let test = Test::Text(stream::Test::StartsWith(b"x".into()));
    let (text, has_ended, decision) = read(b, query("json", "a", [test]), 20);
    let character = || {
        class(|it| (b' '..=b'~').contains(&it) && !b"\"\\".contains(&it))
            | (exactly("\\") + one_of("\"\\/n"))
            | (exactly("\\u0") + one_of("01") + one_of("67") + one_of("18aB"))
            | exactly("\\ud800")
    };
    let string = || exactly("\"") + character().repeated() + exactly("\"");
    let value =
        || string() | exactly("1") | exactly("[]") | (exactly("{") + string() + exactly(":1}"));
    let pair = || string() + exactly(":") + value();
    let open = || exactly("{") + listed(pair);
    let key = || exactly("\"a\":") | exactly("\"\\u0061\":");
    let has = |rest: Grammar| text.starts_with(open() + key() + rest);
    let is_whole = text.starts_with(open() + pair() + exactly("}") + end());
    let holds = has(exactly("\"x") | exactly("\"\\u0078"));
    let accepts = [
        b.not(has_ended),
        is_whole,
        has(one_of("\"1")),
        b.not(has(value() + exactly(",") + listed(pair) + key())),
        b.not(has(exactly("\"")
            + character().repeated()
            + exactly("\\ud"))),
    ];
    Contract {
        given: vec![
            has_no_zero(&text),
            b.or(is_whole, text.starts_with(open() + pair() + end())),
        ],
        accepts: b.all(&accepts),
        agrees: b.and(
            b.eq(decision.is_true, holds),
            b.xor(decision.is_false, holds),
        ),
    }
}

/// Some element of the outermost array is over 5.
pub(super) fn elements(b: &Builder) -> Contract {
    let mut query = query(
        "decimal",
        "[*]",
        [Test::Number(Ordering::Greater, Decimal::unscaled(5, 0))],
    );
    let question = query.questions.remove(0).into();
    query.questions.push(Question::Any { field: 0, question });
    let (text, has_ended, decision) = read(b, query, 12);
    let small = || one_of("012345") | (exactly("-") + one_of("123456789"));
    let large = || one_of("6789") | (one_of("123456789") + one_of("0123456789"));
    let any = || small() | large() | exactly("null");
    let array = |item: &dyn Fn() -> Grammar| {
        text.starts_with(exactly("[") + (listed(item) + item()).optional() + exactly("]") + end())
    };
    let other = text.starts_with((exactly("{\"a\":7}") | any()) + end());
    let has_large = text.starts_with(exactly("[") + listed(any) + large() + one_of(",]"));
    Contract {
        given: vec![
            b.not(has_ended),
            has_no_zero(&text),
            b.or(array(&any), other),
        ],
        accepts: array(&any),
        agrees: b.and(
            b.eq(decision.is_true, has_large),
            b.eq(decision.is_false, array(&small)),
        ),
    }
}
