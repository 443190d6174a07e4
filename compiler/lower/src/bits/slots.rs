//! Gives each step's result a place in memory, which is free again after its last use.

use zkmbc_bits::{Program, WORD};

use super::emitter::block_of;

/// Places come in multiples of this, so that they fit more results.
const GRAIN: usize = 8;

pub(super) fn assign(program: &mut Program, blocks: usize) {
    let mut operands = program.operands.iter();
    let piece_counts: Vec<usize> = (program.steps.iter())
        .map(|step| {
            (&mut operands)
                .take(step.operands.into())
                .map(|it| usize::from(it.pieces))
                .sum()
        })
        .collect();
    let mut reads_left = vec![0u32; blocks];
    (program.pieces.iter()).for_each(|it| reads_left[block_of(it.slot)] += 1);

    // By block, the first slot and the size in grains. By size, the free places.
    let (mut places, mut free) = (vec![(0, 0); blocks], vec![Vec::new(); WORD / GRAIN + 1]);
    let mut pieces = program.pieces.iter_mut();
    for (step, count) in program.steps.iter_mut().zip(piece_counts) {
        // The machine loads every operand before it writes, so a result may replace them.
        for piece in (&mut pieces).take(count) {
            let block = block_of(piece.slot);
            let (first, size): (u32, usize) = places[block];
            piece.slot = first + piece.slot % WORD as u32;
            reads_left[block] -= 1;
            if reads_left[block] == 0 {
                free[size].push(first);
            }
        }
        let block = std::mem::take(&mut step.out) as usize;
        if step.action.has_result() {
            let size = usize::from(step.width).div_ceil(GRAIN);
            step.out = free[size].pop().unwrap_or_else(|| {
                let end = program.slots + (size * GRAIN) as u32;
                std::mem::replace(&mut program.slots, end)
            });
            places[block] = (step.out, size);
            if reads_left[block] == 0 {
                free[size].push(step.out);
            }
        }
    }
}
