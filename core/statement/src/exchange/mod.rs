//! One request and its response, of any shape, as an attestor checks them on bits.
//!
//! The client gives an *outline* of each: where its parts lie, and the text of those that frame it
//! or are revealed. Both ends turn the outline and the ciphertext into the same [`Script`] of proofs,
//! which hold only if the outline is true.

mod flight;
mod held;
pub mod input;
mod layout;
mod outline;
mod records;
mod request;
mod response;
mod reveals;
mod script;

pub use self::flight::{BadFlight, HandshakeSecrets, ServerFlight};
pub use self::held::{Held, Join};
pub use self::outline::{
    BadOutline, ChunkLine, Purpose, RecordOutline, RequestOutline, ResponseOutline, ShownValue,
};
pub use self::records::Records;
pub use self::response::{BodyFraming, FRAMING_HEADERS, framing_headers, header_value};
pub use self::reveals::RevealSource;
pub use self::script::{Script, ScriptStep};
use crate::{Cipher, CircuitId, Role};

/// The bytes that one proof decrypts or reads.
pub const PIECE_LEN: usize = 512;
/// The keystream of one record comes in groups: one block of ChaCha20, or four of AES.
pub const GROUP_LEN: usize = 64;
/// The most bytes of a request.
pub const MAX_REQUEST: usize = 2 << 20;
/// The most encrypted bytes that a server may send up to the end of its response.
pub const MAX_RESPONSE: usize = 4 << 20;
/// The most records, and the most chunks. So an outline fits a frame.
pub const MAX_PARTS: usize = 50_000;
/// The most interim responses.
pub const MAX_INTERIM: usize = 100;
/// The most bytes of a path, or of a revealed header, parameter or request's body.
pub const MAX_SHOWN: usize = 16 << 10;

/// The inner content types (RFC 8446, section 5.1).
pub const ALERT: u8 = 21;
pub const HANDSHAKE: u8 = 22;
pub const APPLICATION_DATA: u8 = 23;
/// The one message that may follow a handshake here (section 4.6.1).
pub const NEW_SESSION_TICKET: u8 = 4;
/// Section 6.1.
pub const CLOSE_NOTIFY: [u8; 2] = [1, 0];

/// The circuit of an exchange that has this role. Only two roles depend on the cipher.
pub fn circuit(role: Role, cipher: Cipher) -> CircuitId {
    let is_sized = !matches!(
        role,
        Role::DuplexOpening | Role::RequestEnd | Role::ResponseEnd
    );
    CircuitId {
        role,
        cipher: match role.reads_plaintext() {
            true => Cipher::Aes128,
            false => cipher,
        },
        max_record: is_sized.then_some(PIECE_LEN),
        http2: false,
    }
}

/// All circuits of a policy, by whether it reads the request's body and the response's.
pub fn circuits(ciphers: &[Cipher], [request_body, response_body]: [bool; 2]) -> Vec<CircuitId> {
    let of_cipher = |&it| [Role::DuplexOpening, Role::Decrypt].map(|role| circuit(role, it));
    let readers = [
        Some(Role::RequestHead),
        request_body.then_some(Role::RequestBody),
        Some(Role::RequestEnd),
        Some(Role::ResponseHead),
        Some(Role::ChunkExtension),
        response_body.then_some(Role::ResponseBody),
        Some(Role::ResponseEnd),
    ];
    let readers = readers.into_iter().flatten();
    (ciphers.iter().flat_map(of_cipher))
        .chain(readers.map(|it| circuit(it, Cipher::Aes128)))
        .collect()
}
