//! Each gadget against an outside implementation, on the IR and on the constraints,
//! and each guard against a witness that only it stops.

mod backlog;
mod baseline;
mod bytes;
mod ciphers;
mod early;
mod harness;
mod hashes;
mod membership;
mod names;
mod opening;
mod pad;
mod private_list;
mod record;
mod response;
mod salted_membership;
mod search;
mod server_name;
