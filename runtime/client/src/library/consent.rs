//! What a user lets a middlebox learn, beyond that the requests which it sees obey its policy.

use std::fmt;
use std::str::FromStr;

use zkmbc_bundle::Manifest;
use zkmbc_parsers::FieldRef;
use zkmbc_statement::FieldName;

use crate::Error;
use crate::error::printable;

/// One thing that a policy may ask for. It is written `monitor`, or as a field such as `dot.qname`
/// or `http.header(user-agent)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permission(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Verdicts,
    Field(FieldName),
}

impl Permission {
    pub(crate) fn asked_by(manifest: &Manifest) -> Vec<Self> {
        let verdicts = manifest.channel.is_trial.then_some(Kind::Verdicts);
        let fields = manifest
            .channel
            .logged
            .iter()
            .map(|it| Kind::Field(it.field.clone()));
        verdicts.into_iter().chain(fields).map(Self).collect()
    }

    /// What the middlebox then learns of each request.
    pub(crate) fn in_words(&self) -> String {
        match &self.0 {
            Kind::Verdicts => "whether the policy would deny it".into(),
            Kind::Field(field) => printable(zkmbc_lang::field_in_words(field)),
        }
    }
}

/// Each trial uses up one `monitor`, since the verdicts of many lists could spell a name.
pub(super) fn require(accepted: &[Permission], manifests: &[&Manifest]) -> Result<(), Error> {
    let (mut unused, mut missing, mut names) = (accepted.to_vec(), Vec::new(), Vec::new());
    for manifest in manifests {
        for asked in Permission::asked_by(manifest) {
            match (unused.iter().position(|it| *it == asked), &asked.0) {
                (Some(place), Kind::Verdicts) => drop(unused.remove(place)),
                (Some(_), Kind::Field(_)) => {}
                (None, _) => {
                    names.push(&*manifest.name);
                    missing.push(asked);
                }
            }
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    names.dedup();
    // The user may paste this into a shell, and the network chose a field's argument.
    let flag = |it: &Permission| match printable(it).replace('\'', "?") {
        word if word.contains(|it: char| !it.is_ascii_alphabetic() && it != '.') => {
            format!("--accept '{word}'")
        }
        word => format!("--accept {word}"),
    };
    Err(Error::NotAccepted {
        policy: names.join(" and "),
        learns: Vec::from_iter(missing.iter().map(Permission::in_words)).join(", and "),
        flags: Vec::from_iter(missing.iter().map(flag)).join(" "),
    })
}

impl FromStr for Permission {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "monitor" {
            return Ok(Self(Kind::Verdicts));
        }
        let call = text.strip_suffix(')').and_then(|it| it.split_once('('));
        let (name, argument) = call.map_or((text, None), |(name, it)| {
            (name, Some(it.trim_matches('"')))
        });
        let (protocol, field) = name
            .split_once('.')
            .ok_or("expected `monitor`, or a field such as dot.qname")?;
        let field = FieldRef::new(protocol, field, argument).map_err(|it| it.to_string())?;
        Ok(Self(Kind::Field(field.stored())))
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Verdicts => f.write_str("monitor"),
            Kind::Field(FieldName {
                protocol,
                field,
                argument,
            }) => {
                write!(f, "{protocol}.{field}")?;
                argument.iter().try_for_each(|it| write!(f, "({it})"))
            }
        }
    }
}
