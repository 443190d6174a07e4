use zkmbc_gadgets::server_name;
use zkmbc_r1cs::Inputs;
use zkmbc_statement::ServerName;

use crate::harness::{Compiled, private_bytes};

#[test]
fn a_host_is_the_whole_name_of_the_server_and_no_more() {
    let circuit = Compiled::new(|b| server_name::bind(b, &private_bytes(b, "key", 8)));
    let witness = |name: &str, key: &[u8; 8]| {
        let name = ServerName::new(name.as_bytes()).unwrap();
        name.added_to(Inputs::new().with_bytes("key", key))
    };
    circuit.accepts(witness("A.org", b"gro.a.\0\0"));
    circuit.is_stopped_by(
        "the host is the server's name",
        [
            witness("b.org", b"gro.a.\0\0"),
            witness("org", b"gro.a.\0\0"),
            // The name goes on past all that the circuit has room for.
            witness("x.abc.org", b"gro.cba."),
        ],
    );
}
