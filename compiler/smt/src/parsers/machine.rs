//! Searches that run as machines: against languages written by hand, and from any memory.
//!
//! A machine's gates rely on its memory being one that some text leads to. Those memories are
//! listed by running it, and Z3 shows that no step leaves the list. So the rest holds at any length.

use std::collections::BTreeSet;

use zkmbc_gadgets::search;
use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_patterns::Pattern;
use zkmbc_statement::Coverage;

use super::Record;
use super::grammar::{Grammar, any_case, anything, class, exactly, one_of};
use super::text::Text;
use crate::contract::{Contract, Gadget};

const ROOM: usize = 16;
/// Its first letter is a hexadecimal digit, so a match can start inside an escape.
const KEYWORD: &str = "(*decoded)a x";

type Meaning = fn(&Text) -> Term;

const LANGUAGES: [(&str, &str, Meaning); 3] = [
    ("escapes", KEYWORD, has_keyword),
    ("look-around", r"(?<!\d)1\d(?![.\d])", |text| {
        let is_digit = |at| text.within(at, b'0', b'9');
        text.for_some(|at| {
            let around = [
                is_digit(at.wrapping_sub(1)),
                is_digit(at + 2),
                text.is(at + 2, b'.'),
            ];
            let is_alone = text.b.not(text.b.any(&around));
            text.b.all(&[text.is(at, b'1'), is_digit(at + 1), is_alone])
        })
    }),
    // The three runs need the first attempt, the last, and all of them.
    (
        "counters",
        r"(*raw)x[a-z]{9}|=[=0-9]{0,9};|0[0-9]{9}-",
        |text| {
            let nine = |class| (0..8).fold(one_of(class), |all, _| all + one_of(class));
            let first = exactly("x") + nine("abcdefghijklmnopqrstuvwxyz");
            let last = exactly("=") + one_of("=0123456789").at_most(9) + exactly(";");
            let all = exactly("0") + nine("0123456789") + exactly("-");
            text.starts_with(anything() + (first | last | all))
        },
    ),
];

pub(super) fn gadgets() -> Vec<Gadget> {
    let gadget = |name: String, build: Box<dyn Fn(&Builder) -> Contract + Send + Sync>| {
        Gadget::parser(format!("search/machine/{name}"), "machine", build).in_each_form()
    };
    let languages = LANGUAGES.map(|(name, source, meaning)| {
        let name = format!("{name}/{ROOM}-bytes");
        gadget(name, Box::new(move |b| agrees(b, source, meaning)))
    });
    let from_any_memory = [
        (
            "one step from any memory",
            step as fn(&Builder, &str) -> Contract,
        ),
        ("no miss from any memory", misses_nothing),
    ]
    .map(|(name, build)| gadget(name.to_owned(), Box::new(move |b| build(b, KEYWORD))));
    languages
        .into_iter()
        .chain(from_any_memory)
        .flatten()
        .collect()
}

fn pattern(source: &str) -> Pattern {
    Pattern::new(source).expect("a valid pattern")
}

fn escaped(character: char) -> Grammar {
    let digits = format!("{:02x}", u32::from(character));
    (exactly("%") | exactly("\\u00")) + any_case(&digits)
}

fn after_first_letter() -> Grammar {
    (one_of(" +") | escaped(' ')) + (exactly("x") | escaped('x'))
}

/// A backslash opens an escape unless it is itself escaped.
fn has_keyword(text: &Text) -> Term {
    let paired =
        ((exactly("\\").optional() + class(|it| it != b'\\')) | exactly("\\\\")).repeated();
    let first = (anything() + (exactly("a") | exactly("%61"))) | (paired + escaped('a'));
    text.starts_with(first + after_first_letter())
}

fn agrees(b: &Builder, source: &str, meaning: Meaning) -> Contract {
    let record = Record::new(b, ROOM, Coverage::EveryRecord);
    let matches = search::matches(b, &pattern(source), &record.text.bytes, record.text.length);
    record.contract(&[], &[b.eq(matches, meaning(&record.text))])
}

/// Those that printable texts lead to.
fn memories(pattern: &Pattern) -> BTreeSet<Vec<bool>> {
    let (mut known, mut stack) = (BTreeSet::new(), vec![pattern.start()]);
    while let Some(progress) = stack.pop() {
        if known.insert(progress.active.clone()) {
            stack.extend((b' '..=b'~').map(|it| pattern.read(progress.clone(), &[it])));
        }
    }
    known
}

