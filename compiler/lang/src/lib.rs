//! The policy language.
//!
//! In: the text of a policy file. Out: checked policies, or diagnostics. Also the formatter, and
//! the reference evaluator, which defines what a policy means for every other engine.

mod body;
mod check;
mod diagnostic;
mod document;
mod evaluate;
mod explain;
mod format;
mod limits;
mod list_cache;
mod list_path;
mod list_url;
mod outline;
mod policy;
mod searches;
mod secrets;
mod sets;
mod source;
pub mod stream;
mod syntax;
mod wildcards;
mod words;

mod generated {
    #[path = "zkmb_lexer.rs"]
    pub mod lexer;
    #[path = "zkmb_parser.rs"]
    pub mod parser;
}

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use document::Document;
pub use evaluate::{Membership, Verdict, evaluate};
pub use explain::Reason;
pub use format::format;
pub use list_cache::{ListCache, ListRecord};
pub use list_path::Unavailable;
pub use list_url::{ListUrl, RemoteList};
pub use outline::{Definition, DefinitionKind, definitions};
pub use policy::{Check, Condition, DenyWith, Extract, Policy, Test};
pub use sets::{Set, Sets};
pub use source::{read_text, read_text_from};
pub use wildcards::{Case, ListWildcards};
pub use words::{field_in_words, scope_in_words};
