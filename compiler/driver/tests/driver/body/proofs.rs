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
fn a_verifier_accepts_only_the_true_balance_and_owner() {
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
}

#[test]
fn each_kind_of_field_has_a_known_cost() {
    const BYTES: usize = 128;
    let cost = |statements: &str| {
        let reader = BodyReader::new(query(statements));
        // The bytes themselves are witness here, and a cell where they have been decrypted.
        let of_a_byte = lower_to_bits(&piece(&reader, BYTES).0)
            .unwrap()
            .witness_bits()
            / BYTES
            - 8;
        let end = lowered(|b| {
            let terms = reader.finish(b, &b.held(STATE, Sort::Bool, reader.state_len()));
            let mut results = Vec::from_iter(terms.decisions.iter().map(|it| it.is_true));
            for value in terms.revealed {
                let ValueTerms::Text { bytes, .. } = value else {
                    panic!("only texts are revealed")
                };
                results.extend(bytes);
            }
            b.keep("results", &results);
        });
        format!(
            "{statements}\n= {of_a_byte} bits a byte, and {} at the end\n",
            end.witness_bits()
        )
    };
    let policies = [
        r#"check response.decimal("balance") > 1000.50"#,
        BALANCE,
        r#"check response.json("state") == "open""#,
        r#"check response.decimal("accounts[*].balance") > 1000.50"#,
        r#"check response.capture_decimal(/<td id="score">([^<]*)<\/td>/) >= 700"#,
    ];
    insta::assert_snapshot!(policies.map(cost).join("\n"));
}
