//! The text of a pattern that has several rules, or that decodes.
//!
//! It starts with `(*decoded)` or `(*raw)`, as no regular expression does. Its rules follow, with a
//! zero byte between them. So one text is all that a bundle needs to hold of any pattern.

use crate::machine::{self, Rules};
use crate::{Detector, Error, Pattern, gaps, syntax};
use regex_syntax::ast;

const DECODED: &str = "(*decoded)";
const RAW: &str = "(*raw)";
/// Starts an expression that must match as well as the one before it.
const AND: &str = "(*and)";
const SEPARATOR: &str = "\0";
const MAX_TEXT: usize = 1 << 20;

/// Whether it decodes, and its rules. `None` for a plain expression.
pub(crate) fn split(source: &str) -> Option<(bool, &str)> {
    let decoded = source.strip_prefix(DECODED).map(|it| (true, it));
    decoded.or(source.strip_prefix(RAW).map(|it| (false, it)))
}

fn verb(detector: Detector) -> String {
    format!("(*{})", detector.name())
}

/// `start` is where `text` stands in its pattern.
pub(crate) fn parse(text: &str, mut start: usize) -> Result<Rules, Error> {
    if text.len() > MAX_TEXT {
        return Err(Error::Unsupported("more than 1 MiB of rules"));
    }
    let mut rules = Rules::default();
    for rule in text.split(SEPARATOR) {
        let expression = |text: &str| match syntax::parse(text) {
            Err(Error::Syntax { offset, cause }) => Err(Error::Syntax {
                offset: start + rule.len() - text.len() + offset,
                cause,
            }),
            other => other.map(|it| it.0),
        };
        if let Some(detector) = Detector::ALL.into_iter().find(|&it| verb(it) == rule) {
            if !rules.detectors.contains(&detector) {
                rules.detectors.push(detector);
            }
        } else if let Some(second) = rule.strip_prefix(AND)
            && let Some(first) = rules.expressions.pop()
        {
            rules.pairs.push([first, expression(second)?]);
        } else {
            rules.expressions.push(expression(rule)?);
        }
        start += rule.len() + SEPARATOR.len();
    }
    Ok(rules)
}

/// An expression for any of the keywords, byte for byte.
pub fn keywords_expression(keywords: &[String]) -> String {
    match keywords {
        [] => "[a&&b]".to_owned(),
        _ => Vec::from_iter(keywords.iter().map(|it| regex_syntax::escape(it))).join("|"),
    }
}

/// One rule of a secret scanner.
pub struct Rule {
    text: String,
    /// Whether a wide gap in it has lost its upper bound.
    pub is_widened: bool,
}

impl Rule {
    /// It applies only to a text that holds one of the keywords, in any case, unless there are none.
    pub fn new(expression: &str, keywords: &[String]) -> Result<Self, Error> {
        let (written, _) = syntax::parse(expression)?;
        require_same_in_go(expression)?;
        let hir = gaps::unbounded(&written);
        let is_widened = hir != written;
        let mut text = match is_widened {
            true => without_zeros(&format!("(?u){}", gaps::printed(&hir))),
            false => without_zeros(expression),
        };
        let keywords = Vec::from_iter(keywords.iter().map(|it| it.to_ascii_lowercase()));
        let bytes = Vec::from_iter(keywords.iter().map(String::as_bytes));
        // Most rules spell their keywords out, and then need no second search.
        if !machine::implies(hir, &bytes)? && !keywords.is_empty() {
            let keywords = without_zeros(&keywords_expression(&keywords));
            text += &format!("{SEPARATOR}{AND}(?i){keywords}");
        }
        Ok(Self { text, is_widened })
    }
}

pub(crate) fn require_same_in_go(expression: &str) -> Result<(), Error> {
    let tree = ast::parse::Parser::new().parse(expression);
    tree.map_or(Ok(()), |tree| ast::visit(&tree, SameInGo))
}

/// The rules of scanners and of lists are written for Go, where these are plain characters.
struct SameInGo;

impl ast::Visitor for SameInGo {
    type Output = ();
    type Err = Error;

    fn finish(self) -> Result<(), Error> {
        Ok(())
    }

