//! One parameter of a whole record's query.

use zkmbc_parsers::guard;

use super::RequestTerms;
use crate::ValueTerms;
use crate::scan::Flags;
use crate::stream::{Decoded, State, Symbol};

impl RequestTerms<'_> {
    pub fn parameter(&self, name: &str) -> ValueTerms {
        let (scan, b) = (self.scan, self.scan.b);
        b.stage("query", || {
            let (end, mut bits, mut steps) = (self.target_end(), Vec::new(), Vec::new());
            for at in scan.positions() {
                let (mut state, symbol) = (
                    State::new(b, &bits),
                    Symbol {
                        b,
                        byte: scan.byte(at),
                    },
                );
                let decoded = Decoded::step(&mut state, symbol, self.in_target.at(at), end.at(at));
                steps.push(decoded.parameter(&mut state, name));
                bits = state.after;
            }
            // The version follows the target, so the last step has seen all of that.
            scan.assert(
                guard::QUERY_DOUBT,
                steps
                    .last()
                    .map_or(b.bool(true), |it| b.not(it.text.is_wild)),
            );
            let reached = Flags::new(b, steps.iter().map(|it| it.is_reached).collect());
            for byte in ["%", "+"] {
                scan.forbid(guard::QUERY_ESCAPE, &reached, |at| scan.text(at, byte));
            }
            let starts = Flags::new(b, steps.iter().map(|it| it.is_start).collect());
            let ends = reached.and(|at| vec![reached.off(at + 1)]);
            scan.between(
                scan.flags(|at| starts.at(at - 1)).position(),
                ends.position(),
            )
        })
    }
}
