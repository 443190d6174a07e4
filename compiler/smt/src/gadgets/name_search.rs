//! Searches of a name's key, against the same conditions on the name's text, for each length.

use zkmbc_gadgets::globs::{self, Layout};
use zkmbc_gadgets::search;
use zkmbc_ir::{Builder, Term};
use zkmbc_patterns::{Glob, Pattern, Start};

use super::compare::{AnyName, any_name};
use super::{every, is, literal, same};
use crate::contract::{Contract, Gadget};

const ROOM: usize = 14;

type Meaning = fn(&Builder, &[Term]) -> Term;

pub(super) fn gadgets() -> Vec<Gadget> {
    let named = |what: &str| format!("name-search/{what}/{ROOM}-bytes");
    let patterns: [(&str, &str, Meaning); 4] = [
        ("keywords", "bet|a.c", |b, name| {
            somewhere(b, name, |at| {
                let is_any = name.get(at + 1).map(|&it| b.not(is(b, it, b'\n'.into())));
                let gapped = [
                    reads(b, name, at, "a"),
                    is_any.unwrap_or(b.bool(false)),
                    reads(b, name, at + 2, "c"),
                ];
                b.or(reads(b, name, at, "bet"), b.all(&gapped))
            })
        }),
        ("anchors", r"(^|\.)ad$", |b, name| {
            let at = name.len().saturating_sub(2);
            b.and(reads(b, name, at, "ad"), starts_label(b, name, at))
        }),
        ("first dot", r"^$|\.a", |b, name| {
            b.or(
                b.bool(name.is_empty()),
                somewhere(b, name, |at| reads(b, name, at, ".a")),
            )
        }),
        ("look-around", r"(?<!\.)ab", |b, name| {
            somewhere(b, name, |at| {
                let after_dot = reads(b, name, at.wrapping_sub(1), ".");
                b.and(reads(b, name, at, "ab"), b.not(after_dot))
            })
        }),
    ];
    let patterns = patterns.map(|(name, source, meaning)| {
        Gadget::new(named(name), "name search", move |b| {
            let pattern = Pattern::new(source).expect("a valid pattern");
            agrees(
                b,
                |key| vec![search::in_name(b, &pattern, key)],
                |name| vec![meaning(b, name)],
            )
        })
    });
    let layouts = [("globs", 0), ("globs in windows", 0b1110)].map(|(name, levels)| {
        Gadget::new(named(name), "globs", move |b| {
            let (all, layout) = (
                samples(),
                Layout {
                    levels,
                    width: ROOM,
                },
            );
            agrees(
                b,
                |key| globs::matches_under(b, layout, &Vec::from_iter(&all), key),
                |name| Vec::from_iter(all.iter().map(|it| fits(b, it, name, 0, 0))),
            )
        })
    });
    (patterns.into_iter().chain(layouts))
        .flat_map(Gadget::in_each_form)
        .collect()
}

/// Each kind of start and end, heads for three levels, and heads that can reach into their tails.
fn samples() -> Vec<Glob> {
    let samples = [
        (Start::Label, "a.", false),
        (Start::Label, "ads", false),
        (Start::Label, "tracker", false),
        (Start::Label, "ads*.b", true),
        (Start::Label, "s*.s.b", true),
        (Start::Label, "a.*.b", true),
        (Start::Label, "a.b", true),
        (Start::Name, "a*b*c", false),
        (Start::Anywhere, ".a", false),
        (Start::Anywhere, ".b", true),
    ];
    (samples.map(|(start, text, ends)| Glob::new(start, text, ends).expect("a valid glob"))).into()
}

/// Whether the glob's pieces from number `piece` on stand in the name, from the place `from` on.
fn fits(b: &Builder, glob: &Glob, name: &[Term], piece: usize, from: usize) -> Term {
    let Some(text) = glob.pieces().get(piece) else {
        return b.bool(glob.tail().is_none() || from == name.len());
    };
    let stands_at = |at: usize| {
        let may_start = match (piece, glob.start()) {
            (0, Start::Label) => starts_label(b, name, at),
            (0, Start::Name) => b.bool(at == 0),
            _ => b.bool(true),
        };
        let rest = fits(b, glob, name, piece + 1, at + text.len());
        b.all(&[may_start, reads(b, name, at, text), rest])
    };
    b.any(&Vec::from_iter((from..name.len()).map(stands_at)))
}

fn reads(b: &Builder, name: &[Term], at: usize, text: &str) -> Term {
    let there = name.get(at..).and_then(|it| it.get(..text.len()));
    there.map_or(b.bool(false), |it| {
        same(b, it, &literal(b, text.as_bytes()))
    })
}

fn starts_label(b: &Builder, name: &[Term], at: usize) -> Term {
    b.or(b.bool(at == 0), reads(b, name, at.wrapping_sub(1), "."))
}

fn somewhere(b: &Builder, name: &[Term], holds: impl Fn(usize) -> Term) -> Term {
    b.any(&Vec::from_iter((0..name.len()).map(holds)))
}

fn agrees(
    b: &Builder,
    of_key: impl Fn(&[Term]) -> Vec<Term>,
    of_name: impl Fn(&[Term]) -> Vec<Term>,
) -> Contract {
    let AnyName { key, given, texts } = any_name(b, ROOM);
    let actual = of_key(&key);
    let case = |(has_length, text): (Term, Vec<Term>)| {
        b.implies(has_length, same(b, &actual, &of_name(&text)))
    };
    Contract {
        given,
        ..Contract::property(b, every(b, texts.into_iter().map(case)))
    }
}
