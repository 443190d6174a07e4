//! Thompson's construction, from the end backwards, so that rules share equal endings.

use std::collections::HashMap;

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Look, Repetition};
use regex_syntax::utf8::Utf8Sequences;

use super::{ByteSet, MAX_NODES};
use crate::syntax::LookAround;
use crate::{Contexts, Error, Neighbour};

/// A Unicode class of up to so many characters, such as a letter in any case, has their `\u` forms.
const MOST_SPELLED: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Accept,
    Byte(ByteSet, usize),
    Behind(ByteSet, usize),
    Ahead(ByteSet, usize),
    Split(Vec<usize>),
}

pub(super) struct Graph {
    pub nodes: Vec<Node>,
    shared: HashMap<Node, usize>,
    /// A repetition is shared whole or not at all, so that a counter can stand for it.
    repetitions: HashMap<(String, usize), usize>,
    decodes: bool,
}

impl Graph {
    pub const ACCEPT: usize = 0;

    /// Also gives the first node.
    pub fn new(rules: &[Hir], decodes: bool) -> Result<(Self, usize), Error> {
        let mut graph = Self {
            nodes: vec![Node::Accept],
            shared: HashMap::new(),
            repetitions: HashMap::new(),
            decodes,
        };
        let first = graph.any_of(rules, Self::ACCEPT)?;
        Ok((graph, first))
    }

