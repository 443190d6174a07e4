//! What zkmbc circuits prove, without the circuits.
//!
//! In: a policy's channel, TLS 1.3 bytes as the middlebox sees them, and the client's secrets.
//! Out: the [`Plan`], the [`Statement`]s that it asks for, and the inputs of every circuit.

mod backlog;
mod baseline;
mod cell;
mod channel;
mod circuit_id;
mod early;
mod edition;
mod error;
pub mod exchange;
mod fixed;
mod handshake;
mod hash;
mod hours;
mod inner_states;
pub mod input;
mod key_schedule;
mod memory;
mod on_bits;
mod opening;
pub mod p256;
mod pad;
mod plan;
pub mod private;
mod protocol;
mod record;
mod report;
mod response;
mod sample;
mod scope;
mod server_name;
mod side;
mod statement;
pub mod stream;
mod traffic_key;
mod verifying;

pub use backlog::{Backlog, UnprovedBytes};
pub use baseline::{BaselinePublic, Exchange};
pub use cell::{Cell, CellValue, Step};
pub use channel::{Channel, Cipher, Coverage, FieldName, Rewrite};
pub use circuit_id::{CircuitId, Role};
pub use early::{END_OF_EARLY_DATA, EarlyOpening, EarlyPublic};
pub use edition::Edition;
pub use error::Error;
pub use handshake::{Hellos, Opening, is_finished};
pub use hash::Hash;
pub use hours::{Hours, HoursError};
pub use inner_states::{Disclosure, InnerStates};
pub use key_schedule::HandshakeSecret;
pub use memory::{Memory, Searches};
pub use opening::{OpeningPublic, OpeningSecret};
pub use pad::{Pad, PadPublic};
pub use plan::{
    BoundKey, CellKind, Conflict, Feature, Framing, OpeningMethod, Output, Plan, Source, conflict,
};
pub use protocol::{Protocol, Reads};
pub use record::RecordPublic;
pub use report::{LoggedValue, Report};
pub use response::{
    RESPONSE_RECORDS, REVEALED_LEN, ResponsePublic, Reveal, Spelling, TICKET_RECORDS,
    response_blocks,
};
pub use scope::{Occasion, Scope};
pub use server_name::ServerName;
pub use side::{SideInputs, SideWitness};
pub use statement::{Instance, RequestPublic, Statement};
pub use traffic_key::TrafficKey;
pub use verifying::{RecordProof, SideMessage, VerifyingMachine, Violation};

/// The first release's name for it.
#[doc(hidden)]
pub type Aside = SideWitness;
/// The first release's name for it.
#[doc(hidden)]
pub type Shown = SideInputs;
