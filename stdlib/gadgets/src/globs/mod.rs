//! Hundreds of [`Glob`]s against one name, which is given as its key.
//!
//! A piece that ends the name has one place, and costs next to nothing. Any other is compared at
//! every place, unless it starts a label: then one window for each block of places will do.
//! Every term is a function of the name, so the prover can neither hide a match nor invent one.

mod layout;
mod windows;

use zkmbc_ir::{Builder, Term};
use zkmbc_patterns::{Glob, Start};

pub use self::layout::Layout;
use self::windows::Windows;

/// For each glob, whether it matches.
pub fn matches(b: &Builder, globs: &[&Glob], key: &[Term]) -> Vec<Term> {
    let heads = Vec::from_iter(globs.iter().filter_map(|it| free_head(it)));
    matches_under(b, Layout::cheapest(&heads, b.target()), globs, key)
}

/// Like [`matches`]. The layout changes only the cost.
pub fn matches_under(b: &Builder, layout: Layout, globs: &[&Glob], key: &[Term]) -> Vec<Term> {
    let windows = &mut Windows::new(b, key);
    let matches = |glob: &&Glob| match free_head(glob) {
        Some(head) => {
            let found = windows.anywhere(layout.level_of(&head), &head);
            let ends = glob.tail().map(|it| windows.at_end(it.as_bytes()));
            b.and(found, ends.unwrap_or(b.bool(true)))
        }
        None => in_order(b, windows, glob),
    };
    b.stage("globs", || globs.iter().map(matches).collect())
}

/// The pieces, the first with what must stand before it: a dot, and before that the padding.
fn literals(glob: &Glob) -> Vec<Vec<u8>> {
    let mut literals = Vec::from_iter(glob.pieces().iter().map(|it| it.clone().into_bytes()));
    let before: &[u8] = match glob.start() {
        Start::Anywhere => b"",
        Start::Label => b".",
        Start::Name => b"\0.",
    };
    if let Some(first) = literals.first_mut() {
        *first = [before, first].concat();
    }
    literals
}

/// The first literal, if it starts a label and its place does not matter: no piece follows it
/// but a tail, and it cannot reach into that.
fn free_head(glob: &Glob) -> Option<Vec<u8>> {
    let head = literals(glob).into_iter().next()?;
    let reaches_into = |tail: &[u8]| {
        let mut starts = (1..=tail.len()).map(|end| &tail[..end]);
        starts.any(|it| it.ends_with(&head) || head.ends_with(it))
    };
    let is_free = match (glob.pieces().len(), glob.tail()) {
        (1, None) => true,
        (2, Some(tail)) => !reaches_into(tail.as_bytes()),
        _ => false,
    };
    (is_free && glob.start() == Start::Label).then_some(head)
}

fn in_order(b: &Builder, windows: &mut Windows, glob: &Glob) -> Term {
    let (mut literals, length) = (literals(glob), windows.len());
    // For each place, whether the next piece may start there.
    let mut may_start = vec![b.bool(true); length + 1];
    if glob.start() == Start::Anywhere && literals.first().is_some_and(|it| it[0] == b'.') {
        // The dot before the first label is no part of the name.
        for (place, it) in may_start.iter_mut().enumerate().skip(1) {
            *it = b.not(windows.reads(0, place - 1, b"\0"));
        }
    }
    let tail = glob.tail().and_then(|_| literals.pop());
    for literal in &literals {
        let mut has_ended = vec![b.bool(false); length + 1];
        for (place, end) in (literal.len()..=length).enumerate() {
            let ends_here = b.and(may_start[place], windows.reads(0, place, literal));
            has_ended[end] = b.or(has_ended[end - 1], ends_here);
        }
        may_start = has_ended;
    }
    match tail {
        Some(tail) => b.and(
            may_start[length.saturating_sub(tail.len())],
            windows.at_end(&tail),
        ),
        None => may_start[length],
    }
}
