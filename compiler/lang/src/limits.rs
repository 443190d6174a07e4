//! The most that a policy file may hold. Each is checked before the work that it bounds.

pub const FILE_BYTES: usize = 1 << 20;
pub const LINE_BYTES: usize = 1 << 14;
/// Parentheses and `not`, one inside another. A scope this deep still fits a bundle's manifest.
pub const NESTING: usize = 24;
pub const POLICIES: usize = 64;
/// Of each kind in one policy: sets, extracts, and terms of the scope.
pub const DEFINITIONS: usize = 64;
/// In one policy's checks, each member of a set of numbers or texts counted.
pub const COMPARISONS: usize = 1024;
pub const MAX_RECORD: usize = 4096;
pub const MAX_REQUEST: usize = 1 << 14;
pub const MAX_FLIGHT: usize = 1 << 13;
/// A policy's name is also a file name.
pub const NAME_BYTES: usize = 64;
/// Errors reported in one run.
pub const ERRORS: usize = 20;
pub const MAX_RESPONSE: usize = 1 << 13;
/// Besides the request's method, host and target.
pub const REVEALS: usize = 12;
/// The states of a policy's patterns, each times the bytes that it searches.
pub const SEARCH_COST: usize = 1 << 21;
/// With no `channel` a body has any length, so this bounds the cost of its searches for one byte.
pub const BODY_SEARCH_COST: usize = 1 << 15;
/// In one file of `secrets`.
pub const RULES: usize = 1024;
/// The wildcards of a policy's lists, once for each field that is looked up in them.
pub const WILDCARD_COST: usize = 2 * zkmbc_lists::WILDCARD_BUDGET;
/// The ways in which the wildcards of one set can match a name. Its tree has a part for each.
pub const CASES: usize = 256;
/// What `else` tells the user. It fits a DNS answer of 512 bytes beside most names.
pub const MESSAGE_BYTES: usize = 200;
/// Those that are copied from a response's body, all of which one proof works on.
pub const BODY_VALUES: usize = 16;
/// The bytes of the texts that a body is compared with, and the states of its captures.
pub const BODY_TEXT_BYTES: usize = 2048;
