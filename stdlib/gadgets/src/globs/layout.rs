//! Which [windows](super::windows) to build. They cost more than they save for a few literals.

use std::collections::BTreeSet;

use zkmbc_ir::Target;

const TOP_LEVEL: u32 = 4;
const WIDTHS: [usize; 7] = [8, 12, 16, 20, 24, 32, 48];

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Bit `l` is set if literals are compared with the windows of level `l`, from 1 to 4.
    pub levels: u8,
    /// A longer literal is compared at every place.
    pub width: usize,
}

impl Layout {
    /// Each of `heads` starts with a dot.
    pub(super) fn cheapest(heads: &[Vec<u8>], target: Target) -> Self {
        let heads = BTreeSet::from_iter(heads.iter().map(Vec::as_slice));
        let levels = (0..1 << TOP_LEVEL).map(|it| it << 1);
        let all = levels.flat_map(|levels| WIDTHS.map(|width| Self { levels, width }));
        all.min_by_key(|it| it.cost(&heads, target))
            .expect("there are layouts")
    }

    pub(super) fn level_of(self, head: &[u8]) -> u32 {
        let label = head[1..].iter().take_while(|&&it| it != b'.').count();
        let serves = |level: &u32| self.levels >> level & 1 == 1 && 1 << level <= label + 1;
        let highest = (1..=TOP_LEVEL).rev().find(serves);
        highest.filter(|_| head.len() <= self.width).unwrap_or(0)
    }

    /// In thirds of a bit or a constraint, for each 16 places.
    fn cost(self, heads: &BTreeSet<&[u8]>, target: Target) -> usize {
        let (mut total, mut width) = (0, 0);
        for level in (0..=TOP_LEVEL).rev() {
            let here = Vec::from_iter(heads.iter().filter(|it| self.level_of(it) == level));
            // The windows of a level are made of those below it.
            width = here.iter().map(|it| it.len()).fold(width, usize::max);
            let moved = if level == 0 { 0 } else { width };
            let of_block = match target {
                Target::Field => 3 * moved + 6 * here.len(),
                Target::Bits => {
                    // At level 0, all offsets share the tests of a place.
                    let offsets = || (0..).map(|it| if level == 0 { 0 } else { it });
                    let tests = here.iter().flat_map(|it| offsets().zip(it.iter()));
                    let characters: usize = here.iter().map(|it| it.len()).sum();
                    24 * moved + 3 * BTreeSet::from_iter(tests).len() + characters
                }
            };
            total += of_block << (TOP_LEVEL - level);
        }
        total
    }
}
