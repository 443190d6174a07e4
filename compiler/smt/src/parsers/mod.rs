//! The protocol parsers against their specifications.
//!
//! A specification shares no code with a parser. It is a grammar, as the RFCs write them, with the
//! restrictions that docs/fields.md lists. Each obligation holds for every input up to the length in
//! its name, which leaves room for an accepted request and for a violation of each guard.

mod body;
mod demands;
mod dns;
mod doh;
mod editions;
mod exchange;
mod grammar;
mod host;
mod http;
mod http2;
mod json;
mod machine;
mod odoh;
mod query;
mod response;
mod search;
mod stream;
mod text;
mod wide;

use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_parsers::FieldRef;
use zkmbc_protocols::ValueTerms;
use zkmbc_statement::Coverage;

use crate::contract::{Contract, Gadget};
use text::Text;

pub(crate) fn gadgets() -> Vec<Gadget> {
    [
        dns::gadgets,
        http::gadgets,
        host::gadgets,
        demands::gadgets,
        doh::gadgets,
        odoh::gadgets,
        http2::gadgets,
        response::gadgets,
        json::gadgets,
        editions::gadgets,
        query::gadgets,
        stream::gadgets,
        body::gadgets,
        exchange::gadgets,
        wide::gadgets,
        machine::gadgets,
        || Vec::from_iter(search::gadgets().into_iter().flat_map(Gadget::in_each_form)),
    ]
    .iter()
    .flat_map(|gadgets| gadgets())
    .collect()
}

/// Picks the guards that have one of `words` in their names. A guard that several parsers share
/// is dropped only in the smallest.
fn guards(words: &'static [&'static str]) -> impl Fn(&str) -> bool + Send + Sync {
    move |guard| words.iter().any(|word| guard.contains(word))
}

fn field_ref(protocol: &str, field: &str, argument: Option<&str>) -> FieldRef {
    FieldRef::new(protocol, field, argument).expect("a field of the registry")
}

/// Any record, as the record circuit hands it to a parser.
struct Record<'a> {
    text: Text<'a>,
    terms: RecordTerms,
    coverage: Coverage,
}

impl<'a> Record<'a> {
    fn new(b: &'a Builder, max_record: usize, coverage: Coverage) -> Self {
        Self::of(Text::any(b, max_record), coverage)
    }

    fn of(text: Text<'a>, coverage: Coverage) -> Self {
        let b = text.b;
        let terms = RecordTerms {
            bytes: text.bytes.clone(),
            length: text.length,
            inside: (0..text.room()).map(|at| text.reaches(at)).collect(),
            truncated: match coverage {
                Coverage::EveryRecord => b.bool(false),
                Coverage::FirstRecord => b.private("truncated", Sort::Bool, 1)[0],
            },
        };
        Self {
            text,
            terms,
            coverage,
        }
    }

    /// Runs the builder that the compiler runs.
    fn field(&self, protocol: &str, field: &str, argument: Option<&str>) -> ValueTerms {
        self.read(field_ref(protocol, field, argument))
    }

    fn read(&self, field: FieldRef) -> ValueTerms {
        zkmbc_protocols::build(self.text.b, &[field], &self.terms, self.coverage).remove(0)
    }

    fn is_whole(&self) -> Term {
        self.text.b.not(self.terms.truncated)
    }

    fn contract(&self, accepts: &[Term], agrees: &[Term]) -> Contract {
        let (text, b) = (&self.text, self.text.b);
        let zero_outside = |at| b.or(text.reaches(at), b.eq(text.byte(at), b.byte(0)));
        let mut given: Vec<_> = (0..text.room()).map(zero_outside).collect();
        given.push(text.fits());
        given.push(b.implies(self.terms.truncated, text.has_length(text.room())));
        Contract {
            given,
            accepts: b.all(accepts),
            agrees: b.all(agrees),
        }
    }
}
