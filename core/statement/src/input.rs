//! The names and the encoding of circuit inputs, shared by circuits and their users.

use ff::Field;
use zkmbc_r1cs::Scalar;

/// Public in every circuit: a hash of the policy's digest and the list version.
pub const CONTEXT: &str = "context";
/// Public in all but the online circuit: the commitment to the client's traffic key.
pub const COMMITMENT: &str = "commitment";
/// Public in all but the online circuit: the sequence number of the record that is decrypted.
pub const SEQUENCE: &str = "sequence";

/// Opening, public: the [`InnerStates`](crate::InnerStates), packed.
pub const INNER_STATES: &str = "inner_states";
/// Opening, public: the inner hashes, which the verifier computes from those states, for the
/// server's handshake traffic secret, key, IV and finished key, the derived salt, the Master
/// Secret, and the client's key and IV. The first covers the hash of the hellos.
pub const INNER_HASHES: &str = "inner_hashes";
/// Opening, public: the [`Disclosure`](crate::Disclosure), packed. The baseline opening has only its secret.
pub const DISCLOSURE: &str = "disclosure";
/// Opening, public: the inner hashes for the client's handshake and application traffic secrets.
pub const CLIENT_HASHES: &str = "client_hashes";
/// Opening, public: the server's Finished value, encrypted.
pub const FINISHED_CIPHERTEXT: &str = "finished_ciphertext";
/// Opening, public: where that value starts in its record's payload.
pub const OFFSET: &str = "offset";
/// Opening, private: the Handshake Secret.
pub const HANDSHAKE_SECRET: &str = "handshake_secret";
/// Opening, private: the hash's state after the last whole block before Finished.
pub const CHAINING_VALUE: &str = "chaining_value";
/// Opening, private: the transcript between that block and Finished, zero padded.
pub const TAIL: &str = "tail";
/// Opening, private: the transcript's length before Finished.
pub const TRANSCRIPT_LENGTH: &str = "transcript_length";

/// Early and baseline opening, public: the hash of the ClientHello, or of both hellos.
pub const HELLO_HASH: &str = "hello_hash";
/// Early opening, public: the binder key, packed.
pub const BINDER_KEY: &str = "binder_key";
/// Early opening, public: EndOfEarlyData and its type, encrypted as the second early record.
pub const END_CIPHERTEXT: &str = "end_ciphertext";
/// Early opening, private: the Early Secret.
pub const EARLY_SECRET: &str = "early_secret";

/// Baseline opening, public: the hash's state after the last whole block of the hellos.
pub const HELLO_STATE: &str = "hello_state";
/// Baseline opening, public: how many blocks led to that state.
pub const HELLO_BLOCKS: &str = "hello_blocks";
/// Baseline opening, public: the limbs of the client's key share.
pub const CLIENT_SHARE: &str = "client_share";
/// Baseline opening, public: the limbs of the [`windows`](crate::p256::windows) of the server's.
pub const SERVER_MULTIPLES: &str = "server_multiples";
/// Baseline opening, private: the digits of the client's P-256 secret.
pub const DIGITS: &str = "digits";
/// Baseline opening, private: the limbs of each slope, sum, inverse and quotient, in order of use.
pub const LIMBS: &str = "limbs";
/// Baseline opening, private: what each quotient has above its limbs.
pub const QUOTIENT_TOPS: &str = "quotient_tops";
/// Baseline opening, private: the transcript's whole blocks after the hellos', zero padded.
pub const BLOCKS: &str = "blocks";

/// Record, public: the first `max_record` bytes of encrypted content, zero padded and packed.
pub const CIPHERTEXT: &str = "ciphertext";
/// Record, public: the encrypted content type.
pub const TYPE_CIPHERTEXT: &str = "type_ciphertext";
/// Record, public: the length of the whole content.
pub const CONTENT_LENGTH: &str = "content_length";
/// Record over HTTP/2, public: whether it is the connection's first.
pub const IS_FIRST: &str = "is_first";
/// Record, online and request, public: the [`ServerName`](crate::ServerName), packed, if Host must equal it.
pub const SERVER_NAME: &str = "server_name";
/// Record, public: the root of each Merkle tree. Absent if there is none.
pub const ROOTS: &str = "roots";
/// Record, private: the client's write key.
pub const KEY: &str = "key";
/// Record, private: the client's write IV.
pub const IV: &str = "iv";
/// Record, private: the first `max_record` bytes of content, zero padded.
pub const PLAINTEXT: &str = "plaintext";

/// Pad and online, public: the blinded commitment to the pad.
pub const PAD_COMMITMENT: &str = "pad_commitment";
/// Pad and online, private: the random field element that hides the pad.
pub const BLINDING: &str = "blinding";
/// Online, private: the keystream for the content and its type.
pub const PAD: &str = "pad";

