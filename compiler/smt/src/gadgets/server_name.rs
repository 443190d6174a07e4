//! That the name in a request is the one that the verifier gives.

use zkmbc_gadgets::server_name;
use zkmbc_ir::Builder;
use zkmbc_statement::{ServerName, input};

use super::instance::Instance;
use super::{octets, packed, same};
use crate::contract::{Contract, Gadget};
use crate::formula::Strategy;

/// A record that is shorter than the longest name gives a shorter key.
const SHORT: usize = 40;

pub(super) fn gadgets() -> Vec<Gadget> {
    let gadget = |room: usize| {
        Gadget::new(
            format!("server name/{room} bytes"),
            "server name",
            move |b| bind(b, room),
        )
        .solved_by(Strategy::Bits)
    };
    let gadgets = [SHORT, ServerName::LEN].map(gadget).into_iter();
    gadgets.flat_map(Gadget::in_each_form).collect()
}

fn bind(b: &Builder, room: usize) -> Contract {
    let (mut circuit, ()) = Instance::new(b, |b| server_name::bind(b, &octets(b, "key", room)));
    let (key, name) = (circuit.all("key"), octets(b, "name", ServerName::LEN));
    circuit.supply(input::SERVER_NAME, packed(b, &name));
    circuit.run();
    let zeros = vec![b.byte(0); ServerName::LEN - room];
    Contract {
        given: Vec::new(),
        accepts: same(b, &name, &[key, zeros].concat()),
        agrees: b.bool(true),
    }
}
