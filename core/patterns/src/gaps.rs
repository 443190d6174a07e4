//! Takes the upper bound off a wide gap in a scanner's rule, such as `.{0,200}`.
//!
//! A gap that can hold an escape has a length for each reading, so no counter can stand for it.
//! With its bound, it would cost about ten ANDs for each byte of its width.

use regex_syntax::hir::{Capture, Class, Hir, HirKind, Repetition};

const WIDE: u32 = 64;

pub(crate) fn unbounded(hir: &Hir) -> Hir {
    with_repetitions(hir, &|it| Repetition {
        max: (it.max).filter(|max| max - it.min < WIDE || !takes_escapes(&it.sub)),
        ..it
    })
}

/// Its text. A repetition inside another gets a group, or `(?:a+)?` would come out as `a+?`.
pub(crate) fn printed(hir: &Hir) -> String {
    let grouped = |it: Repetition| match it.sub.kind() {
        HirKind::Repetition(_) => it.with(Hir::capture(Capture {
            index: 1,
            name: None,
            sub: it.sub.clone(),
        })),
        _ => it,
    };
    with_repetitions(hir, &grouped).to_string()
}

fn with_repetitions(hir: &Hir, change: &dyn Fn(Repetition) -> Repetition) -> Hir {
    let all = |parts: &[Hir]| {
        parts
            .iter()
            .map(|it| with_repetitions(it, change))
            .collect()
    };
    match hir.kind() {
        HirKind::Repetition(it) => {
            Hir::repetition(change(it.with(with_repetitions(&it.sub, change))))
        }
        HirKind::Capture(it) => Hir::capture(Capture {
            sub: with_repetitions(&it.sub, change).into(),
            ..it.clone()
        }),
        HirKind::Concat(parts) => Hir::concat(all(parts)),
        HirKind::Alternation(parts) => Hir::alternation(all(parts)),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Class(_) | HirKind::Look(_) => hir.clone(),
    }
}

fn takes_escapes(hir: &Hir) -> bool {
    let HirKind::Class(Class::Bytes(class)) = hir.kind() else {
        return false;
    };
    let has = |byte| {
        class
            .iter()
            .any(|it| (it.start()..=it.end()).contains(&byte))
    };
    has(b'%') || has(b'\\')
}