    fn visit_pre(&mut self, tree: &ast::Ast) -> Result<(), Error> {
        use ast::AssertionKind::{WordBoundaryEndAngle, WordBoundaryStartAngle};
        match tree {
            ast::Ast::Assertion(it)
                if matches!(it.kind, WordBoundaryStartAngle | WordBoundaryEndAngle) =>
            {
                Err(Error::Unsupported(
                    "`\\<` or `\\>`, which Go reads as `<` and `>`",
                ))
            }
            _ => Ok(()),
        }
    }

    fn visit_class_set_binary_op_pre(&mut self, _: &ast::ClassSetBinaryOp) -> Result<(), Error> {
        Err(Error::Unsupported(
            "`--`, `&&` or `~~` in a class, which Go reads as characters",
        ))
    }
}

fn without_zeros(expression: &str) -> String {
    let (mut text, mut is_escaped) = (String::new(), false);
    for character in expression.chars() {
        match character {
            '\0' if is_escaped => text.push_str("x00"),
            '\0' => text.push_str("\\x00"),
            other => text.push(other),
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    text
}

impl Pattern {
    fn of_parts(decodes: bool, parts: &[String]) -> Result<Self, Error> {
        let rules = match parts {
            [] => keywords_expression(&[]),
            _ => parts.join(SEPARATOR),
        };
        Self::new(&[if decodes { DECODED } else { RAW }, &rules].concat())
    }

    /// Also matches where characters are percent-encoded or escaped as in JSON, and `+` for a space.
    pub fn decoding(source: &str) -> Result<Self, Error> {
        match split(source) {
            Some((_, rules)) => Self::of_parts(true, &[rules.to_owned()]),
            None => {
                syntax::parse(source)?;
                Self::of_parts(true, &[without_zeros(source)])
            }
        }
    }

    /// A detector always decodes.
    pub fn of_detector(detector: Detector) -> Result<Self, Error> {
        Self::of_parts(true, &[verb(detector)])
    }

    /// These always decode.
    pub fn of_rules(rules: &[Rule]) -> Result<Self, Error> {
        Self::of_parts(
            true,
            &Vec::from_iter(rules.iter().map(|it| it.text.clone())),
        )
    }

    /// Matches where any of them does. It decodes the text and tests each class once for all.
    pub fn any_of(patterns: &[Self]) -> Result<Self, Error> {
        let decodes = patterns.iter().any(Self::decodes);
        if patterns.iter().any(|it| it.decodes() != decodes) {
            return Err(Error::Unsupported(
                "both rules that decode and rules that do not",
            ));
        }
        let rules = |it: &Self| match split(it.source()) {
            Some((_, rules)) => rules.to_owned(),
            None => without_zeros(it.source()),
        };
        Self::of_parts(decodes, &Vec::from_iter(patterns.iter().map(rules)))
    }

    /// The same search in any case, as a name needs it. A detector stays as it is.
    pub fn caseless(&self) -> Result<Self, Error> {
        let Some((decodes, rules)) = split(self.source()) else {
            return Self::new(&format!("(?i){}", self.source()));
        };
        let caseless = |rule: &str| match rule.strip_prefix(AND) {
            Some(rest) => format!("{AND}(?i){rest}"),
            None if Detector::ALL.into_iter().any(|it| verb(it) == rule) => rule.to_owned(),
            None => format!("(?i){rule}"),
        };
        Self::of_parts(
            decodes,
            &Vec::from_iter(rules.split(SEPARATOR).map(caseless)),
        )
    }

    /// Its source, less the mark that says whether it decodes.
    pub fn rules(&self) -> &str {
        split(self.source()).map_or(self.source(), |it| it.1)
    }

    pub fn decodes(&self) -> bool {
        self.source().starts_with(DECODED)
    }
}

/// For messages.
impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (source, is_set) =
            split(self.source()).map_or((self.source(), false), |it| (it.1, true));
        match Detector::ALL.into_iter().find(|&it| verb(it) == source) {
            Some(detector) => write!(f, "detect.{}", detector.name()),
            None if is_set && source.contains(SEPARATOR) => {
                let rules = source.split(SEPARATOR).filter(|it| !it.starts_with(AND));
                write!(f, "a set of {} rules", rules.count())
            }
            None => write!(f, "/{}/", source.replace(char::is_control, "?")),
        }
    }
}
