//! Searches against the `regex` crate and plain checksum code, on generated texts.

mod detectors;
mod expressions;
mod limits;
mod readings;

use rand::{Rng, SeedableRng};
use zkmbc_patterns::Pattern;

fn rng() -> impl Rng {
    rand_chacha::ChaCha8Rng::seed_from_u64(1)
}

/// Reads the text in two pieces. What is found after the first must match in the end.
fn matches_when_cut(pattern: &Pattern, text: &[u8], rng: &mut impl Rng) -> bool {
    let (first, second) = text.split_at(rng.gen_range(0..=text.len()));
    let progress = pattern.read(pattern.start(), first);
    let was_found = pattern.is_found(&progress);
    let matches = pattern.matches_at_end(&pattern.read(progress, second));
    assert!(
        matches || !was_found,
        "{pattern} in {}",
        text.escape_ascii()
    );
    matches
}