    fn push(&mut self, node: Node) -> Result<usize, Error> {
        if self.nodes.len() == MAX_NODES {
            return Err(Error::TooLarge);
        }
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    fn node(&mut self, node: Node) -> Result<usize, Error> {
        if let Some(&index) = self.shared.get(&node) {
            return Ok(index);
        }
        let index = self.push(node.clone())?;
        self.shared.insert(node, index);
        Ok(index)
    }

    fn any_of(&mut self, parts: &[Hir], next: usize) -> Result<usize, Error> {
        let firsts: Result<_, _> = parts.iter().map(|it| self.part(it, next)).collect();
        self.node(Node::Split(firsts?))
    }

    fn sequence(&mut self, classes: &[ByteSet], next: usize) -> Result<usize, Error> {
        (classes.iter()).try_rfold(next, |next, &it| self.node(Node::Byte(it, next)))
    }

    fn part(&mut self, hir: &Hir, next: usize) -> Result<usize, Error> {
        if let Some(class) = one_byte(hir) {
            return self.node(Node::Byte(class, next));
        }
        match hir.kind() {
            HirKind::Empty => Ok(next),
            HirKind::Look(look) => self.anchor(*look, next),
            HirKind::Literal(it) => self.literal(&it.0, next),
            HirKind::Class(Class::Unicode(it)) => self.characters(it, next),
            HirKind::Class(Class::Bytes(_)) => unreachable!("it is one byte"),
            HirKind::Capture(it) => match it.name.as_deref().and_then(LookAround::named) {
                Some(look) => self.look_around(look, &it.sub, next),
                None => self.part(&it.sub, next),
            },
            HirKind::Concat(parts) => parts.iter().try_rfold(next, |next, it| self.part(it, next)),
            HirKind::Alternation(parts) => self.any_of(parts, next),
            HirKind::Repetition(it) => {
                // `(?:a+)?` and `a+?` are displayed alike.
                let key = (format!("{hir:?}"), next);
                if let Some(&first) = self.repetitions.get(&key) {
                    return Ok(first);
                }
                let first = self.repetition(it, next)?;
                self.repetitions.insert(key, first);
                Ok(first)
            }
        }
    }

    fn literal(&mut self, bytes: &[u8], mut next: usize) -> Result<usize, Error> {
        for chunk in Vec::from_iter(bytes.utf8_chunks()).iter().rev() {
            next = self.sequence(&exactly(chunk.invalid()), next)?;
            for character in chunk.valid().chars().rev() {
                let plain = self.sequence(&exactly(character.to_string().as_bytes()), next)?;
                next = match self.decodes && !character.is_ascii() {
                    true => {
                        let escaped = self.sequence(&in_json(character), next)?;
                        self.node(Node::Split(vec![plain, escaped]))?
                    }
                    false => plain,
                };
            }
        }
        Ok(next)
    }

    fn characters(&mut self, class: &ClassUnicode, next: usize) -> Result<usize, Error> {
        let encodings = (class.iter()).flat_map(|it| Utf8Sequences::new(it.start(), it.end()));
        let mut forms: Vec<Vec<_>> = encodings
            .map(|it| (it.into_iter().map(|it| ByteSet::range(it.start, it.end))).collect())
            .collect();
        let wide = (class.iter().flat_map(|it| it.start()..=it.end())).filter(|it| !it.is_ascii());
        let wide = Vec::from_iter(wide.take(MOST_SPELLED + 1));
        if self.decodes && wide.len() <= MOST_SPELLED {
            forms.extend(wide.into_iter().map(in_json));
        }
        let firsts: Result<_, _> = forms.iter().map(|it| self.sequence(it, next)).collect();
        self.node(Node::Split(firsts?))
    }

    fn anchor(&mut self, look: Look, next: usize) -> Result<usize, Error> {
        let contexts = Contexts::of(look)?;
        let set = |kinds: [bool; 4]| {
            ByteSet::matching(|it| kinds[Neighbour::of(it) as usize]).with_edge(kinds[0])
        };
        let rows = Neighbour::ALL.map(|before| Neighbour::ALL.map(|it| contexts.has(before, it)));
        let mut cases = Vec::new();
        for row in std::collections::BTreeSet::from(rows) {
            let ahead = self.node(Node::Ahead(set(row), next))?;
            cases.push(self.node(Node::Behind(set(rows.map(|it| it == row)), ahead))?);
        }
        self.node(Node::Split(cases))
    }

    fn look_around(&mut self, look: LookAround, inner: &Hir, next: usize) -> Result<usize, Error> {
        let class = one_byte(inner).ok_or(Error::LongLookAround)?;
        let class = match look.is_negative {
            true => class.complement(),
            false => class,
        };
        self.node(match look.is_behind {
            true => Node::Behind(class, next),
            false => Node::Ahead(class, next),
        })
    }

    fn repetition(&mut self, it: &Repetition, next: usize) -> Result<usize, Error> {
        let class = one_byte(&it.sub);
        // Each round adds a node, so the limit on nodes bounds the work.
        let once = |graph: &mut Self, next| match class {
            Some(class) => graph.push(Node::Byte(class, next)),
            None => {
                let first = graph.part(&it.sub, next)?;
                graph.push(Node::Split(vec![first]))
            }
        };
        let (mut first, mut plain) = (next, it.min);
        match it.max {
            Some(max) => {
                for _ in it.min..max {
                    let more = once(self, first)?;
                    first = self.push(Node::Split(vec![more, next]))?;
                }
            }
            None => {
                let fork = self.push(Node::Accept)?;
                let again = once(self, fork)?;
                self.nodes[fork] = Node::Split(vec![again, next]);
                first = if it.min == 0 { fork } else { again };
                plain = plain.saturating_sub(1);
            }
        }
        (0..plain).try_fold(first, |next, _| once(self, next))
    }
}

/// Its class, if it matches exactly one byte.
fn one_byte(hir: &Hir) -> Option<ByteSet> {
    let class = match hir.kind() {
        HirKind::Literal(it) if it.0.len() == 1 => return Some(ByteSet::of(&it.0)),
        HirKind::Class(Class::Bytes(it)) => it.clone(),
        HirKind::Class(Class::Unicode(it)) => it.to_byte_class()?,
        HirKind::Alternation(parts) => {
            return (parts.iter()).try_fold(ByteSet::NONE, |all, it| Some(all.or(one_byte(it)?)));
        }
        _ => return None,
    };
    let ranges = class.iter().map(|it| ByteSet::range(it.start(), it.end()));
    Some(ranges.fold(ByteSet::NONE, ByteSet::or))
}

fn exactly(bytes: &[u8]) -> Vec<ByteSet> {
    bytes.iter().map(|&it| ByteSet::of(&[it])).collect()
}

/// A character beyond ASCII as `\uXXXX`. The reader leaves these, as they stand for several bytes.
fn in_json(character: char) -> Vec<ByteSet> {
    let spelled = |unit: &u16| {
        let digits = format!("{unit:04x}").into_bytes().into_iter();
        let digits = digits.map(|it| ByteSet::of(&[it, it.to_ascii_uppercase()]));
        exactly(b"\\u").into_iter().chain(digits)
    };
    (character.encode_utf16(&mut [0; 2]).iter())
        .flat_map(spelled)
        .collect()
}
