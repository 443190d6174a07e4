//! One parser in all three forms: native, IR and constraints.

use std::collections::BTreeSet;

use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, Computation, Evaluation, Inputs, NoOracle, Term};
use zkmbc_parsers::{Demand, FieldRef, Malformed, Plaintext, Value};
use zkmbc_protocols::ValueTerms;
use zkmbc_r1cs::{Circuit, CostModel};
use zkmbc_statement::Coverage;

pub const CLAIM: &str = "the claimed fields are those of the record";

pub const DEMANDS: [(&str, Demand); 4] = [
    ("http.target!prefix", Demand::PlainPrefix),
    ("http.target!plain", Demand::PlainTarget),
    ("http.method!get", Demand::Get),
    ("http.header:host!host", Demand::Host),
];

/// Reads `dot.qname`, `http.header:accept`, or one of [`DEMANDS`].
pub fn field(name: &str) -> FieldRef {
    if let Some(&(_, demand)) = DEMANDS.iter().find(|it| it.0 == name) {
        return field(name.split_once('!').unwrap().0).demanding(demand);
    }
    let (protocol, field) = name.split_once('.').unwrap();
    match field.split_once(':') {
        Some((field, argument)) => FieldRef::new(protocol, field, Some(argument)),
        None => FieldRef::new(protocol, field, None),
    }
    .unwrap()
}

pub fn lower(computation: &Computation) -> Circuit {
    zkmbc_lower::lower(computation, CostModel::CONSTRAINTS).unwrap()
}

pub struct Parser {
    pub fields: Vec<FieldRef>,
    pub computation: Computation,
    pub circuit: Circuit,
    max_record: usize,
    coverage: Coverage,
    values: Vec<ValueTerms>,
}

impl Parser {
    /// The circuit also takes a claim of each field's value, so that the constraints' reading is tested too.
    pub fn new(fields: &str, max_record: usize, coverage: Coverage) -> Self {
        let fields: Vec<_> = fields.split(' ').map(field).collect();
        let b = Builder::new();
        let record = RecordTerms::from_inputs(&b, max_record, coverage);
        let values = b.stage("parse", || {
            zkmbc_protocols::build(&b, &fields, &record, coverage)
        });
        for (index, term) in values.iter().flat_map(terms).enumerate() {
            let claim = b.private(&format!("claim {index}"), b.sort(term), 1)[0];
            b.assert_eq(CLAIM, claim, term);
        }
        let computation = b.finish();
        let circuit = lower(&computation);
        Self {
            fields,
            computation,
            circuit,
            max_record,
            coverage,
            values,
        }
    }

    pub fn opened<'a>(&self, record: &'a [u8]) -> Plaintext<'a> {
        Plaintext {
            bytes: &record[..record.len().min(self.max_record)],
            truncated: record.len() > self.max_record,
            coverage: self.coverage,
        }
    }

    pub fn native(&self, record: &[u8]) -> Result<Vec<Value>, Malformed> {
        zkmbc_parsers::parse(&self.fields, self.opened(record))
    }

    /// The fields, or the guards that fail. Panics unless all three forms agree.
    pub fn read(&self, record: &[u8]) -> Result<Vec<Value>, BTreeSet<String>> {
        let shown = record.escape_ascii();
        let (evaluation, inputs) = self.evaluate(record);
        let failures = evaluation
            .failures()
            .map(|assertion| assertion.guard.clone());
        let failed: BTreeSet<_> = failures.filter(|guard| guard != CLAIM).collect();
        match failing_guard(&self.circuit, &inputs) {
            Some(guard) => assert!(
                failed.contains(&guard),
                "only the constraints say {guard:?}: {shown}"
            ),
            None => assert!(failed.is_empty(), "only the IR says {failed:?}: {shown}"),
        }
        match self.native(record) {
            Ok(values) => {
                assert!(
                    failed.is_empty(),
                    "only the circuit says {failed:?}: {shown}"
                );
                for (value, terms) in values.iter().zip(&self.values) {
                    assert!(
                        same(value, terms, &evaluation),
                        "the circuit does not read {value:?}: {shown}"
                    );
                }
                Ok(values)
            }
            Err(reason) => {
                assert!(
                    !failed.is_empty(),
                    "only the native parser says {reason:?}: {shown}"
                );
                Err(failed)
            }
        }
    }

    /// The values of all terms, and inputs that claim them truthfully.
    pub fn evaluate(&self, record: &[u8]) -> (Evaluation<'_>, Inputs) {
        let claiming = |claim: &dyn Fn(Term) -> u64| {
            let outputs = self.values.iter().flat_map(terms).enumerate();
            outputs.fold(
                RecordTerms::inputs(record, self.max_record),
                |inputs, (index, term)| inputs.with(&format!("claim {index}"), [claim(term)]),
            )
        };
        let evaluation = self
            .computation
            .evaluate(&claiming(&|_| 0), &NoOracle)
            .unwrap();
        let inputs = claiming(&|term| evaluation.value(term).word());
        (evaluation, inputs)
    }
}

/// The guard of the first constraint that fails.
pub fn failing_guard(circuit: &Circuit, inputs: &Inputs) -> Option<String> {
    let assignment = circuit.solve(inputs, &NoOracle).unwrap();
    let unsatisfied = circuit.check(&assignment).err()?;
    Some(
        unsatisfied
            .label
            .guard
            .clone()
            .unwrap_or_else(|| panic!("{unsatisfied}")),
    )
}

fn terms(value: &ValueTerms) -> Vec<Term> {
    match value {
        ValueTerms::Name { key } => key.clone(),
        ValueTerms::Text { bytes, length } => [&bytes[..], &[*length]].concat(),
        ValueTerms::Number(number) => vec![*number],
    }
}

fn same(value: &Value, terms: &ValueTerms, evaluation: &Evaluation) -> bool {
    let padded = |terms: &[Term], expected: &[u8]| {
        let bytes = evaluation.bytes(terms);
        bytes
            .strip_prefix(expected)
            .is_some_and(|rest| rest.iter().all(|&byte| byte == 0))
    };
    match (value, terms) {
        (Value::Name(name), ValueTerms::Name { key }) => padded(key, &name.key()),
        (Value::Text(text), ValueTerms::Text { bytes, length }) => {
            padded(bytes, text) && evaluation.value(*length).word() == text.len() as u64
        }
        (Value::Number(number), ValueTerms::Number(term)) => {
            evaluation.value(*term).word() == *number
        }
        _ => false,
    }
}

pub fn show(values: &[Value]) -> Vec<String> {
    let show = |value: &Value| match value {
        Value::Name(name) => name.as_str().to_owned(),
        Value::Text(text) => String::from_utf8(text.clone()).unwrap(),
        Value::Number(number) => number.to_string(),
    };
    values.iter().map(show).collect()
}
