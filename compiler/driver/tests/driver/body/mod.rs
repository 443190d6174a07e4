//! A response's body under a policy with no `channel`: its programs on bits, and the native reader.

mod captures;
mod documents;
mod grammar;
mod guards;
mod proofs;
mod values;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use zkmbc_ir::{Builder, Computation, Inputs, NoOracle, Sort, Target, Term};
use zkmbc_lang::Document;
use zkmbc_parsers::body::{Fault, Query};
use zkmbc_protocols::ValueTerms;
use zkmbc_protocols::body::BodyReader;

const STATE: &str = "state";
const PIECES: [usize; 3] = [4, 12, 32];

/// The answer to each comparison, and the revealed values.
type Outcome = (Vec<Option<bool>>, Vec<String>);

fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn query(statements: &str) -> Query {
    let text = format!("policy p {{\nscope port 443\n{statements}\n}}\n");
    let document = Document::parse("p", &text).unwrap_or_else(|it| panic!("{it}\n{text}"));
    document.policies[0].body_query()
}

/// The circuit for a piece, and the state after it.
fn piece(reader: &BodyReader, size: usize) -> (Computation, Vec<Term>) {
    let b = Builder::for_target(Target::Bits);
    let state = b.held(STATE, Sort::Bool, reader.state_len());
    let (bytes, inside) = (
        b.private("bytes", Sort::BitVector(8), size),
        b.public("inside", Sort::Bool, size),
    );
    let after = reader.read(&b, &state, &bytes, &inside);
    b.keep(STATE, &after);
    (b.finish(), after)
}

/// What lies past the piece's end would change the document, if it were read.
fn piece_inputs(bytes: &[u8], size: usize) -> Inputs {
    let padded = bytes.iter().chain(b"\"}]<".iter().cycle()).take(size);
    Inputs::new()
        .with("bytes", padded.map(|&it| u64::from(it)))
        .with("inside", (0..size).map(|it| u64::from(it < bytes.len())))
}

struct Reader {
    query: Query,
    pieces: [(Computation, Vec<Term>); PIECES.len()],
    end: (Computation, zkmbc_protocols::body::BodyTerms),
}

impl Reader {
    fn new(statements: &str) -> Self {
        let (query, b) = (query(statements), Builder::for_target(Target::Bits));
        let reader = BodyReader::new(query.clone());
        let terms = reader.finish(&b, &b.held(STATE, Sort::Bool, reader.state_len()));
        Self {
            query,
            pieces: PIECES.map(|size| piece(&reader, size)),
            end: (b.finish(), terms),
        }
    }

    /// Each piece comes with its place in [`PIECES`]. The error has every guard that fails first.
    fn constraints(&self, pieces: &[(usize, &[u8])]) -> Result<Outcome, Vec<String>> {
        let mut state = vec![0; self.pieces[0].1.len()];
        fn run(
            circuit: &Computation,
            inputs: Inputs,
        ) -> Result<zkmbc_ir::Evaluation<'_>, Vec<String>> {
            let values = circuit.evaluate(&inputs, &NoOracle).unwrap();
            let mut guards = Vec::from_iter(values.failures().map(|it| it.guard.clone()));
            guards.dedup();
            if guards.is_empty() {
                Ok(values)
            } else {
                Err(guards)
            }
        }
        for &(class, bytes) in pieces {
            let (circuit, after) = &self.pieces[class];
            let values = run(
                circuit,
                piece_inputs(bytes, PIECES[class]).with(STATE, state),
            )?;
            state = Vec::from_iter(after.iter().map(|&it| values.value(it).word()));
        }
        let (values, terms) = (
            run(&self.end.0, Inputs::new().with(STATE, state))?,
            &self.end.1,
        );
        let word = |term| values.value(term).word();
        let answers = terms.decisions.iter().map(|it| {
            assert!(word(it.is_true) + word(it.is_false) < 2);
            (word(it.is_true) != word(it.is_false)).then_some(word(it.is_true) == 1)
        });
        let revealed = terms.revealed.iter().map(|it| match it {
            ValueTerms::Text { bytes, length } => {
                let mut text = values.bytes(bytes);
                assert!(text.drain(word(*length) as usize..).all(|it| it == 0));
                String::from_utf8(text).unwrap()
            }
            ValueTerms::Number(number) => word(*number).to_string(),
            ValueTerms::Name { .. } => panic!("a body has no names"),
        });
        Ok((answers.collect(), revealed.collect()))
    }

    /// The constraints on the body, cut at random.
    fn cut(&self, mut body: &[u8]) -> Result<Outcome, Vec<String>> {
        let (rng, mut pieces) = (&mut rng(body.len() as u64), Vec::new());
        while !body.is_empty() {
            let class = *[0, 1, 2].choose(rng).unwrap();
            let (piece, rest) = body.split_at(PIECES[class].min(body.len()));
            pieces.push((class, piece));
            body = rest;
        }
        self.constraints(&pieces)
    }

    /// What the native reader says, once the constraints have said the same.
    fn read(&self, body: impl AsRef<[u8]>) -> Result<Outcome, Fault> {
        let body = body.as_ref();
        let native = self.query.read(body).map(|it| (it.answers, it.revealed));
        let proved = self.cut(body);
        assert_eq!(
            proved.as_ref().ok(),
            native.as_ref().ok(),
            "{}: {proved:?}, {native:?}",
            body.escape_ascii()
        );
        native
    }
}
