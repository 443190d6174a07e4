//! An entry of a public table, at an index that only the prover knows.
//!
//! Each half of the index becomes a vector with one bit set. The table between the two vectors is
//! then one claim of degree 2, with the entries read as elements of the large field.

use zeroize::Zeroizing;

use super::{Gates, WORD, Wire, spreader};
use crate::block::{self, Block};
use crate::field;

impl<'p> Gates<'p> {
    /// The bits of witness that [`assert_entry`](Self::assert_entry) takes.
    pub const fn entry_cost(index_bits: usize) -> usize {
        (1 << (index_bits / 2)) + (1 << index_bits.div_ceil(2)) - 2
    }

    fn one_hot(&mut self, index: &[Wire<'p>]) -> Zeroizing<Vec<Wire<'p>>> {
        let mut flags = Zeroizing::new(vec![self.one(); 1 << index.len()]);
        for (level, bit) in index.iter().enumerate() {
            let (clear, set) = flags[..2 << level].split_at_mut(1 << level);
            for (clear, set) in clear.chunks_mut(WORD).zip(set.chunks_mut(WORD)) {
                self.product(&[clear, &[*bit; WORD][..clear.len()]], set);
                clear
                    .iter_mut()
                    .zip(set)
                    .for_each(|(clear, set)| *clear ^= *set);
            }
        }
        flags
    }

    /// Demands that `entry` is `table[index]`. The table has an entry for every index, and the
    /// proof's statement must fix it.
    pub fn assert_entry(&mut self, table: &[u128], index: &[Wire<'p>], entry: &[Wire<'p>; 128]) {
        assert_eq!(table.len(), 1 << index.len());
        let (low, high) = index.split_at(index.len() / 2);
        let [columns, rows] = [low, high]
            .map(|half| Zeroizing::new(Vec::from_iter(self.one_hot(half).iter().map(|it| it.0))));
        let spread = spreader();
        let (value, mut linear) = field::pack_with_value(&entry.map(|it| it.0));
        let (mut tags, mut values) = (block::zeros(rows.len()), block::zeros(rows.len()));
        let (mut error, mut entries) = (value, vec![Block::ZERO; columns.len()]);
        for (at, row) in table.chunks(columns.len()).enumerate() {
            (entries.iter_mut().zip(row)).for_each(|(to, it)| *to = Block::from_u128(*it));
            tags[at] = field::inner_product(&entries, &columns);
            if self.is_prover {
                for (entry, column) in entries.iter().zip(columns.iter()) {
                    values[at] ^= entry.and(spread(*column));
                }
                linear ^= tags[at].and(spread(rows[at]));
                error ^= values[at].and(spread(rows[at]));
            }
        }
        self.violations |= error.0[0] | error.0[1];
        self.make_room_for(1);
        linear ^= field::inner_product(&values, &rows);
        (self.claims).push(field::inner_product(&tags, &rows), Block::ONE, linear);
    }
}