/// Any bits, and the condition that they are one of the pattern's memories.
fn any_memory(
    b: &Builder,
    name: &str,
    pattern: &Pattern,
    all: &BTreeSet<Vec<bool>>,
) -> (Vec<Term>, Term) {
    let memory = b.private(name, Sort::Bool, search::memory_len(pattern));
    let (head, flags) = memory.split_at(memory.len() - pattern.flags());
    let is = |bits: &Vec<bool>| {
        let bit = |(&flag, &value)| if value { flag } else { b.not(flag) };
        b.all(&Vec::from_iter(flags.iter().zip(bits).map(bit)))
    };
    let is_known = b.and(
        b.not(b.any(head)),
        b.any(&Vec::from_iter(all.iter().map(is))),
    );
    (memory, is_known)
}

/// A step leads to a memory of the list, keeps what is found, and on padding changes nothing.
fn step(b: &Builder, source: &str) -> Contract {
    step_within(b, &pattern(source), &memories(&pattern(source)))
}

fn step_within(b: &Builder, pattern: &Pattern, all: &BTreeSet<Vec<bool>>) -> Contract {
    let record = Record::new(b, 1, Coverage::EveryRecord);
    let [(before, was_known), (after, is_known)] =
        ["before", "after"].map(|name| any_memory(b, name, pattern, all));
    let earlier = search::resume(b, pattern, &before, &[], record.text.number(0));
    let outcome = search::resume(b, pattern, &before, &record.text.bytes, record.text.length);
    let leaves = |memory: &[Term]| {
        let pairs = search::pack(b, memory).into_iter().zip(&outcome.memory);
        b.all(&Vec::from_iter(pairs.map(|(x, &y)| b.eq(x, y))))
    };
    let promises = [
        is_known,
        b.implies(record.text.has_length(0), leaves(&before)),
        b.implies(earlier.found, outcome.found),
        b.implies(outcome.found, outcome.matches),
    ];
    let mut contract = record.contract(&[], &promises);
    contract.given.extend([was_known, leaves(&after)]);
    contract
}

/// Whatever came before, the keyword is found in each spelling that no earlier backslash can change.
fn misses_nothing(b: &Builder, source: &str) -> Contract {
    let (pattern, record) = (pattern(source), Record::new(b, ROOM, Coverage::EveryRecord));
    let (memory, is_known) = any_memory(b, "before", &pattern, &memories(&pattern));
    let outcome = search::resume(b, &pattern, &memory, &record.text.bytes, record.text.length);
    let first = exactly("a") | exactly("%61") | (class(|it| it != b'\\') + escaped('a'));
    let is_there = record.text.starts_with(first + after_first_letter());
    let mut contract = record.contract(&[], &[b.implies(is_there, outcome.found)]);
    contract.given.push(is_known);
    contract
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::assert_verdicts;
    use crate::{Suite, Verdict};

    #[test]
    fn each_obligation_holds() {
        let Some((solver, _folder)) = crate::tests::solver() else {
            return;
        };
        let suite = Suite(gadgets().into_iter().map(Into::into).collect());
        let findings = suite.prove(&solver, &|_, _| {}).unwrap();
        assert_eq!(findings.len(), suite.0.len());
        assert!(
            findings.iter().all(|it| it.result == Verdict::Proved),
            "{findings:#?}"
        );
    }

    /// A search asserts nothing, so it has no guard to drop. Each of these changes what it does.
    #[test]
    fn each_mutant_is_refuted() {
        let mutants: [fn(&Builder) -> Contract; 6] = [
            |b| agrees(b, "(*raw)a x", has_keyword),
            |b| agrees(b, r"(?<!\d)1\d(?!\d)", LANGUAGES[1].2),
            |b| {
                agrees(
                    b,
                    r"(*raw)x[a-z]{9}|=[=0-9]{0,10};|0[0-9]{9}-",
                    LANGUAGES[2].2,
                )
            },
            |b| misses_nothing(b, r"(*decoded)\ba x"),
            |b| {
                step_within(
                    b,
                    &pattern(KEYWORD),
                    &[pattern(KEYWORD).start().active].into(),
                )
            },
            |b| misses_nothing(b, r"(*decoded)a\+x"),
        ];
        for mutant in mutants {
            assert_verdicts(mutant, &[Verdict::Refuted]);
        }
    }
}
