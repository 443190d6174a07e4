//! Response policy zones: zone files whose owner names, less the zone's own, are the entries.

use super::Problem;
use super::layers::{LISTED, PASS_BELOW, PASS_NAME};
use super::lines::{is_own_name, is_sink, parse_address, starts_like, trim};
use super::report::{Format, Reason};
use super::rules::{Reading, Rules};

const TYPES: [&str; 9] = [
    "soa", "ns", "cname", "a", "aaaa", "txt", "mx", "dname", "ptr",
];
const DIRECTIVES: [&str; 4] = ["$ttl", "$origin", "$include", "$generate"];
/// Owners that end in these match addresses or name servers.
const OTHER_TRIGGERS: [&str; 4] = [".rpz-ip", ".rpz-client-ip", ".rpz-nsip", ".rpz-nsdname"];

/// Names are lower-case, with no dot at the end.
#[derive(Default)]
pub(super) struct Zone {
    origin: String,
    /// The zone's own name: the owner of its SOA record, or else the first origin.
    apex: Option<String>,
    owner: String,
    in_parentheses: bool,
    /// The last line that ended outside parentheses.
    last_closed: usize,
}

struct Record<'a> {
    owner: Option<&'a str>,
    kind: &'a str,
    data: &'a str,
}

/// Whether the line shows that its file is a zone.
pub(super) fn is_evidence(line: &str) -> bool {
    // A quick test first, since this sees every line of every list.
    if !line.starts_with(['$', '@']) && !line.ends_with('.') && !line.contains([';', '(']) {
        return false;
    }
    let line = line.split(';').next().unwrap_or(line).to_ascii_lowercase();
    let is_typical = |record: Record| match record.kind {
        "soa" => record.data.contains(['.', '@', '(']),
        "cname" => record.data.ends_with('.'),
        _ => false,
    };
    line.starts_with("$ttl") || line.starts_with("$origin") || record(&line).is_some_and(is_typical)
}

/// Whether a CNAME with this target leads nowhere.
pub(super) fn is_blocking_alias(target: &str) -> bool {
    matches!(target, "." | "*." | "rpz-drop.") || is_own_name(target)
}

/// `[owner] [ttl] [class] type data`, in lower case. An indented record may have no owner.
fn record(line: &str) -> Option<Record<'_>> {
    let after_owner = |skip| {
        let is_ttl = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_digit())
                && word.chars().all(|c| "0123456789smhdw".contains(c))
        };
        let words = line.split_whitespace().skip(skip);
        let mut words = words.skip_while(|&word| word == "in" || is_ttl(word));
        (words.next().filter(|kind| TYPES.contains(kind))).zip(words.next())
    };
    let is_indented = line.starts_with([' ', '\t']);
    let (owner, (kind, data)) = match after_owner(0).filter(|_| is_indented) {
        Some(fields) => (None, fields),
        None => (line.split_whitespace().next(), after_owner(1)?),
    };
    Some(Record { owner, kind, data })
}

impl Zone {
    /// `None` if the line is not part of a zone.
    pub(super) fn read(&mut self, line: &str, rules: &mut Rules) -> Option<Reading> {
        // A quick test first, since this sees every line of every list.
        let (first, is_alone) = match trim(line).split_once([' ', '\t']) {
            Some((first, _)) => (first, false),
            None => (trim(line), true),
        };
        let is_directive = DIRECTIVES.iter().any(|it| starts_like(first, it));
        let is_of_hosts =
            || first != "0" && parse_address(first).is_some() || line.starts_with("0 ");
        if !self.in_parentheses && !is_directive && (is_alone || is_of_hosts()) {
            return None;
        }
        let line = line.split(';').next().unwrap_or(line);
        let line = line.trim_start_matches('\u{feff}').to_ascii_lowercase();
        if self.in_parentheses {
            self.in_parentheses = !line.contains(')');
            return Some(Ok(()));
        }
        if let Some(directive) = trim(&line).strip_prefix('$').filter(|_| is_directive) {
            return Some(self.directive(directive));
        }
        let record = record(&line)?;
        self.in_parentheses = record.kind == "soa" && line.contains('(') && !line.contains(')');
        if let Some(owner) = record.owner {
            self.owner = self.absolute(owner);
        }
        Some(self.apply(&record, rules))
    }

    pub(super) fn note_line(&mut self, number: usize) {
        if !self.in_parentheses {
            self.last_closed = number;
        }
    }

    pub(super) fn finish(self) -> Result<(), Problem> {
        if self.in_parentheses {
            let problem = "the SOA record's parenthesis is never closed".to_owned();
            return Err(Problem::Line(self.last_closed + 1, problem));
        }
        Ok(())
    }

    fn directive(&mut self, text: &str) -> Reading {
        let mut words = text.split_whitespace();
        match words.next().zip(words.next()) {
            Some(("ttl", _)) => Ok(()),
            Some(("origin", name)) => {
                self.origin = self.absolute(name);
                // No entry can lie under a longer one, and the file must not grow it for ever.
                let kept = self.origin.floor_char_boundary(4 * zkmbc_sets::MAX_NAME);
                self.origin.truncate(kept);
                self.apex.get_or_insert_with(|| self.origin.clone());
                Ok(())
            }
            _ => Err(Reason::Setting),
        }
    }

    fn absolute(&self, name: &str) -> String {
        match name.strip_suffix('.') {
            Some(absolute) => absolute.to_owned(),
            None if name == "@" => self.origin.clone(),
            None if self.origin.is_empty() => name.to_owned(),
            None => format!("{name}.{}", self.origin),
        }
    }

    fn apply(&mut self, record: &Record, rules: &mut Rules) -> Reading {
        if record.kind == "soa" {
            self.apex = Some(self.owner.clone());
        }
        let apex = self.apex.as_deref().unwrap_or_default();
        if self.owner == apex {
            let is_zone_data = matches!(record.kind, "soa" | "ns" | "txt");
            return is_zone_data.then_some(()).ok_or(Reason::Setting);
        }
        let inside = (self.owner.strip_suffix(apex)).and_then(|rest| rest.strip_suffix('.'));
        let name = inside.unwrap_or(&self.owner);
        if OTHER_TRIGGERS.iter().any(|ending| name.ends_with(ending)) {
            return Err(Reason::Conditional);
        }
        // Old zones let a name pass with a CNAME to itself.
        let passes = [Some("rpz-passthru"), Some(name)].contains(&record.data.strip_suffix('.'));
        let flags = match record.kind {
            "cname" if passes && name.starts_with("*.") => PASS_BELOW,
            "cname" if passes => PASS_NAME,
            "cname" if record.data == "rpz-tcp-only." => return Err(Reason::Conditional),
            "cname" if is_blocking_alias(record.data) => LISTED,
            "a" | "aaaa" if parse_address(record.data).is_some_and(is_sink) => LISTED,
            "cname" | "a" | "aaaa" => return Err(Reason::Redirect),
            _ => return Err(Reason::Setting),
        };
        rules.add(Format::Rpz, name, flags)
    }
}
