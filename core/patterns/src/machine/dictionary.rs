//! Tests a long list of keywords as a set.
//!
//! The last characters are kept in a window, and a hash of the last three sets one flag among a few
//! hundred. A *layer* holds at most one keyword for each flag, all of one length. So the bits of
//! its candidate are xors of the flags, and one comparison with the window tests the whole layer.

use std::collections::{BTreeMap, BTreeSet};

use regex_syntax::hir::{Hir, HirKind};

use super::window::Window;
use super::{Finding, Logic, Reader, Wire};

/// Fewer keywords cost less as states than a window and its flags do.
const FEWEST: usize = 160;
const HASHED: usize = 3;
/// A layer with fewer bytes of keywords costs more than their states.
const LEAST_BYTES: usize = 40;

/// The keywords of one length, by their hash.
type Layer = BTreeMap<usize, Vec<u8>>;

pub(super) struct Dictionary {
    /// For each bit of the hash, the bits of the last characters whose xor it is.
    masks: Vec<u32>,
    layers: Vec<Layer>,
}

/// The window knows the raw readings of a keyword's first two bytes. These need no others: a
/// longer tail of an escape starts with `0` or `u0`.
fn fits_window(keyword: &[u8]) -> bool {
    let is_plain = |it: &u8| (b' '..=b'~').contains(it) && !b"%\\+".contains(it);
    (2 + HASHED..=24).contains(&keyword.len())
        && keyword.iter().all(is_plain)
        && !keyword[..2].contains(&b' ')
        && !matches!(keyword, [b'0', ..] | [b'u', b'0', ..])
}

fn alternatives(hir: &Hir) -> &[Hir] {
    match hir.kind() {
        HirKind::Alternation(parts) => parts,
        _ => std::slice::from_ref(hir),
    }
}

fn keyword(hir: &Hir) -> Option<&[u8]> {
    match hir.kind() {
        HirKind::Literal(it) if fits_window(&it.0) => Some(&it.0),
        _ => None,
    }
}

impl Dictionary {
    /// Also gives the expressions that it leaves. `None` if it would not pay.
    pub fn of(expressions: &[Hir]) -> Option<(Self, Vec<Hir>)> {
        let parts = expressions.iter().flat_map(alternatives);
        let keywords = BTreeSet::from_iter(parts.clone().filter_map(keyword));
        (keywords.len() >= FEWEST).then_some(())?;
        // Any masks are correct. These are the top bits of a fixed multiplicative sequence.
        let masks = std::iter::successors(Some(1u64), |it| {
            Some(it.wrapping_mul(0xd134_2543_de82_ef95))
        });
        let masks = masks.skip(1).map(|it| (it >> 40) as u32);
        let mut this = Self {
            masks: masks
                .take((keywords.len() / 4).next_power_of_two().ilog2() as usize)
                .collect(),
            layers: Vec::new(),
        };
        for keyword in keywords {
            let hash = this.hash(keyword);
            let has_room = |it: &&mut Layer| length(it) == keyword.len() && !it.contains_key(&hash);
            match this.layers.iter_mut().find(has_room) {
                Some(layer) => drop(layer.insert(hash, keyword.to_vec())),
                None => this.layers.push([(hash, keyword.to_vec())].into()),
            }
        }
        this.layers
            .retain(|it| it.len() * length(it) >= LEAST_BYTES);
        let taken =
            BTreeSet::from_iter(this.layers.iter().flat_map(Layer::values).map(|it| &it[..]));
        let rest = parts.filter(|it| !keyword(it).is_some_and(|it| taken.contains(it)));
        let rest = rest.cloned().collect();
        (taken.len() >= FEWEST).then_some((this, rest))
    }

    fn hash(&self, keyword: &[u8]) -> usize {
        let last = keyword[keyword.len() - HASHED..].iter();
        let last = last.fold(0, |word, &it| word << 8 | u32::from(it));
        let bit = |hash, mask: &u32| hash << 1 | (mask & last).count_ones() as usize & 1;
        self.masks.iter().fold(0, bit)
    }

    pub fn build(&self, logic: &mut Logic, reader: &Reader) -> Finding {
        let longest = self.layers.iter().map(length).max().unwrap_or(HASHED);
        let window = Window::new(logic, reader, longest);
        let last = window.characters[..HASHED].concat();
        let mut flags = vec![Wire::TRUE];
        for mask in &self.masks {
            let those = (0..last.len()).filter(|it| mask >> it & 1 == 1);
            let bit = logic.sum(&Vec::from_iter(those.map(|it| last[it])));
            let halves = |&flag: &Wire| {
                let set = logic.and(flag, bit);
                [logic.xor(flag, set), set]
            };
            flags = flags.iter().flat_map(halves).collect();
        }
        let hits = Vec::from_iter(
            self.layers
                .iter()
                .map(|it| test(logic, it, &flags, &window)),
        );
        let found = logic.any(&hits);
        let found = super::lasting(logic, reader, found);
        Finding {
            found,
            matches: found,
        }
    }
}

fn length(layer: &Layer) -> usize {
    layer.values().next().map_or(0, Vec::len)
}

/// A flag with no keyword has the layer's first as its candidate, which can do no harm.
fn test(logic: &mut Logic, layer: &Layer, flags: &[Wire], window: &Window) -> Wire {
    let first = layer.values().next().expect("a layer has keywords");
    let byte = |at: usize| {
        let differences = layer
            .iter()
            .map(|(&hash, it)| (flags[hash], usize::from(it[at] ^ first[at])));
        let bits = logic
            .select(&Vec::from_iter(differences), 8)
            .into_iter()
            .zip(0..);
        Vec::from_iter(bits.map(|(bit, place)| bit.negated_if(first[at] >> place & 1 == 1)))
    };
    let candidate = Vec::from_iter((0..first.len()).map(byte));
    let second = first.len() - 2;
    let mut spells = |pairs: &[(&Vec<Wire>, &Vec<Wire>)], mut fixed: Vec<Wire>| {
        // What all candidates agree on is tested apart, so that layers share it.
        let mut varying = Vec::new();
        for (&actual, &wanted) in pairs.iter().flat_map(|it| it.0.iter().zip(it.1)) {
            let agrees = !logic.xor(actual, wanted);
            if wanted.gate() == 0 {
                &mut fixed
            } else {
                &mut varying
            }
            .push(agrees);
        }
        varying.push(logic.all(&fixed));
        logic.all(&varying)
    };
    let rest = Vec::from_iter(window.characters.iter().zip(candidate[2..].iter().rev()));
    let rest = spells(&rest, window.gaps[..second].iter().map(|&it| !it).collect());
    let decoded = spells(
        &[(&window.characters[second + 1], &candidate[0])],
        vec![!window.gaps[second]],
    );
    let raw = spells(&[(&window.before[second], &candidate[0])], Vec::new());
    let goes_on = spells(&[(&window.characters[second], &candidate[1])], Vec::new());
    let both_raw = [0, 1].map(|it| (&window.ends[it][second], &candidate[it]));
    let both_raw = spells(&both_raw, Vec::new());
    let either = logic.any(&[decoded, raw]);
    let starts = [logic.and(either, goes_on), both_raw];
    let starts = logic.any(&starts);
    logic.and(starts, rest)
}
