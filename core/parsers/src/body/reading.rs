//! What a body answers to a query.

use zkmbc_patterns::capture::Miss;
use zkmbc_statement::REVEALED_LEN;

use super::fault::{self, Fault};
use super::json::{self, Form, Value};
use super::path::Step;
use super::{Decimal, Query, Question, Shape, Source, Test};
use crate::guard;
use crate::stream::Text;

/// The longest value that a fact quotes.
const QUOTED: usize = 80;

/// It quotes the body, so it must not be logged.
#[non_exhaustive]
pub struct Reading {
    /// One for each question. `None` is undecided.
    pub answers: Vec<Option<bool>>,
    /// What each answer rests on, in words.
    pub facts: Vec<String>,
    pub revealed: Vec<String>,
}

/// A field's value, with its escapes decoded.
struct Found {
    at: usize,
    text: Vec<u8>,
}

/// For each field: its one value, or what each element has.
struct Values<'a>(&'a Query, Vec<Vec<Option<Found>>>);

impl Query {
    /// Reads a whole body.
    pub fn read(&self, body: &[u8]) -> Result<Reading, Fault> {
        let root = self.reads_json().then(|| json::parse(body)).transpose()?;
        let of_field = |field: usize| {
            let found = self.find(field, body, root.as_ref());
            found.map_err(|it| it.of(&self.fields[field]))
        };
        let all = (0..self.fields.len()).map(of_field);
        let values = Values(self, all.collect::<Result<_, _>>()?);
        let revealed = (self.reveals.iter()).map(|&it| values.revealed(it));
        Ok(Reading {
            answers: Vec::from_iter(self.questions.iter().map(|it| values.answer(it, 0))),
            facts: Vec::from_iter(self.questions.iter().map(|it| values.fact(it, 0))),
            revealed: revealed.collect::<Result<_, _>>()?,
        })
    }

    fn find(
        &self,
        place: usize,
        body: &[u8],
        root: Option<&Value>,
    ) -> Result<Vec<Option<Found>>, Fault> {
        let field = &self.fields[place];
        let part = |range: std::ops::Range<usize>| Found {
            at: range.start,
            text: body[range].into(),
        };
        let found = match &field.source {
            Source::Whole => part(0..body.len()),
            Source::Capture(capture) => part(capture.find(body).map_err(missed)?),
            Source::Json(path) => {
                let root = root.expect("a query with a path has parsed the body");
                if let Some(elements) = field.elements() {
                    let (array, rest) = (&path[..elements.len() - 1], &path[elements.len()..]);
                    return of_each_element(follow(root, array)?, rest);
                }
                scalar(follow(root, path)?, self.room(place))?
            }
        };
        let cause = match field.shape {
            Shape::Decimal if found.number(field.shape).is_none() => fault::NOT_DECIMAL,
            Shape::Scaled(_) if found.number(field.shape).is_none() => fault::NOT_SCALED,
            _ => return Ok(vec![Some(found)]),
        };
        Err(Fault::new(cause, found.at))
    }
}

fn missed((miss, at): (Miss, usize)) -> Fault {
    let cause = match miss {
        Miss::Absent => fault::NO_MATCH,
        Miss::Repeated => fault::SECOND_MATCH,
        Miss::Ambiguous => fault::AMBIGUOUS,
        Miss::TooLong => fault::LONG_MATCH,
    };
    Fault::new(cause, at)
}

/// A path that leads nowhere is at fault at the last value that it reaches.
fn follow<'v>(root: &'v Value<'v>, path: &[Step]) -> Result<&'v Value<'v>, Fault> {
    path.iter().try_fold(root, |value, step| {
        let next = match (step, &value.form) {
            (&Step::Index(index), Form::Array(elements)) => elements.get(usize::from(index)),
            (Step::Key(wanted), Form::Object(members)) => {
                let mut named = members.iter().filter(|[key, _]| {
                    matches!(key.form, Form::Scalar(it) if json::decoded(it).as_ref() == Some(wanted))
                });
                let first = named.next();
                if let Some([twin, _]) = named.next() {
                    return Err(Fault::new(fault::REPEATED_KEY, twin.at));
                }
                first.map(|[_, value]| value)
            }
            _ => None,
        };
        next.ok_or(Fault::new(fault::ABSENT, value.at))
    })
}

