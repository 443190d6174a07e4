//! What a policy with no `channel` asks of a response's body.

use std::cmp::Ordering;

use zkmbc_parsers::Value;
use zkmbc_parsers::body::{self, Decimal, Query, Question, Shape, Test};

use crate::policy::{Condition, Policy};
use crate::stream::Comparison;

impl Policy {
    /// Whether its middlebox is an attestor.
    pub fn attests(&self) -> bool {
        self.channel.max_response.is_some() || self.attests_exchange()
    }

    /// Whether it attests a request and a response of any length, on the backend `quicksilver`.
    pub fn attests_exchange(&self) -> bool {
        !self.has_channel && self.extracts.iter().any(|it| it.field.is_of_response())
    }

    pub fn is_of_response_body(&self, comparison: &Comparison) -> bool {
        self.extracts[comparison.extract]
            .field
            .is_of_response_body()
    }

    /// It has a question for each of the body's [comparisons](Self::comparisons), and a reveal for
    /// each of the body's among [`Self::reveals`], in their order.
    pub fn body_query(&self) -> Query {
        let fields = (self.extracts.iter().enumerate())
            .filter_map(|(place, it)| body::Field::new(place, &it.field));
        let mut query = Query {
            fields: fields.collect(),
            ..Query::default()
        };
        query.reveals = Vec::from_iter(self.reveals.iter().filter_map(|&it| field_of(&query, it)));
        for comparison in self.comparisons().filter(|it| self.is_of_response_body(it)) {
            let question = ask(&mut query, comparison.condition);
            query.questions.push(question);
        }
        query
    }
}

fn field_of(query: &Query, extract: usize) -> Option<usize> {
    query.fields.iter().position(|it| it.extract == extract)
}

/// Adds the condition's comparisons to the query.
fn ask(query: &mut Query, condition: &Condition) -> Question {
    let mut each = |parts: &[Condition]| parts.iter().map(|it| ask(query, it)).collect();
    let extract = match condition {
        Condition::And(parts) => return Question::And(each(parts)),
        Condition::Or(parts) => return Question::Or(each(parts)),
        Condition::Not(inner) => return Question::Not(ask(query, inner).into()),
        _ => condition.comparisons()[0].extract,
    };
    let field = field_of(query, extract).expect("it compares a field of the body");
    let test = match (condition, query.fields[field].shape) {
        (Condition::Any { condition, .. }, _) => {
            let question = ask(query, condition).into();
            return Question::Any { field, question };
        }
        (
            Condition::Decimal {
                ordering, bound, ..
            },
            _,
        ) => Test::Number(*ordering, bound.clone()),
        (&Condition::Less { bound, .. }, Shape::Scaled(places)) => {
            Test::Number(Ordering::Less, Decimal::unscaled(bound, places))
        }
        (
            &Condition::Equals {
                value: Value::Number(number),
                ..
            },
            Shape::Scaled(places),
        ) => Test::Number(Ordering::Equal, Decimal::unscaled(number, places)),
        _ => Test::Text(condition.test(None).expect("the others compare texts")),
    };
    query.comparisons.push(body::Comparison { field, test });
    Question::Comparison(query.comparisons.len() - 1)
}
