//! The inputs and cells that only the circuits of an exchange have.

/// Opening, public: the hash of the transcript with the server's Finished.
pub const TRANSCRIPT_HASH: &str = "transcript_hash";
/// Opening, cells: each side's write key and then its IV.
pub const CLIENT_KEY: &str = "client_application_key";
pub const SERVER_KEY: &str = "server_application_key";

/// Decrypt, public: for each group, the sequence number of its record.
pub const GROUP_SEQUENCES: &str = "group_sequences";
/// Decrypt, public: for each group, its number in the keystream that starts at counter 0.
pub const GROUP_NUMBERS: &str = "group_numbers";
/// Decrypt, public.
pub const GROUP_CIPHERTEXT: &str = "group_ciphertext";
/// Decrypt, public: 255 for each byte that the outline gives, and 0 for the others.
pub const KNOWN_MASK: &str = "known_mask";
/// Decrypt, a cell.
pub const DECRYPTED: &str = "decrypted";
/// Each reader, a cell: its piece of the plaintext, then zeros.
pub const TEXT: &str = "text";

/// Request's head, public: for each revealed text, which bytes are its.
pub const REQUEST_MARKS: &str = "request_marks";
/// Response's head, public: which byte ends it, and then for each shown header, which bytes are its.
pub const RESPONSE_MARKS: &str = "response_marks";
/// Response's head, public: whether the status is an interim one, and whether it has no body.
pub const STATUS_CLASS: &str = "status_class";
/// Response's end, public: the status, if it is revealed.
pub const STATUS: &str = "status";

/// Cells of bits, which start as zeros.
pub const STATES: [&str; 5] = [
    REQUEST_HEAD_STATE,
    REQUEST_BODY_STATE,
    REQUEST_DECISIONS,
    RESPONSE_HEAD_STATE,
    RESPONSE_BODY_STATE,
];
pub const REQUEST_HEAD_STATE: &str = "request_head_state";
pub const REQUEST_BODY_STATE: &str = "request_body_state";
/// What the checks that read the response have found in the request.
pub const REQUEST_DECISIONS: &str = "request_decisions";
pub const RESPONSE_HEAD_STATE: &str = "response_head_state";
pub const RESPONSE_BODY_STATE: &str = "response_body_state";
