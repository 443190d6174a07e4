//! From a policy that streams to the IR of its pieces.

use zkmbc_gadgets::{bytes, piece, record, search};
use zkmbc_ir::{Builder, Computation, Sort, Target, Term};
use zkmbc_lang::stream::{Comparison, Place, WEBSOCKET};
use zkmbc_lang::{Check, Condition, Policy};
use zkmbc_patterns::Pattern;
use zkmbc_protocols::ValueTerms;
use zkmbc_protocols::stream::HeadReader;
use zkmbc_r1cs::Label;
use zkmbc_statement::{CircuitId, Role, ServerName, input};

use crate::Error;
use crate::checks::Checks;

/// `depths` has that of each tree.
pub(crate) fn build(
    policy: &Policy,
    id: CircuitId,
    depths: &[usize],
) -> Result<Computation, Error> {
    let (b, searches) = (
        Builder::for_target(Target::Bits),
        !policy.body_patterns().is_empty(),
    );
    let Some(length) = id.max_record.filter(|_| policy.streams() && !id.http2) else {
        return Err(Error::NoCircuit(id));
    };
    let open = |trees| {
        record::open(
            &b,
            id.cipher,
            &policy.channel.with_max_record(length),
            trees,
        )
    };
    let head_state =
        |reader: &HeadReader| b.held(input::HEAD_STATE, Sort::Bool, reader.state_len());
    match id.role {
        Role::Unread if !searches => piece::assert_is_data(&b, id.cipher),
        // A client builds what a bundle names, before it knows whether to trust that.
        _ if length > policy.channel.max_record => return Err(Error::NoCircuit(id)),
        Role::Head => {
            let (reader, record) = (head_reader(policy), open(0).plaintext);
            let is_first = b.stage("inputs", || b.public(input::IS_FIRST, Sort::Bool, 1)[0]);
            b.keep(
                input::HEAD_STATE,
                &reader.read(&b, &head_state(&reader), &record, is_first),
            );
        }
        Role::HeadEnd => {
            let (reader, opened) = (head_reader(policy), open(depths.len()));
            piece::assert_known(&b, &opened.plaintext.bytes);
            let trees = opened.roots.into_iter().zip(depths.iter().copied());
            judge_head(&b, policy, &reader, &head_state(&reader), trees.collect());
        }
        Role::Known => piece::assert_known(&b, &open(0).plaintext.bytes),
        Role::Body if searches => search_body(&b, policy, &open(0).plaintext),
        _ => return Err(Error::NoCircuit(id)),
    }
    Ok(b.finish())
}

pub(crate) fn head_reader(policy: &Policy) -> HeadReader {
    let of_text = |it: Comparison| match policy.place(it.extract)? {
        Place::Text(subject) => Some((subject.clone(), it.condition.test(Some(&subject))?)),
        _ => None,
    };
    HeadReader {
        comparisons: policy.comparisons().filter_map(of_text).collect(),
        forbids_encoding: policy.forbids_encoding(),
    }
}

/// Asserts every check, and leaves the body's checks what they need of the head.
fn judge_head(
    b: &Builder,
    policy: &Policy,
    reader: &HeadReader,
    state: &[Term],
    trees: Vec<(Term, usize)>,
) {
    let (kind, host) = b.stage("inputs", || {
        let kind = b.public(input::BODY_KIND, Sort::Bool, 3);
        (
            [kind[0], kind[1], kind[2]],
            b.public(input::SERVER_NAME, Sort::BitVector(8), ServerName::LEN),
        )
    });
    let (head, [has_length, _, is_upgrade]) = (reader.finish(b, state, kind), kind);
    let if_upgraded = |term| b.ite(is_upgrade, term, b.bv(b.width(term), 0));
    let value = |extract| match policy.place(extract) {
        Some(Place::Method) => head.method.clone(),
        Some(Place::Version) => head.version.clone(),
        Some(Place::Host) => ValueTerms::Name { key: host.clone() },
        Some(Place::Upgrade) => ValueTerms::Text {
            bytes: (bytes::constant(b, WEBSOCKET.as_bytes())
                .into_iter()
                .map(if_upgraded))
            .collect(),
            length: if_upgraded(b.bv(16, WEBSOCKET.len() as u64)),
        },
        _ => ValueTerms::Number(b.byte(0)),
    };
    let values = Vec::from_iter((0..policy.extracts.len()).map(value));
    let mut whole_values = Checks::new(b, policy, &values, Vec::new(), trees);
    let (mut decisions, mut kept) = (head.decisions.iter(), Vec::new());
    for check in &policy.checks {
        let is_of_body = policy.checks_of_body().any(|it| std::ptr::eq(it, check));
        assert(b, check, &mut |it| {
            let shown = match (policy.place(it.extract), it.condition) {
                (Some(Place::Body), Condition::Matches { pattern, .. }) => {
                    return b.or(has_length, b.bool(!pattern.is_match(b"")));
                }
                (Some(Place::Text(_)), _) => {
                    let decision = decisions
                        .next()
                        .expect("each comparison of a text has a test");
                    if it.is_wanted {
                        decision.is_true
                    } else {
                        decision.is_false
                    }
                }
                (Some(Place::Method), _) => b.and(
                    b.not(head.has_lower_case),
                    whole_values.shown(it.condition, it.is_wanted),
                ),
                _ => whole_values.shown(it.condition, it.is_wanted),
            };
            kept.extend(is_of_body.then_some(shown));
            shown
        });
    }
    if !policy.body_patterns().is_empty() {
        kept.resize(
            body_state_len(policy, &joined_checks(policy)).1,
            b.bool(false),
        );
        b.keep(input::BODY_STATE, &kept);
    }
}

