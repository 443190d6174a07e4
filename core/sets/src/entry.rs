use std::fmt;

use crate::CanonicalName;

/// One part of a set's description.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: CanonicalName,
    pub extent: Extent,
    /// False for an exception inside another entry.
    pub included: bool,
}

/// Which names an entry speaks of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    /// The name alone.
    Name,
    /// Everything below the name, but not the name.
    Below,
    /// The name and everything below it.
    Domain,
}

/// Names what the entry covers, whether it is included or not.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match self.extent {
            Extent::Name => write!(f, "{name}"),
            Extent::Below => write!(f, "everything below {name}"),
            Extent::Domain if name.as_str().is_empty() => write!(f, "every name"),
            Extent::Domain => write!(f, "{name} and everything below it"),
        }
    }
}