/// Append and request, public: the commitments to the backlog before and after.
pub const BACKLOG_COMMITMENTS: &str = "backlog_commitments";
/// Append and request, private: the blinding of each.
pub const BACKLOG_BLINDINGS: &str = "backlog_blindings";
/// Append and request, private: the backlog before, zero padded. The append circuit has it packed.
pub const BACKLOG: &str = "backlog";
/// Append and request, private: its length.
pub const BACKLOG_LENGTH: &str = "backlog_length";

/// Record and online with watched patterns, public: the commitments to the memory before and after.
pub const MEMORY_COMMITMENTS: &str = "memory_commitments";
/// Likewise, private: the blinding of each.
pub const MEMORY_BLINDINGS: &str = "memory_blindings";
/// Likewise, private: the bits of the memory before.
pub const MEMORY: &str = "memory";

/// Record, online and request under `mode monitor`, public: whether the checks need not hold.
pub const IS_DENIED: &str = "is_denied";
/// Record, online and request under `reveal`, public: the start of each value, zero padded and packed.
pub const LOGGED: &str = "logged";

/// Stream, a cell: where the head's parser and its comparisons stand.
pub const HEAD_STATE: &str = "head_state";
/// Stream, a cell: what the checks on the body have found in the head, and where their searches stand.
pub const BODY_STATE: &str = "body_state";
/// Stream, public: whether a head ends with a length, with chunks, and with an upgrade.
pub const BODY_KIND: &str = "body_kind";
/// Stream, public: the content of a record that holds no secret, then zeros.
pub const KNOWN_TEXT: &str = "known_text";

/// Record and online with a private list, public: the x of each blinded point, and then of each answer.
pub const EVALUATION: &str = "evaluation";
/// Likewise, private: the digits of each blinding factor.
pub const BLINDING_DIGITS: &str = "blinding_digits";
/// Likewise, private: each inverse, root, slope and unblinded answer, in order of use.
pub const CURVE_VALUES: &str = "curve_values";

/// Duplex opening and response, public: the commitment to the server's traffic key.
pub const SERVER_COMMITMENT: &str = "server_commitment";
/// Duplex opening, public: the inner hash for the server's application traffic secret.
pub const SERVER_HASH: &str = "server_hash";
/// Response, private: the server's write key and IV.
pub const SERVER_KEY: &str = "server_key";
/// Response, public: whether each of the server's first records comes before the response.
pub const HAS_TICKET: &str = "has_ticket";
/// Response, public: the length of each such record's content.
pub const TICKET_LENGTHS: &str = "ticket_lengths";
/// Response, public: its encrypted content type.
pub const TICKET_TYPES: &str = "ticket_types";
/// Response, public: for each cipher block, the sequence number of its record.
pub const BLOCK_SEQUENCES: &str = "block_sequences";
/// Response, public: for each cipher block, its number in its record.
pub const BLOCK_NUMBERS: &str = "block_numbers";
/// Response, public: where each record ends in the response.
pub const RECORD_ENDS: &str = "record_ends";
/// Response, public: how much further on in the blocks than in the response each later record lies.
pub const RECORD_GAPS: &str = "record_gaps";
/// Response, public: the encrypted content type of each record.
pub const RESPONSE_TYPES: &str = "response_types";
/// Response, public: the records' encrypted contents, joined, zero padded and packed.
pub const RESPONSE_CIPHERTEXT: &str = "response_ciphertext";
/// Response, private: their plaintext.
pub const RESPONSE: &str = "response";
/// Response, public: each revealed value, zero padded and packed.
pub const REVEALED: &str = "revealed";

/// On bits, the cell that holds the client's write key and then its IV. Two ciphers have keys of one
/// length, so each has its own.
pub fn key_cell(cipher: crate::Cipher) -> String {
    format!("{cipher}_key")
}

/// The most inputs of one Poseidon call. A longer pad is hashed in a chain.
pub const HASH_INPUTS: usize = 16;

/// The most bytes that always fit in a field element.
pub const BYTES_PER_ELEMENT: usize = 31;

/// Reads each run of [`BYTES_PER_ELEMENT`] bytes, and the rest, as a big-endian number.
pub fn pack(bytes: &[u8]) -> Vec<Scalar> {
    let radix = Scalar::from(256);
    let number = |chunk: &[u8]| {
        chunk.iter().fold(Scalar::ZERO, |sum, &byte| {
            sum * radix + Scalar::from(u64::from(byte))
        })
    };
    bytes.chunks(BYTES_PER_ELEMENT).map(number).collect()
}

/// Hashes any number of elements, starting from a blinding value.
pub(crate) fn hash_chain(blinding: Scalar, elements: &[Scalar]) -> Scalar {
    let absorb = |state, link: &[Scalar]| zkmbc_poseidon::hash(&[&[state], link].concat());
    elements.chunks(HASH_INPUTS - 1).fold(blinding, absorb)
}

/// The first `count` of `bytes` followed by zeros.
pub(crate) fn zero_padded(bytes: &[u8], count: usize) -> impl Iterator<Item = u64> {
    bytes
        .iter()
        .map(|&byte| byte.into())
        .chain(std::iter::repeat(0))
        .take(count)
}
