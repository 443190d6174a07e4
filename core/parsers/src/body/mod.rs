//! A response's body of any length: JSON with all of its grammar, or any text that a pattern reads.
//!
//! A [`Query`] is all that a policy asks of a body. [`Query::read`] defines the answers, and the
//! circuit of `zkmbc-protocols` gives the same.

mod decimal;
pub mod fault;
mod json;
pub mod path;
mod reading;

use std::cmp::Ordering;
use std::sync::Arc;

use zkmbc_patterns::capture::Capture;

pub use self::decimal::{Decimal, MAX_DECIMAL, MAX_EXPONENT, SCALED_DIGITS};
pub use self::fault::Fault;
use self::path::Step;
pub use self::reading::Reading;
use crate::response::Part;
use crate::{FieldKind, FieldRef, stream};

/// Objects and arrays, one inside another.
pub const MAX_DEPTH: usize = 32;
/// The most bytes of a JSON text that is [copied](Query::room), as it is written.
pub const MAX_TEXT: usize = 896;

#[derive(Clone, Default)]
pub struct Query {
    pub fields: Vec<Field>,
    pub comparisons: Vec<Comparison>,
    pub questions: Vec<Question>,
    /// Places in `fields`.
    pub reveals: Vec<usize>,
}

#[derive(Clone)]
pub struct Field {
    /// As errors call it.
    pub name: String,
    /// Its place among the policy's extracts.
    pub extract: usize,
    pub source: Source,
    pub shape: Shape,
}

#[derive(Clone)]
pub enum Source {
    Json(Vec<Step>),
    Capture(Arc<Capture>),
    Whole,
}

/// What a value must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Text,
    Decimal,
    /// A number with no sign or exponent, and only zeros after so many decimals.
    Scaled(usize),
}

#[derive(Clone)]
pub struct Comparison {
    pub field: usize,
    pub test: Test,
}

#[derive(Clone)]
pub enum Test {
    Text(stream::Test),
    /// The value stands so to the bound.
    Number(Ordering, Decimal),
}

/// It is true, false or undecided, by Kleene's logic.
#[derive(Clone)]
pub enum Question {
    Comparison(usize),
    Not(Box<Question>),
    And(Vec<Question>),
    Or(Vec<Question>),
    /// Whether it holds for some element of the array that the field's path goes over.
    Any {
        field: usize,
        question: Box<Question>,
    },
}

impl Field {
    /// `None` if it is not of a response's body.
    pub fn new(extract: usize, field: &FieldRef) -> Option<Self> {
        let FieldKind::Response(part) = field.field.kind else {
            return None;
        };
        let json = || path::parse(field.text()).map(Source::Json);
        let capture = || Some(Source::Capture(Capture::new(field.text()).ok()?.into()));
        let (source, shape) = match part {
            Part::Status | Part::Header => return None,
            Part::Json => (json()?, Shape::Text),
            Part::Number => (json()?, Shape::Scaled(0)),
            Part::Hundredths => (json()?, Shape::Scaled(2)),
            Part::Decimal => (json()?, Shape::Decimal),
            Part::Capture => (capture()?, Shape::Text),
            Part::CaptureDecimal => (capture()?, Shape::Decimal),
            Part::Body => (Source::Whole, Shape::Text),
        };
        Some(Self {
            name: field.to_string(),
            extract,
            source,
            shape,
        })
    }

    pub fn path(&self) -> Option<&[Step]> {
        match &self.source {
            Source::Json(path) => Some(path),
            Source::Capture(_) | Source::Whole => None,
        }
    }

    /// Its path up to and with `[*]`, if it has one.
    pub fn elements(&self) -> Option<&[Step]> {
        let path = self.path()?;
        Some(&path[..=path.iter().position(|it| *it == Step::Every)?])
    }
}

impl Query {
    /// Whether nothing reads the body.
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    pub fn reads_json(&self) -> bool {
        self.fields.iter().any(|it| it.path().is_some())
    }

    /// Each test of a field, with its place in `comparisons`.
    pub fn tests_of(&self, field: usize) -> impl Iterator<Item = (usize, &Test)> {
        let all = self.comparisons.iter().enumerate();
        all.filter_map(move |(place, it)| (it.field == field).then_some((place, &it.test)))
    }

    /// The most bytes of a JSON value that the circuit copies, to work on it once at the end.
    ///
    /// That is far cheaper than to work at every byte, which it does for an array's elements, and
    /// for a text that is searched and so may be long.
    pub fn room(&self, field: usize) -> Option<usize> {
        let own = &self.fields[field];
        let is_equality = |(_, it): (_, &Test)| matches!(it, Test::Text(stream::Test::Equals(_)));
        let is_short = self.reveals.contains(&field) || self.tests_of(field).all(is_equality);
        match own.shape {
            _ if own.path().is_none() || own.elements().is_some() => None,
            Shape::Text => is_short.then_some(MAX_TEXT),
            Shape::Decimal | Shape::Scaled(_) => Some(MAX_DECIMAL),
        }
    }
}