/// The checks on the body. Those that only deny a pattern become one, whose search decodes the body
/// once. They read nothing of the head, so the others find its bits in their order.
fn joined_checks(policy: &Policy) -> Vec<Check> {
    let lone_pattern = |check: &Check| match check.condition.comparisons()[..] {
        [
            Comparison {
                condition: Condition::Matches { pattern, .. },
                ..
            },
        ] if matches!(&check.condition, Condition::Not(it) if matches!(**it, Condition::Matches { .. })) => {
            Some(pattern.clone())
        }
        _ => None,
    };
    let (lone, others): (Vec<_>, Vec<_>) =
        (policy.checks_of_body().cloned()).partition(|it| lone_pattern(it).is_some());
    let patterns = Vec::from_iter(lone.iter().filter_map(lone_pattern));
    // Together they may be too large for one pattern.
    match (&lone[..], Pattern::any_of(&patterns)) {
        ([first, _, ..], Ok(pattern)) => {
            let (mut joined, extract) = (first.clone(), first.condition.comparisons()[0].extract);
            joined.condition = Condition::Not(
                Condition::Matches {
                    extract,
                    pattern,
                    watched: None,
                }
                .into(),
            );
            [vec![joined], others].concat()
        }
        _ => [lone, others].concat(),
    }
}

/// The bits for comparisons of the head, and with the searches' memories after them.
fn body_state_len(policy: &Policy, checks: &[Check]) -> (usize, usize) {
    let (mut of_head, mut memories) = (0, 0);
    for comparison in checks.iter().flat_map(|it| it.condition.comparisons()) {
        match comparison.condition {
            Condition::Matches { pattern, .. } if policy.is_of_body(&comparison) => {
                memories += search::memory_len(pattern)
            }
            _ => of_head += 1,
        }
    }
    (of_head, of_head + memories)
}

/// Asserts the body's checks as if it ended here, since the client need not send more.
fn search_body(b: &Builder, policy: &Policy, record: &zkmbc_gadgets::RecordTerms) {
    let checks = joined_checks(policy);
    let (of_head, length) = body_state_len(policy, &checks);
    let before = b.held(input::BODY_STATE, Sort::Bool, length);
    let (mut shown, mut after) = (before.iter().copied(), before[..of_head].to_vec());
    for check in &checks {
        assert(b, check, &mut |it| match it.condition {
            Condition::Matches { pattern, .. } if policy.is_of_body(&it) => {
                let memory = &before[after.len()..][..search::memory_len(pattern)];
                let outcome = search::resume(b, pattern, memory, &record.bytes, record.length);
                after.extend(outcome.memory);
                b.not(outcome.matches)
            }
            _ => shown.next().expect("the head has kept a bit for each"),
        });
    }
    b.keep(input::BODY_STATE, &after);
}

/// `show` is asked of each comparison in turn whether it has the value that is wanted of it.
pub(crate) fn assert(b: &Builder, check: &Check, show: &mut dyn FnMut(Comparison) -> Term) {
    fn join(
        b: &Builder,
        condition: &Condition,
        is_wanted: bool,
        shown: &mut dyn Iterator<Item = Term>,
    ) -> Term {
        match condition {
            Condition::Not(inner) => join(b, inner, !is_wanted, shown),
            Condition::And(parts) | Condition::Or(parts) => {
                let parts = Vec::from_iter(parts.iter().map(|it| join(b, it, is_wanted, shown)));
                match matches!(condition, Condition::And(_)) == is_wanted {
                    true => b.all(&parts),
                    false => b.any(&parts),
                }
            }
            _ => shown.next().expect("there is one for each comparison"),
        }
    }
    b.line(check.line as u32, || {
        b.stage(Label::CHECK_STAGE, || {
            let shown = &mut check.condition.comparisons().into_iter().map(show);
            b.assert("the check holds", join(b, &check.condition, true, shown));
        })
    });
}
