//! Reads a computation: its variables, how hints are computed, and what is asserted.

use std::collections::VecDeque;

use super::syntax::{self, Expression, Shape};
use super::terms::{Reader, scalar_sort};
use crate::{Builder, Computation, Error, Op, Sort, Term};

/// Reads CirC's text for a computation over scalar variables and the operators of [`Op`].
///
/// The text has at most 256 MiB, and nests at most 128 deep.
pub fn parse(text: &str) -> Result<Computation, Error> {
    let whole = syntax::read(text)?;
    let [metadata, precompute, outputs @ ..] = whole.after("computation")? else {
        return Err(whole.error("expected metadata, a precomputation and terms"));
    };
    let [_parties, inputs, _commitments] = metadata.after("metadata")? else {
        return Err(metadata.error("expected parties, inputs and commitments"));
    };
    let variables = inputs.after("inputs")?.iter().map(Variable::new);
    let variables = variables.collect::<Result<Vec<_>, _>>()?;

    let builder = Builder::new();
    let mut reader = Reader {
        builder: &builder,
        names: Default::default(),
        sizes: Default::default(),
    };
    let mut recipes = Recipes::new(precompute)?;
    let mut inputs_seen = Vec::new();
    for group in variables.chunk_by(|a, b| a.group() == b.group() && !a.name.starts_with("hint:")) {
        let terms = declare(group, &mut reader, &mut recipes, &mut inputs_seen)?;
        reader.names.extend(group.iter().map(|v| v.name).zip(terms));
    }
    for output in outputs {
        let condition = reader.term(output)?;
        if builder.sort(condition) != Sort::Bool {
            return Err(output.error("an asserted term must be a boolean"));
        }
        builder.assert("assertion", condition);
    }
    Ok(builder.finish())
}

struct Variable<'t, 'a> {
    text: &'t Expression<'a>,
    name: &'a str,
    sort: Sort,
    public: bool,
}

impl<'t, 'a> Variable<'t, 'a> {
    fn new(text: &'t Expression<'a>) -> Result<Self, Error> {
        let Some((name, [sort, party @ ..])) = text.form() else {
            return Err(text.error("expected `(NAME SORT)` or `(NAME SORT (party N))`"));
        };
        for item in party {
            item.after("party")?;
        }
        Ok(Self {
            text,
            name,
            sort: scalar_sort(sort)?,
            public: party.is_empty(),
        })
    }

    /// The name without its index.
    fn group(&self) -> &'a str {
        match self.name.rsplit_once('.') {
            Some((group, index)) if index.parse::<u32>().is_ok() => group,
            _ => self.name,
        }
    }
}

/// Makes the terms of an input, of a lookup's answers, or of one hint.
fn declare<'a>(
    group: &[Variable<'_, 'a>],
    reader: &mut Reader<'a, '_>,
    recipes: &mut Recipes<'_, 'a>,
    inputs_seen: &mut Vec<&'a str>,
) -> Result<Vec<Term>, Error> {
    let (first, builder) = (&group[0], reader.builder);
    let name = first.group();
    let mismatch = || {
        first
            .text
            .error(format!("the sorts or parties of {name:?} do not agree"))
    };
    if group
        .iter()
        .any(|v| (&v.sort, v.public) != (&first.sort, first.public))
    {
        return Err(mismatch());
    }
    if let Some(value) = recipes.take(reader, |output| output == first.name)? {
        if builder.sort(value) != first.sort || first.public || group.len() > 1 {
            return Err(mismatch());
        }
        return Ok(vec![builder.hint(name.trim_start_matches("hint:"), value)]);
    }
    if let Some((set, serial)) = name.strip_prefix("answer:").and_then(|n| n.split_once(':')) {
        let prefix = format!("query:{set}:{serial}.");
        let mut query = Vec::new();
        while let Some(limb) = recipes.take(reader, |output| output.starts_with(&prefix))? {
            query.push(limb);
        }
        let fields =
            first.sort == Sort::Field && query.iter().all(|&t| builder.sort(t) == Sort::Field);
        let set: u16 = set
            .parse()
            .ok()
            .filter(|_| fields && !first.public)
            .ok_or_else(mismatch)?;
        return Ok(builder.lookup(set.into(), &query, group.len()));
    }
    if inputs_seen.contains(&name) {
        return Err(first.text.error(format!("{name:?} is declared twice")));
    }
    inputs_seen.push(name);
    let input = if first.public {
        Builder::public
    } else {
        Builder::private
    };
    Ok(input(builder, name, first.sort.clone(), group.len()))
}

/// The precomputation. A recipe may use earlier hints, so its bindings are read
/// only as far as the next output needs.
struct Recipes<'t, 'a> {
    bindings: &'t [Expression<'a>],
    outputs: VecDeque<(&'a str, &'t Expression<'a>)>,
}

impl<'t, 'a> Recipes<'t, 'a> {
    fn new(text: &'t Expression<'a>) -> Result<Self, Error> {
        let [_inputs, outputs, body] = text.after("precompute")? else {
            return Err(text.error("expected inputs, outputs and a tuple"));
        };
        let body = match body.form() {
            Some(("set_default_modulus", [_, body])) => body,
            _ => body,
        };
        let (bindings, tuple) = match body.form() {
            Some(("let", [bindings, tuple])) => (bindings.list()?, tuple),
            _ => (&[][..], body),
        };
        let values = tuple
            .after("#t")
            .or_else(|_| tuple.after(&super::operator_name(&Op::Tuple)))?;
        let name = |output: &Expression<'a>| match output.form() {
            Some((name, [_sort])) => Ok(name),
            _ => Err(output.error("expected `(NAME SORT)`")),
        };
        let names = outputs
            .list()?
            .iter()
            .map(name)
            .collect::<Result<Vec<_>, _>>()?;
        if names.len() != values.len() {
            return Err(tuple.error("expected one term for each output"));
        }
        let outputs = names.into_iter().zip(values).collect();
        Ok(Self { bindings, outputs })
    }

    /// The term of the next output, if its name is `wanted`.
    fn take(
        &mut self,
        reader: &mut Reader<'a, '_>,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<Term>, Error> {
        let Some((_, value)) = self.outputs.pop_front_if(|(name, _)| wanted(name)) else {
            return Ok(None);
        };
        while !is_ready(value, reader)
            && let Some((binding, rest)) = self.bindings.split_first()
        {
            reader.bind(binding)?;
            self.bindings = rest;
        }
        reader.term(value).map(Some)
    }
}

/// Whether every operand in `text` is a literal or has been bound.
fn is_ready(text: &Expression, reader: &Reader) -> bool {
    match &text.shape {
        Shape::Atom(atom) => {
            atom.starts_with('#') || atom.parse::<bool>().is_ok() || reader.names.contains_key(atom)
        }
        Shape::List(items) => items.iter().skip(1).all(|item| is_ready(item, reader)),
    }
}
