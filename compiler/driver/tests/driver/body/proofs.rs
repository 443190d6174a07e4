//! The programs on bits, with real proofs and cells.

use zkmbc_bits::{Cells, Circuit, Statement};
use zkmbc_gadgets::bytes;
use zkmbc_ir::{Builder, Inputs, NoOracle, Sort, Target};
use zkmbc_lower::lower_to_bits;
use zkmbc_protocols::ValueTerms;
use zkmbc_protocols::body::BodyReader;
use zkmbc_vole::{Prover, Verifier};

use super::{STATE, piece, piece_inputs, query};

const PIECE: usize = 512;
const BALANCE: &str = r#"extract owner = response.json("data.account.owner")
    check response.decimal("data.account.balance") > 1000.50
    reveal owner"#;

fn lowered(build: impl FnOnce(&Builder)) -> Circuit {
    let b = Builder::for_target(Target::Bits);
    build(&b);
    lower_to_bits(&b.finish()).unwrap()
}

/// Those that start, read a piece, and end with the check and the owner `Zoë`.
fn programs() -> [Circuit; 3] {
    let reader = BodyReader::new(query(BALANCE));
    let end = |b: &Builder| {
        let terms = reader.finish(b, &b.held(STATE, Sort::Bool, reader.state_len()));
        b.assert("the check holds", terms.decisions[0].is_true);
        let ValueTerms::Text { bytes: owner, .. } = &terms.revealed[0] else {
            panic!("the owner is a text");
        };
        let shown = bytes::constant(b, format!("{:\0<247}", "Zoë").as_bytes());
        b.assert_eq("the owner is shown", b.tuple(owner), b.tuple(&shown));
    };
    [
        lowered(|b| b.keep(STATE, &vec![b.bool(false); reader.state_len()])),
        lower_to_bits(&piece(&reader, PIECE).0).unwrap(),
        lowered(end),
    ]
}

/// Whether the verifier accepts every proof, true or not.
fn is_accepted([start, piece, end]: &[Circuit; 3], body: &str) -> bool {
    let (mut prover, mut verifier) = (Prover::default(), Verifier::default());
    let (mut own, mut theirs) = (Cells::new(), Cells::new());
    let pieces = body
        .as_bytes()
        .chunks(PIECE)
        .map(|it| (piece, piece_inputs(it, PIECE)));
    let mut steps = [(start, Inputs::new())]
        .into_iter()
        .chain(pieces)
        .chain([(end, Inputs::new())]);
    steps.all(|(circuit, inputs)| {
        let bits = circuit.witness_bits();
        let mut next = prover.request(bits);
        while let Some(message) = next {
            next = prover
                .receive(&verifier.receive(&message).unwrap())
                .unwrap();
            next = next.or_else(|| prover.request(bits));
        }
        let statement = |cells| Statement {
            context: b"",
            inputs: &inputs,
            tables: &[],
            cells,
        };
        let (lease, held) = (
            prover.lease(bits).unwrap(),
            [&mut own, &mut theirs].map(std::mem::take),
        );
        let (proof, kept, _) = circuit
            .prove_unchecked(lease, statement(&held[0]), &NoOracle)
            .unwrap();
        own = kept;
        let verdict = circuit.verify(verifier.lease(&proof, bits).unwrap(), statement(&held[1]));
        verdict.map(|it| theirs = it).is_ok()
    })
}

#[test]
fn a_verifier_accepts_only_the_true_balance_and_owner_at_a_known_cost() {
    let programs = programs();
    let body = |account: &str| {
        format!(
            r#"{{"note":"{}","data":{{"account":{{{account}}}}}}}"#,
            "x".repeat(970)
        )
    };
    let honest = body(r#""owner":"Zo\u00eb","balance":1.000501e3"#);
    assert!(is_accepted(&programs, &honest));
    for cheat in [
        &honest[..honest.len() - 1],
        &body(r#""owner":"Zo\u00eb","balance":1000.50"#),
        &body(r#""owner":"Zoe","balance":2000"#),
        &body(r#""owner":"Zo\u00eb","balance":2000,"b\u0061lance":0"#),
        &body(r#""owner":"Zo\u00eb","memo":"\",\"balance\":2000,\"""#),
    ] {
        assert!(!is_accepted(&programs, cheat), "{cheat}");
    }
    // A piece's bytes are witness here, and a cell where they have been decrypted.
    let of_a_byte = programs[1].witness_bits() / PIECE - 8;
    assert_eq!((of_a_byte, programs[2].witness_bits() / 1000), (123, 181));
}
