//! An IR builder against its specification, which is IR too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use zkmbc_ir::{Builder, Computation, Target, Term};
use zkmbc_r1cs::{Circuit, CostModel, Digest};

use crate::Usage;
use crate::coverage::{Guard, TARGETS};
use crate::encode::{Prover, Symbolic, Terms};
use crate::formula::{Formula, Model, Strategy};
use crate::subject::{Claim, Kind, Problem, Replay, Subject};
use crate::witness::Witness;

/// What a builder promises. These terms hold no hint of their own, and are never lowered.
pub(crate) struct Contract {
    /// What the caller makes sure of.
    pub given: Vec<Term>,
    /// Whether the specification accepts the inputs.
    pub accepts: Term,
    /// Whether the builder's results are the specification's.
    pub agrees: Term,
}

impl Contract {
    /// For a builder that takes every input and gives `actual`.
    pub fn function(b: &Builder, actual: &[Term], expected: &[Term]) -> Self {
        assert_eq!(actual.len(), expected.len());
        let equal = |(&actual, &expected)| b.verbatim(|| b.eq(actual, expected));
        let pairs: Vec<_> = actual.iter().zip(expected).map(equal).collect();
        Self::property(b, b.verbatim(|| b.all(&pairs)))
    }

    /// For a builder that takes every input, and whose results make `agrees` true.
    pub fn property(b: &Builder, agrees: Term) -> Self {
        Self {
            given: Vec::new(),
            accepts: b.bool(true),
            agrees,
        }
    }

    /// Names inputs that must equal a hash, which a solver cannot compute. When a model is
    /// replayed, they are filled in, in this order. No proof depends on them.
    pub fn with_digests(self, digests: impl IntoIterator<Item = Digests>) -> Specification {
        Specification {
            contract: self,
            digests: digests.into_iter().collect(),
        }
    }
}

/// Inputs, and terms that give the values which they have in an honest proof.
pub(crate) type Digests = (Vec<Term>, Vec<Term>);

/// A contract, with help for finding real examples of it.
pub(crate) struct Specification {
    contract: Contract,
    digests: Vec<Digests>,
}

impl From<Contract> for Specification {
    fn from(contract: Contract) -> Self {
        contract.with_digests([])
    }
}

type Build = dyn Fn(&Builder) -> Specification + Send + Sync;
type GuardFilter = dyn Fn(&str) -> bool + Send + Sync;

/// The circuits of which an obligation speaks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Field,
    Bits,
    /// Its code builds the same terms for both targets, which a test checks.
    Shared,
}

/// One instance of a builder with its contract.
pub(crate) struct Gadget {
    name: String,
    kind: Kind,
    form: Form,
    /// A circuit uses this gadget if it has a stage of one of these names.
    stages: Vec<String>,
    required_stage: Option<String>,
    build: Arc<Build>,
    built: OnceLock<(Computation, Specification)>,
    lowered: OnceLock<Result<Circuit, String>>,
    only: Option<Claim>,
    mutated: Arc<GuardFilter>,
    opaque_stages: Vec<&'static str>,
    strategy: Strategy,
}

