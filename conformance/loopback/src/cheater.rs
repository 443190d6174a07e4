//! A client that swaps its record after proving it.

use std::time::{Duration, Instant};

use miette::{IntoDiagnostic, miette};
use tokio::time::timeout;
use zkmbc_bundle::Bundles;
use zkmbc_client::{Error, Link};
use zkmbc_statement::{Opening, Pad, RecordPublic};
use zkmbc_wire::{Frame, Proof, Refusal};

use crate::by_hand::ClientOnBits;
use crate::network::{BLOCKED, Network, TIMEOUT, framed, query};

/// One bit away from the blocked name, so the records have one length.
const DECOY: &str = "www.clocked.example.";

pub struct Times {
    pub what: &'static str,
    pub prove: Duration,
    /// Only the middlebox can verify a proof on bits.
    pub verify: Option<Duration>,
}

/// Its proofs are true, so their times are an honest client's too.
pub struct Attempt {
    pub refusal: Option<Refusal>,
    pub times: Vec<Times>,
}

const OPENING: &str = "opening, once a connection";

pub async fn attempt(bundles: &Bundles, network: &Network) -> miette::Result<Attempt> {
    let (manifest, route) = (
        bundles.prover.manifest(),
        network.route(Some(network.middlebox)),
    );
    let link = Link::connect(&route, &network.upstream, &[manifest.cheapest_cipher()]).await;
    let (mut link, times) = match manifest.is_on_bits() {
        true => cheat_on_bits(bundles, link.into_diagnostic()?).await?,
        false => cheat_with_a_pad(bundles, link.into_diagnostic()?).await?,
    };
    let refusal = match timeout(TIMEOUT, link.receive()).await.into_diagnostic()? {
        Ok(_) => None,
        Err(Error::Refused(refusal)) => Some(refusal),
        Err(error) => return Err(error).into_diagnostic(),
    };
    Ok(Attempt { refusal, times })
}

async fn cheat_on_bits(bundles: &Bundles, link: Link) -> miette::Result<(Link, Vec<Times>)> {
    let (mut client, mut times) = (ClientOnBits::new(link, &bundles.prover).await?, Vec::new());
    let (name, earlier) = ([0; 16], None);
    client.send(&Frame::Associate { name, earlier }).await?;
    let (_, decoy) = client.record(0, &framed(&query(DECOY)?))?;
    for (what, witness) in [(OPENING, client.opening()), ("a query", decoy)] {
        let lease = client.lease(&witness).await?;
        let (start, frame) = (Instant::now(), client.prove(&witness, lease)?);
        times.push(Times {
            what,
            prove: start.elapsed(),
            verify: None,
        });
        client.send(&frame).await?;
    }
    let (blocked, _) = client.record(0, &framed(&query(BLOCKED)?))?;
    let bytes = [client.handshake.finished, blocked].concat();
    client.link.send(&bytes).await.into_diagnostic()?;
    Ok((client.link, times))
}

async fn cheat_with_a_pad(bundles: &Bundles, mut link: Link) -> miette::Result<(Link, Vec<Times>)> {
    let (Bundles { prover, verifier }, manifest) = (bundles, bundles.prover.manifest());
    let handshake = link.handshake().await.into_diagnostic()?;
    let Opening {
        public,
        secret,
        key,
        ..
    } = &handshake.opening;
    let (opening_proof, opening) = timed(
        OPENING,
        || prover.prove_opening(public, secret),
        |proof| verifier.verify_opening(public, proof),
    )?;
    let decoy = RecordPublic::sealing(key, 0, &framed(&query(DECOY)?)).into_diagnostic()?;
    let length = manifest.pad_length(key.cipher());
    let stream = Pad::new(key, 0, length.ok_or(miette!("the bundle has no pads"))?);
    let (pad_proof, pad) = timed(
        "a pad, while idle",
        || prover.prove_pad(&stream, key),
        |proof| verifier.verify_pad(stream.public(), proof),
    )?;
    let (decoy_proof, online) = timed(
        "a query, with its pad ready",
        || prover.prove_online(&decoy, &stream),
        |proof| verifier.verify_online(&decoy, stream.public(), proof),
    )?;

    let wrap = |bytes| Proof::new(0, manifest, bytes);
    let bytes = [
        handshake.finished.clone(),
        Frame::opening(public, wrap(opening_proof)).encode(0),
        Frame::pad(stream.public(), wrap(pad_proof)).encode(0),
        Frame::Online(wrap(decoy_proof)).encode(0),
        key.seal(0, &framed(&query(BLOCKED)?)).into_diagnostic()?,
    ];
    link.send(&bytes.concat()).await.into_diagnostic()?;
    Ok((link, vec![opening, pad, online]))
}

fn timed(
    what: &'static str,
    prove: impl FnOnce() -> Result<Vec<u8>, zkmbc_bundle::Error>,
    verify: impl FnOnce(&[u8]) -> Result<(), zkmbc_bundle::Error>,
) -> miette::Result<(Vec<u8>, Times)> {
    let start = Instant::now();
    let proof = prove().into_diagnostic()?;
    let prove = start.elapsed();
    verify(&proof).into_diagnostic()?;
    Ok((
        proof,
        Times {
            what,
            prove,
            verify: Some(start.elapsed() - prove),
        },
    ))
}
