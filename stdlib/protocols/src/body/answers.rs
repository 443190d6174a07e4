//! From a field's bytes to its comparisons, and from those to a query's questions.

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::body::{Query, Question, Shape, Test};

use super::logic::Byte;
use super::number::Number;
use crate::stream::{Decision, State, Symbol, TextTerms, compare_text};

/// What the text before this byte says.
pub struct Judged {
    /// It has its field's shape.
    pub is_valid: Term,
    /// Whether each of the field's comparisons holds, with its place in the query.
    pub holds: Vec<(usize, Term)>,
    /// The number of a scaled field that is revealed.
    pub scaled: Option<Term>,
}

/// The byte is the field's next if `reads`.
pub fn judge(
    state: &mut State,
    query: &Query,
    field: usize,
    (reads, byte): (Term, Term),
) -> Judged {
    let (b, shape) = (state.b, query.fields[field].shape);
    let number =
        (shape != Shape::Text).then(|| Number::step(state, shape, Byte::new(b, byte), reads));
    let text = TextTerms::plain(Symbol { b, byte }, reads);
    let of_test = |(place, test): (usize, &Test)| match (test, &number) {
        (Test::Text(test), _) => (place, compare_text(state, text, test).is_true),
        (Test::Number(ordering, bound), Some(number)) => {
            (place, number.is(state, *ordering, bound))
        }
        (Test::Number(..), None) => unreachable!("the checker compares only numbers with numbers"),
    };
    let holds = query.tests_of(field).map(of_test).collect();
    let is_shown = matches!(shape, Shape::Scaled(_)) && query.reveals.contains(&field);
    Judged {
        is_valid: number.as_ref().map_or(b.bool(true), |it| it.is_valid),
        holds,
        scaled: number.filter(|_| is_shown).map(|it| it.scaled(state)),
    }
}

impl Judged {
    /// A value that is not there, or has another shape, decides nothing.
    pub fn record(&self, b: &Builder, is_there: Term, decisions: &mut [Option<Decision>]) {
        for &(place, holds) in &self.holds {
            let [is_true, is_false] =
                [holds, b.not(holds)].map(|it| b.all(&[is_there, self.is_valid, it]));
            decisions[place] = Some(Decision { is_true, is_false });
        }
    }
}

/// `of_array` answers a question about some element.
pub fn answer(
    b: &Builder,
    question: &Question,
    comparisons: &[Option<Decision>],
    of_array: &mut dyn FnMut() -> Decision,
) -> Decision {
    let (is_true, is_false) = match question {
        Question::Comparison(place) => {
            return comparisons[*place].expect("its field has been read");
        }
        Question::Any { .. } => return of_array(),
        Question::Not(inner) => {
            let inner = answer(b, inner, comparisons, of_array);
            (inner.is_false, inner.is_true)
        }
        Question::And(parts) | Question::Or(parts) => {
            let parts = parts.iter().map(|it| answer(b, it, comparisons, of_array));
            let (trues, falses): (Vec<_>, Vec<_>) =
                parts.map(|it| (it.is_true, it.is_false)).unzip();
            match question {
                Question::And(_) => (b.all(&trues), b.any(&falses)),
                _ => (b.any(&trues), b.all(&falses)),
            }
        }
    };
    Decision { is_true, is_false }
}

/// The questions about some element, in the order in which [`answer`] meets them: the field that
/// goes over the array, and what is asked of an element.
pub fn of_arrays(question: &Question) -> Vec<(usize, &Question)> {
    match question {
        Question::Comparison(_) => Vec::new(),
        Question::Not(inner) => of_arrays(inner),
        Question::And(parts) | Question::Or(parts) => parts.iter().flat_map(of_arrays).collect(),
        Question::Any { field, question } => vec![(*field, question)],
    }
}
