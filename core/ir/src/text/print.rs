use std::collections::BTreeMap;

use zkmbc_r1cs::scalar::{MODULUS_DECIMAL, to_decimal};

use super::operator_name;
use crate::{Computation, Op, Origin, Sort, Table, Term, Value};

/// Writes a computation as CirC's `parse_computation` reads it.
pub fn print(computation: &Computation) -> String {
    let printer = Printer(computation);
    let conditions: Vec<_> = computation
        .assertions()
        .iter()
        .map(|a| a.condition)
        .collect();
    let (mut variables, mut given, mut computed) = (String::new(), String::new(), String::new());
    let mut recipes = Vec::new();
    for term in computation.terms() {
        let mut precompute = |name: &str, value: Term| {
            computed += &format!("\n      ({name} {})", computation.sort(value));
            recipes.push(value);
        };
        let public = match computation.op(term) {
            Op::Input { input, .. } => computation.interface().inputs[*input as usize].public,
            Op::Hint { .. } | Op::Answer(_) => false,
            Op::Lookup { set, serial, .. } => {
                for (index, &limb) in computation.operands(term).iter().enumerate() {
                    precompute(&format!("query:{set}:{serial}.{index}"), limb);
                }
                continue;
            }
            _ => continue,
        };
        let (name, sort) = (printer.name(term), computation.sort(term));
        match computation.op(term) {
            Op::Hint { .. } => precompute(&name, computation.operands(term)[0]),
            _ => given += &format!("\n      ({name} {sort})"),
        }
        let party = if public { "" } else { " (party 0)" };
        variables += &format!("\n      ({name} {sort}{party})");
    }

    let recipe_list: String = recipes
        .iter()
        .map(|&t| format!(" {}", printer.name(t)))
        .collect();
    let precomputed = printer.scope(&recipes, &format!("(tuple{recipe_list})"));
    let mut asserted = String::from("(and true");
    for assertion in computation.assertions() {
        let guard = assertion.guard.escape_debug();
        asserted += &format!("\n      {} ; {guard}", printer.name(assertion.condition));
    }
    let asserted = printer.scope(&conditions, &(asserted + "\n    )"));
    format!(
        "; zkmbc IR, version 1\n(computation\n  (metadata\n    (parties prover verifier)\n    \
         (inputs{variables})\n    (commitments))\n  (precompute\n    ({given})\n    \
         ({computed})\n  {precomputed})\n  {asserted})\n"
    )
}

struct Printer<'a>(&'a Computation);

impl Printer<'_> {
    /// `body` under a binding for each term that `roots` depend on.
    fn scope(&self, roots: &[Term], body: &str) -> String {
        let needed = self.0.reachable(roots.iter().copied(), false);
        let mut text = format!("(set_default_modulus {MODULUS_DECIMAL} (let (");
        let mut tables = BTreeMap::new();
        let mut origin = &Origin::default();
        for term in self.0.terms().filter(|term| needed[term.index()]) {
            let op = self.0.op(term);
            if op.is_free() || matches!(op, Op::Constant(_)) {
                continue;
            }
            if origin != self.0.origin(term) {
                origin = self.0.origin(term);
                text += &format!("\n    ; {}", origin.stage.escape_debug());
                text.extend(origin.line.map(|line| format!(", line {line}")));
            }
            let mut call = operator_name(op);
            if let Op::FitsInBits(bits) = op {
                // CirC evaluates `pf_fits_in_bits` as signed, and lowers it as unsigned.
                let element = self.name(self.0.operands(term)[0]);
                let [narrow, widen] =
                    [Op::FieldToBv(*bits), Op::BvToField].map(|it| operator_name(&it));
                call = format!("= ({widen} ({narrow} {element}))");
            }
            if let Op::Table(table) = op {
                let fresh = tables.len();
                let number = *tables.entry(table).or_insert(fresh);
                if number == fresh {
                    text += &format!("\n    (table{number} {})", table_literal(table));
                }
                call += &format!(" table{number}");
            }
            for &operand in self.0.operands(term) {
                call += &format!(" {}", self.name(operand));
            }
            text += &format!("\n    ({} ({call}))", self.name(term));
        }
        format!("{text})\n    {body}))")
    }

    fn name(&self, term: Term) -> String {
        match self.0.op(term) {
            Op::Constant(value) => literal(value),
            Op::Input { input, index } => {
                let name = &self.0.interface().inputs[*input as usize].name;
                format!("{}.{index}", identifier(name))
            }
            Op::Hint { name, index } => format!("hint:{}.{index}", identifier(name)),
            Op::Answer(index) => match self.0.op(self.0.operands(term)[0]) {
                Op::Lookup { set, serial, .. } => format!("answer:{set}:{serial}.{index}"),
                _ => unreachable!("an answer of something that is no lookup"),
            },
            _ => format!("t{}", term.index()),
        }
    }
}

/// CirC's identifiers hold no space, bracket, `;` or `#`.
fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

fn literal(value: &Value) -> String {
    match *value {
        Value::Bool(value) => value.to_string(),
        Value::BitVector { width, value } if width % 4 == 0 => {
            format!("#x{value:0digits$x}", digits = width as usize / 4)
        }
        Value::BitVector { width, value } => {
            format!("#b{value:0digits$b}", digits = width as usize)
        }
        Value::Field(element) => format!("#f{}", to_decimal(&element)),
        Value::Aggregate(_) => unreachable!("constants are scalars"),
    }
}

fn table_literal(table: &Table) -> String {
    let key = Sort::BitVector(table.values.len().ilog2());
    let entry = |&value| literal(&Value::bit_vector(table.width, value));
    let entries: Vec<_> = table.values.iter().map(entry).collect();
    format!("(#l {key} ({}))", entries.join(" "))
}
