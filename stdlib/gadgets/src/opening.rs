//! The shortcut opening, with a commitment to the key.
//!
//! See Grubbs et al., *Zero-Knowledge Middleboxes*, appendix B.2 and B.4. The server's
//! Finished value commits to the Handshake Secret and to the transcript, so the circuit
//! repeats neither the key exchange nor the hashing of the certificates. Where an HMAC has a
//! public message, the verifier supplies its inner hash: see [`zkmbc_statement::InnerStates`].
//! On bits the circuit does every hash itself, and keeps the key in a cell.

use zkmbc_ir::{Builder, Sort, Target, Term};
use zkmbc_statement::{Cipher, input};

use crate::claim::{BYTE, Claim, assert_shown};
use crate::finished::{self, Finished};
use crate::key_schedule::Secret;
use crate::keystream::KeyTerms;

/// Builds the whole opening circuit. Its inputs come from [`zkmbc_statement::OpeningPublic`].
pub fn build(b: &Builder, cipher: Cipher) {
    match b.target() {
        Target::Field => _ = bind_client_key(b, cipher),
        Target::Bits => keep_client_key(b, cipher),
    }
}

/// RFC 8446, section 7.1, from the Handshake Secret on.
fn keep_client_key(b: &Builder, cipher: Cipher) {
    let (hash, length) = (cipher.hash(), cipher.hash().digest_len());
    let finished = Finished::declare(
        b,
        hash,
        b.public(input::SEQUENCE, Sort::BitVector(64), 1)[0],
    );
    let hello_hash = b.public(input::HELLO_HASH, BYTE, length);
    let state = finished::state(hash, |sort, count| {
        b.private(input::CHAINING_VALUE, sort, count)
    });
    let secret = b.private(input::HANDSHAKE_SECRET, BYTE, length);

    let (secret, server_key, finished_key) = b.stage("server handshake key", || {
        let secret = Secret::new(b, hash, &secret);
        let server = secret.derive(b, "s hs traffic", &hello_hash);
        (
            secret,
            server.traffic_key(b, cipher),
            server.derive(b, "finished", &[]),
        )
    });
    let transcript_hash = finished.check(b, &server_key, &finished_key, state);
    b.stage("client application key", || {
        let master = secret.salt(b).extract(b, &vec![b.byte(0); length]);
        master
            .derive(b, "c ap traffic", &transcript_hash)
            .traffic_key(b, cipher)
            .keep(b);
    });
    b.stage("client handshake key", || {
        let client = secret.expand_label(b, "c hs traffic", &hello_hash, length);
        let disclosure = [client, transcript_hash].concat();
        assert_shown(
            b,
            "the disclosure is that of the handshake",
            input::DISCLOSURE,
            &disclosure,
        );
    });
}

/// Builds the whole duplex opening, which also binds the server's application key.
pub fn build_duplex(b: &Builder, cipher: Cipher) {
    let (master, hash) = (bind_client_key(b, cipher), cipher.hash());
    b.stage("server application key", || {
        let [inner_hash] = inner_hashes(b, input::SERVER_HASH, hash.digest_len());
        let key = Secret::new(b, hash, &master.outer_hash(b, &inner_hash)).traffic_key(b, cipher);
        crate::response::assert_server_key(b, &key);
    });
}

/// Gives the Master Secret.
fn bind_client_key(b: &Builder, cipher: Cipher) -> Secret {
    let (hash, length) = (cipher.hash(), cipher.hash().digest_len());
    let (claim, finished, secret, state) = b.stage("inputs", || {
        let (claim, sequence) = Claim::with_sequence(b);
        let finished = Finished::declare(b, hash, sequence);
        let state = finished::state(hash, |sort, count| {
            b.private(input::CHAINING_VALUE, sort, count)
        });
        (
            claim,
            finished,
            b.private(input::HANDSHAKE_SECRET, BYTE, length),
            state,
        )
    });
    // Each is named for the value whose HMAC has that inner hash.
    let [
        server_secret,
        server_key,
        server_iv,
        finished_key,
        salt,
        master,
        client_key,
        client_iv,
    ] = inner_hashes(b, input::INNER_HASHES, length);
    let [client_handshake, client_secret] = inner_hashes(b, input::CLIENT_HASHES, length);
    let derive =
        |from: &Secret, inner_hash: &[Term]| Secret::new(b, hash, &from.outer_hash(b, inner_hash));
    let traffic_key = |from: &Secret, key: &[Term], iv: &[Term]| KeyTerms {
        cipher,
        key: from.outer_hash(b, key)[..cipher.key_len()].to_vec(),
        iv: from.outer_hash(b, iv)[..KeyTerms::IV_LEN].to_vec(),
    };

    let (handshake_secret, server_secret, server_key) = b.stage("server handshake key", || {
        let handshake_secret = Secret::new(b, hash, &secret);
        let server_secret = derive(&handshake_secret, &server_secret);
        let server_key = traffic_key(&server_secret, &server_key, &server_iv);
        (handshake_secret, server_secret, server_key)
    });
    let finished_key = b.stage("check finished", || derive(&server_secret, &finished_key));
    let transcript_hash = finished.check(b, &server_key, &finished_key, state);

    let (salt, master, client_secret, client_key) = b.stage("client application key", || {
        let salt = derive(&handshake_secret, &salt);
        let master = derive(&salt, &master);
        let client_secret = derive(&master, &client_secret);
        let client_key = traffic_key(&client_secret, &client_key, &client_iv);
        (salt, master, client_secret, client_key)
    });
    claim.assert_commits_to(b, &client_key);

    // The verifier computed the inner hashes from what is shown, so with this they are the true ones.
    b.stage("inner states", || {
        let states =
            [&handshake_secret, &server_secret, &salt, &client_secret].map(|it| it.inner_state(b));
        assert_shown(
            b,
            "the inner states are those of the secrets",
            input::INNER_STATES,
            &states.concat(),
        );
    });
    b.stage("client handshake key", || {
        let disclosure = [
            handshake_secret.outer_hash(b, &client_handshake),
            transcript_hash,
            master.inner_state(b),
        ];
        assert_shown(
            b,
            "the disclosure is that of the handshake",
            input::DISCLOSURE,
            &disclosure.concat(),
        );
    });
    master
}

fn inner_hashes<const N: usize>(b: &Builder, name: &str, length: usize) -> [Vec<Term>; N] {
    let bytes = b.stage("inputs", || b.public(name, BYTE, N * length));
    std::array::from_fn(|index| bytes[index * length..][..length].to_vec())
}