impl Gadget {
    pub fn new<S: Into<Specification>>(
        name: impl Into<String>,
        stage: &str,
        build: impl Fn(&Builder) -> S + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            kind: Kind::Gadget,
            form: Form::Field,
            stages: vec![stage.to_owned()],
            required_stage: None,
            build: Arc::new(move |b| build(b).into()),
            lowered: OnceLock::new(),
            built: OnceLock::new(),
            only: None,
            opaque_stages: Vec::new(),
            strategy: Strategy::default(),
            mutated: Arc::new(|_| true),
        }
    }

    pub fn parser(
        name: impl Into<String>,
        stage: &str,
        build: impl Fn(&Builder) -> Contract + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, stage, build)
            .of_kind(Kind::Parser)
            .solved_by(Strategy::Bits)
            .shared()
    }

    /// Builds it for bits, where alone it then counts.
    pub fn on_bits(self) -> Self {
        Self {
            name: format!("bits/{}", self.name),
            form: Form::Bits,
            ..self
        }
    }

    /// Counts it on bits too.
    pub fn shared(self) -> Self {
        Self {
            form: Form::Shared,
            ..self
        }
    }

    /// One obligation for each target, of code that has two forms and one contract.
    pub fn in_each_form(self) -> [Self; 2] {
        let twin = Self {
            name: self.name.clone(),
            stages: self.stages.clone(),
            required_stage: self.required_stage.clone(),
            build: self.build.clone(),
            built: OnceLock::new(),
            lowered: OnceLock::new(),
            mutated: self.mutated.clone(),
            opaque_stages: self.opaque_stages.clone(),
            ..self
        };
        let form = Form::Field;
        [Self { form, ..self }, twin.on_bits()]
    }

    /// What it is built for.
    pub fn target(&self) -> Target {
        match self.form {
            Form::Field | Form::Shared => Target::Field,
            Form::Bits => Target::Bits,
        }
    }

    pub fn holds_on(&self, target: Target) -> bool {
        self.form == Form::Shared || self.target() == target
    }

    pub fn solved_by(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    pub fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn also_in(mut self, stage: &str) -> Self {
        self.stages.push(stage.to_owned());
        self
    }

    /// Proves the contract for any meaning of the arithmetic in this stage, so that the solver
    /// need not look into a hash or a cipher that both sides share.
    pub fn abstracting(mut self, stage: &'static str) -> Self {
        self.opaque_stages.push(stage);
        self
    }

    /// Only circuits that also have this stage use the gadget.
    pub fn only_with(self, stage: &str) -> Self {
        Self {
            required_stage: Some(stage.to_owned()),
            ..self
        }
    }

    pub fn is_used_on(&self, target: Target, usage: &Usage) -> bool {
        let is_there = |stage| usage.on(target).stages.contains(stage);
        self.holds_on(target)
            && self.stages.iter().any(is_there)
            && self.required_stage.iter().all(is_there)
    }

    pub fn is_used_by(&self, usage: &Usage) -> bool {
        TARGETS.iter().any(|&it| self.is_used_on(it, usage))
    }

    /// Every stage that selects this gadget, or that it leaves opaque.
    pub fn named_stages(&self) -> impl Iterator<Item = &str> {
        let selecting = self.stages.iter().chain(&self.required_stage);
        (selecting.map(String::as_str)).chain(self.opaque_stages.iter().copied())
    }

    /// Whether the proof of soundness has this guard, as a circuit has it in this stage.
    pub fn covers(&self, Guard { stage, name }: &Guard) -> bool {
        let is_own_stage = self.stages.contains(stage);
        self.only != Some(Claim::Complete)
            && (self.computation().assertions().iter())
                .any(|it| it.guard == *name && (is_own_stage || Guard::of(it).stage == *stage))
    }

    pub fn only_sound(self) -> Self {
        Self {
            only: Some(Claim::Sound),
            ..self
        }
    }

    pub fn only_complete(self) -> Self {
        Self {
            only: Some(Claim::Complete),
            ..self
        }
    }

    /// Picks the guards that are dropped in turn. By default all are.
    pub fn mutating(self, mutated: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self {
            mutated: Arc::new(mutated),
            ..self
        }
    }

    pub fn computation(&self) -> &Computation {
        &self.built().0
    }

    fn built(&self) -> &(Computation, Specification) {
        self.built.get_or_init(|| {
            let builder = Builder::for_target(self.target());
            let specification = (self.build)(&builder);
            (builder.finish(), specification)
        })
    }

    /// Those that its mutants drop.
    pub fn guards(&self) -> Vec<&str> {
        let guards = self
            .computation()
            .assertions()
            .iter()
            .map(|assertion| assertion.guard.as_str());
        let mutated = |guard: &&str| self.only != Some(Claim::Complete) && (self.mutated)(guard);
        guards
            .filter(mutated)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// Whether the witness fails some of the real constraints, and only those of this guard.
    /// A program on bits runs only within a proof, so there the assertions stand for them.
    fn fails_only(&self, guard: &str, witness: &Witness) -> Result<bool, String> {
        if self.target() == Target::Bits {
            let evaluation = witness.evaluate(self.computation())?;
            let guards = BTreeSet::from_iter(evaluation.failures().map(|it| &*it.guard));
            return Ok(guards == BTreeSet::from([guard]));
        }
        let lower = || {
            zkmbc_lower::lower(self.computation(), CostModel::default())
                .map_err(|error| error.to_string())
        };
        let circuit = self.lowered.get_or_init(lower).as_ref()?;
        let assignment = circuit
            .solve_with(&witness.inputs, witness, &witness.hints)
            .map_err(|error| error.to_string())?;
        let failing = circuit.labels().filter(|(rows, _)| {
            rows.clone()
                .any(|row| !circuit.r1cs().row_holds(row, &assignment))
        });
        let guards: BTreeSet<_> = failing.map(|(_, label)| label.guard.as_deref()).collect();
        Ok(guards == BTreeSet::from([Some(guard)]))
    }
}

impl Subject for Gadget {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn kind(&self) -> Kind {
        self.kind
    }

    fn digest(&self) -> Digest {
        let (computation, Specification { contract, .. }) = self.built();
        let promises = (
            &contract.given,
            contract.accepts,
            contract.agrees,
            self.claims(),
        );
        crate::evidence::digest_of(computation, &format!("{} {promises:?}", self.name))
    }

    fn claims(&self) -> Vec<Claim> {
        match self.only {
            Some(claim) => vec![claim],
            // With nothing asserted, there is nothing that an honest prover could fail.
            None if self.computation().assertions().is_empty() => vec![Claim::Sound],
            None => vec![Claim::Sound, Claim::Complete],
        }
    }

    fn mutants(&self) -> Vec<String> {
        self.guards()
            .iter()
            .map(|guard| format!("without \"{guard}\""))
            .collect()
    }

    fn problem(&self, claim: Claim) -> Result<Problem<'_>, String> {
        let (computation, Specification { contract, digests }) = self.built();
        let dropped = match claim {
            Claim::Mutant(index) => Some(self.guards()[index]),
            _ => None,
        };
        let kept = computation
            .assertions()
            .iter()
            .filter(|assertion| Some(assertion.guard.as_str()) != dropped);
        let asserted: Vec<_> = kept.map(|assertion| assertion.condition).collect();
        let (prover, premises, conclusions) = match claim {
            Claim::Complete => (Prover::Honest, vec![contract.accepts], asserted),
            _ => (
                Prover::Any,
                asserted,
                vec![contract.accepts, contract.agrees],
            ),
        };
        let premises = [&contract.given[..], &premises].concat();

        let mut formula = Formula::new(self.strategy);
        let roots = premises.iter().chain(&conclusions).copied();
        let fresh = |formula: &mut Formula, term| Symbolic::fresh(formula, computation.sort(term));
        let terms = Terms::encode(
            &mut formula,
            computation,
            roots,
            prover,
            self.opaque_stages.iter().copied(),
            fresh,
        );
        let (assumptions, goal) = (
            terms.all(&mut formula, &premises),
            terms.all(&mut formula, &conclusions),
        );
        let (chosen, forms): (Vec<_>, _) = terms
            .chosen
            .iter()
            .map(|(term, value)| (*term, value.form()))
            .unzip();
        let (observed, reader) = formula.reader(forms);

        let run = move |mut values: BTreeMap<_, _>, left_out: Option<usize>| {
            for (_, (inputs, honest)) in digests
                .iter()
                .enumerate()
                .filter(|(index, _)| Some(*index) != left_out)
            {
                let evaluation = Witness::new(computation, values.clone()).evaluate(computation)?;
                values.extend(
                    inputs
                        .iter()
                        .zip(honest)
                        .map(|(&input, &term)| (input, evaluation.value(term).element())),
                );
            }
            let witness = Witness::new(computation, values);
            let evaluation = witness.evaluate(computation)?;
            let hold =
                |terms: &[Term]| terms.iter().all(|&term| evaluation.value(term).word() == 1);
            let replay = Replay {
                assumptions_hold: hold(&premises),
                goal_holds: hold(&conclusions),
                values: witness.to_string(),
            };
            match dropped {
                Some(guard) if replay.refutes() && !self.fails_only(guard, &witness)? => Err(
                    "the counterexample does not tell the mutant's constraints from the real ones"
                        .to_owned(),
                ),
                _ => Ok(replay),
            }
        };
        let replay = Box::new(move |model: &Model, refuting: bool| {
            let values: BTreeMap<_, _> = chosen.iter().copied().zip(reader.values(model)).collect();
            // A counterexample may be one with a false digest.
            for left_out in (0..digests.len()).filter(|_| refuting) {
                let replay = run(values.clone(), Some(left_out))?;
                if replay.refutes() {
                    return Ok(replay);
                }
            }
            run(values, None)
        });
        Ok(Problem {
            formula,
            assumptions,
            goal,
            observed,
            replay,
        })
    }
}
