use hkdf::Hkdf;
use hmac::{Hmac, Mac};
use sha2::{Digest, Sha256};
use zkmbc_r1cs::Scalar;
use zkmbc_statement::{
    Cipher, Error, HandshakeSecret, Hellos, InnerStates, Opening, OpeningPublic, TrafficKey,
};

const SECRET: [u8; 32] = [3; 32];
const HELLOS: &[u8] = b"hellos";
const EXTENSIONS: &[u8] = &[8, 0, 0, 2, 0, 0];

fn expand(secret: &[u8], info: &[&[u8]]) -> [u8; 32] {
    let mut output = [0; 32];
    Hkdf::<Sha256>::from_prk(secret)
        .unwrap()
        .expand_multi_info(info, &mut output)
        .unwrap();
    output
}

fn server_secret() -> [u8; 32] {
    expand(
        &SECRET,
        &[
            b"\x00\x20\x12tls13 s hs traffic\x20",
            &Sha256::digest(HELLOS),
        ],
    )
}

/// EncryptedExtensions and Finished: 42 bytes.
fn flight() -> Vec<u8> {
    let key = expand(&server_secret(), &[b"\x00\x20\x0etls13 finished\x00"]);
    let hash = Sha256::digest([HELLOS, EXTENSIONS].concat());
    let value = Hmac::<Sha256>::new_from_slice(&key)
        .unwrap()
        .chain_update(hash)
        .finalize();
    [EXTENSIONS, &[20, 0, 0, 32], &value.into_bytes()].concat()
}

/// Where Finished is found in records of these contents and inner type.
fn find(contents: &[&[u8]], content_type: u8) -> Result<(u64, u16), Error> {
    let key = TrafficKey::from_traffic_secret(Cipher::Aes128, &server_secret());
    let seal = |(sequence, content): (u64, &&[u8])| {
        key.seal_as(sequence, content, content_type)
            .unwrap()
            .split_off(5)
    };
    let payloads: Vec<_> = (0..).zip(contents).map(seal).collect();
    let hellos = Hellos::from_transcript(HELLOS.to_vec());
    let opening = Opening::from_handshake(
        Cipher::Aes128,
        &HandshakeSecret::new(SECRET),
        &hellos,
        &payloads,
    )?;
    Ok((opening.public.sequence, opening.public.offset))
}

#[test]
fn finished_is_found_wherever_the_flight_is_cut() {
    let flight = flight();
    assert_eq!(find(&[&flight, b"later"], 22), Ok((0, 10)));
    for cut in 1..flight.len() {
        let expected = match 10u16.checked_sub(cut as u16) {
            Some(offset) => Ok((1, offset)),
            None => Err(Error::FinishedSplit),
        };
        assert_eq!(find(&[&flight[..cut], &flight[cut..]], 22), expected);
        assert_eq!(find(&[&flight[..cut]], 22), Err(Error::FinishedMissing));
    }
}

#[test]
fn a_changed_flight_gives_no_opening() {
    for index in 0..flight().len() {
        let mut flight = flight();
        flight[index] ^= 1;
        assert!(find(&[&flight], 22).is_err());
    }
    assert_eq!(find(&[&[20, 0, 0, 0]], 22), Err(Error::FinishedMismatch));
    assert_eq!(
        find(&[&flight()], 21),
        Err(Error::NotHandshake {
            sequence: 0,
            content_type: 21
        })
    );
}

#[test]
fn an_offset_cannot_reach_the_type_or_the_tag() {
    let states = InnerStates::from_bytes([0; InnerStates::LEN]);
    let at = |offset| {
        OpeningPublic::new(
            Cipher::Aes128,
            [0; 32],
            &[0; 53],
            0,
            offset,
            Scalar::from(0),
            states.clone(),
        )
    };
    assert!(at(4).is_ok());
    for offset in [5, 53, u16::MAX] {
        assert_eq!(
            at(offset),
            Err(Error::FinishedOffset { offset, length: 53 })
        );
    }
}

#[test]
fn samples_reach_every_transcript_length() {
    for seed in 0..64 {
        assert_eq!(
            Opening::sample(Cipher::ChaCha20, seed.into())
                .secret
                .transcript_length()
                % 64,
            seed
        );
    }
}

/// A zero byte at the start of the last packed element would leave that element as it is.
#[test]
fn a_value_of_another_length_makes_no_statement() {
    let values: [fn(&mut OpeningPublic) -> &mut Vec<u8>; 5] = [
        |it| &mut it.hello_hash,
        |it| &mut it.finished_ciphertext,
        |it| &mut it.disclosure.as_mut().unwrap().client_secret,
        |it| &mut it.disclosure.as_mut().unwrap().transcript_hash,
        |it| &mut it.disclosure.as_mut().unwrap().master_state,
    ];
    let lengthen = |bytes: &mut Vec<u8>| bytes.insert(bytes.len() / 31 * 31, 0);
    for cipher in Cipher::ALL {
        let honest = Opening::sample(cipher, 0).public;
        assert!(honest.try_inputs(Scalar::from(1)).is_ok());
        let mut changed = vec![honest.clone(); values.len() + 2];
        for (public, value) in changed.iter_mut().zip(values) {
            lengthen(value(public));
        }
        let mut states = honest.inner_states.to_bytes();
        lengthen(&mut states);
        let states = InnerStates::from_bytes(states);
        changed[values.len()].inner_states = states.clone();
        changed[values.len() + 1].disclosure = None;
        for public in changed {
            assert!(public.try_inputs(Scalar::from(1)).is_err());
            assert_eq!(public.inputs(Scalar::from(1)).iter().count(), 0);
        }
        let hello_hash = honest.hello_hash;
        let made = OpeningPublic::new(cipher, hello_hash, &[0; 99], 0, 0, 0.into(), states);
        assert!(matches!(made, Err(Error::Length { .. })));
    }
}