fn of_each_element(array: &Value, rest: &[Step]) -> Result<Vec<Option<Found>>, Fault> {
    let Form::Array(elements) = &array.form else {
        return Err(Fault::new(fault::NOT_ARRAY, array.at));
    };
    let of_element = |element| match follow(element, rest) {
        Err(it) if it.cause == fault::ABSENT => Ok(None),
        value => scalar(value?, None).map(Some),
    };
    elements.iter().map(of_element).collect()
}

fn scalar(&Value { at, ref form }: &Value, room: Option<usize>) -> Result<Found, Fault> {
    let text = match form {
        Form::Scalar(it) if room.is_some_and(|room| it.len() > room) => Err(fault::LONG_VALUE),
        Form::Scalar(it) => json::decoded(it).ok_or(fault::SURROGATE),
        Form::Array(_) | Form::Object(_) => Err(fault::CONTAINER),
    };
    let text = text.map_err(|cause| Fault::new(cause, at))?.into();
    Ok(Found { at, text })
}

impl Found {
    fn number(&self, shape: Shape) -> Option<Decimal> {
        let number = Decimal::parse(&self.text)?;
        let is_plain = self
            .text
            .iter()
            .all(|it| it.is_ascii_digit() || *it == b'.');
        match shape {
            Shape::Scaled(places) => number.scaled(places).filter(|_| is_plain).and(Some(number)),
            Shape::Decimal | Shape::Text => Some(number),
        }
    }
}

/// One answer that is `decisive` settles all. Otherwise one that is undecided leaves it open.
fn joined(decisive: bool, answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let answers = Vec::from_iter(answers);
    match answers.contains(&Some(decisive)) {
        true => Some(decisive),
        false => (!answers.contains(&None)).then_some(!decisive),
    }
}

impl Values<'_> {
    /// `element` is 0 outside of any array.
    fn answer(&self, question: &Question, element: usize) -> Option<bool> {
        let Self(query, values) = self;
        match question {
            Question::Not(inner) => self.answer(inner, element).map(|it| !it),
            Question::And(parts) | Question::Or(parts) => joined(
                matches!(question, Question::Or(_)),
                parts.iter().map(|it| self.answer(it, element)),
            ),
            Question::Any { field, question } => joined(
                true,
                (0..values[*field].len()).map(|it| self.answer(question, it)),
            ),
            &Question::Comparison(place) => {
                let comparison = &query.comparisons[place];
                let found = values[comparison.field][element].as_ref()?;
                match &comparison.test {
                    Test::Text(test) => Text::plain(&*found.text).decide(test),
                    Test::Number(ordering, bound) => {
                        let number = found.number(query.fields[comparison.field].shape)?;
                        Some(number.cmp(bound) == *ordering)
                    }
                }
            }
        }
    }

    fn fact(&self, question: &Question, element: usize) -> String {
        let Self(query, values) = self;
        match question {
            Question::Not(inner) => self.fact(inner, element),
            Question::And(parts) | Question::Or(parts) => {
                let mut facts = Vec::from_iter(parts.iter().map(|it| self.fact(it, element)));
                facts.dedup();
                facts.join(", ")
            }
            Question::Any {
                field,
                question: inner,
            } => {
                let (count, answer) = (values[*field].len(), self.answer(question, 0));
                let deciding = (0..count).find(|&it| self.answer(inner, it) == answer);
                match deciding.filter(|_| answer != Some(false)) {
                    Some(index) => format!("in element {index}, {}", self.fact(inner, index)),
                    None => format!("{} has {count} elements", query.fields[*field].name),
                }
            }
            &Question::Comparison(place) => {
                let field = query.comparisons[place].field;
                let name = &query.fields[field].name;
                match values[field][element].as_ref().map(|it| &it.text[..]) {
                    None => format!("{name} is absent"),
                    Some(text) if text.len() > QUOTED => format!("{name} has {} bytes", text.len()),
                    Some(text) => format!("{name} is {:?}", String::from_utf8_lossy(text)),
                }
            }
        }
    }

    fn revealed(&self, place: usize) -> Result<String, Fault> {
        let field = &self.0.fields[place];
        let found = self.1[place][0].as_ref().expect("no element is revealed");
        let text = match field.shape {
            Shape::Scaled(places) => (found.number(field.shape))
                .and_then(|it| Some(it.scaled(places)?.to_string()))
                .ok_or(fault::NOT_SCALED),
            _ if found.text.len() > REVEALED_LEN || found.text.contains(&0) => {
                Err(fault::UNREVEALABLE)
            }
            _ => String::from_utf8(found.text.clone()).map_err(|_| guard::NOT_UTF8),
        };
        text.map_err(|cause| Fault::new(cause, found.at).of(field))
    }
}
