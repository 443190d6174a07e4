//! That a trial's verdict and the logged values are bound to the request.

use zkmbc_gadgets::report;
use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_statement::{REVEALED_LEN, input};

use super::instance::Instance;
use super::{octets, packed, same};
use crate::contract::{Contract, Gadget};
use crate::formula::Strategy;

const SHORT: usize = 8;
const LONG: usize = REVEALED_LEN + 8;

pub(super) fn gadgets() -> Vec<Gadget> {
    let gadgets = [
        Gadget::new("report/a trial's verdict", "verdict", verdict),
        Gadget::new(
            format!("report/logged values of {SHORT} and {LONG} bytes"),
            "log",
            log,
        ),
    ];
    let gadgets = gadgets.into_iter().map(|it| it.solved_by(Strategy::Bits));
    gadgets.flat_map(Gadget::in_each_form).collect()
}

/// One claim covers all checks, and "allowed" needs each of them.
fn verdict(b: &Builder) -> Contract {
    let (circuit, ()) = Instance::new(b, |b| {
        let is_denied = report::is_denied(b);
        for holds in b.private("checks", Sort::Bool, 2) {
            b.assert(
                "the check holds",
                report::unless_denied(b, is_denied, holds),
            );
        }
    });
    let (checks, is_denied) = (circuit.all("checks"), circuit.one(input::IS_DENIED));
    let agrees = circuit.has_interface(&[input::IS_DENIED], &[]);
    circuit.run();
    Contract {
        given: Vec::new(),
        accepts: b.implies(b.not(is_denied), b.all(&checks)),
        agrees,
    }
}

fn log(b: &Builder) -> Contract {
    let (mut circuit, ()) = Instance::new(b, |b| {
        report::log(b, &[octets(b, "number", SHORT), octets(b, "text", LONG)])
    });
    let (mut expected, shown): (Vec<Term>, _) =
        (circuit.all("number"), octets(b, "shown", 2 * REVEALED_LEN));
    expected.resize(REVEALED_LEN, b.byte(0));
    expected.extend(&circuit.all("text")[..REVEALED_LEN]);
    circuit.supply(input::LOGGED, packed(b, &shown));
    circuit.run();
    Contract {
        given: Vec::new(),
        accepts: same(b, &shown, &expected),
        agrees: b.bool(true),
    }
}
