//! Content rules, a private list and an attestation, each with its example policy.

use std::time::{Instant, SystemTime};

use hickory_proto::op::ResponseCode;
use miette::IntoDiagnostic;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use zkmbc_bundle::{Bundles, SigningKey};
use zkmbc_client::{Client, Options, Page, Route};
use zkmbc_loopback::network::{BLOCKED, LOOPBACK, Network, library, middlebox, pads_proved, site};
use zkmbc_loopback::server::{ACCOUNT, QUERY, Server, answer_to, website};

use super::{ALLOWED, ask, heading, line, seconds};
use crate::commands::verify::describe;
use crate::output::Outcome;

pub async fn content(bundles: &Bundles) -> miette::Result<Outcome> {
    let (server, url, route) = site(middlebox(bundles, |_| ()).await?)?;
    let client = Client::bind_http(LOOPBACK, Some(url.parse().into_diagnostic()?), route)
        .await
        .into_diagnostic()?;
    let address = client.address();
    tokio::spawn(client.serve(library(&bundles.prover)?, Options::default()));

    heading("3. An application posts through the middlebox, over TLS 1.3")?;
    let long = format!("{}CONFIDENTIAL", "-".repeat(180));
    let mut passed = Vec::new();
    for (note, body) in [
        ("an order number", "order 4111 was sent"),
        ("a card number", "pay with 4111 1111 1111 1111"),
        ("a keyword that straddles two records", &long),
    ] {
        let (mut stream, mut answer) = (
            TcpStream::connect(address).await.into_diagnostic()?,
            String::new(),
        );
        let request = format!(
            "POST /notes HTTP/1.1\r\nHost: {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            server.address,
            body.len()
        );
        stream
            .write_all(request.as_bytes())
            .await
            .into_diagnostic()?;
        stream.read_to_string(&mut answer).await.into_diagnostic()?;
        passed.push(answer.ends_with(ACCOUNT));
        line(format!(
            "{note:38}{}",
            if answer.ends_with(ACCOUNT) {
                "proved, and sent"
            } else {
                answer.lines().last().unwrap_or_default()
            }
        ))?;
    }
    let seen = Vec::from_iter(server.asked.try_iter());
    line(format!("the server got only: {seen:?}"))?;
    Ok(Outcome::success_if(
        passed == [true, false, false] && seen.len() == 1,
    ))
}

pub async fn private(bundles: &Bundles) -> miette::Result<Outcome> {
    heading("3. All that the client gets of the list")?;
    let tokens = bundles.prover.forest().into_diagnostic()?.trees()[0]
        .set()
        .complement();
    tokens.entries().take(4).try_for_each(|it| line(it.name))?;
    line(format!(
        "{} tokens in all, each under a key that only the middlebox has",
        tokens.len()
    ))?;

    heading(
        "4. It asks the middlebox for each name's tokens, blinded, and then proves them unlisted",
    )?;
    let (network, mut options) = (Network::start(bundles, None).await?, Options::default());
    options.pads = 1;
    let (client, monitor) = network.client(Some(network.middlebox), options).await?;
    pads_proved(&monitor, 1).await?;
    let codes = [
        ask(client, ALLOWED[0], "proved").await?,
        ask(client, BLOCKED, "never sent").await?,
    ];
    let asked = Vec::from_iter(network.resolver.asked.try_iter());
    line(format!(
        "the resolver was asked only for: {}",
        asked.join(" ")
    ))?;
    Ok(Outcome::success_if(
        codes == [ResponseCode::NoError, ResponseCode::Refused] && asked == ALLOWED[..1],
    ))
}

pub async fn attest(bundles: &Bundles) -> miette::Result<Outcome> {
    let (folder, key) = (
        tempfile::tempdir().into_diagnostic()?,
        SigningKey::generate().into_diagnostic()?,
    );
    let [key_file, ca_file] = ["attestor.key", "ca.pem"].map(|it| folder.path().join(it));
    key.create(&key_file).into_diagnostic()?;
    let server = Server::start(&LOOPBACK.ip().to_string(), website)
        .map_err(|it| miette::miette!("cannot start the server: {it}"))?;
    std::fs::write(&ca_file, &server.certificate_pem).into_diagnostic()?;
    let attestor = middlebox(bundles, |it| {
        (it.attestor_key, it.attestor_ca) = (Some(key_file), Some(ca_file))
    });
    let route = Route::new(server.roots.clone()).via(attestor.await?);

    heading("3. The client fetches its account through the attestor, which cannot read it")?;
    let (manifest, library) = (bundles.prover.manifest(), library(&bundles.prover)?);
    let page = |path| {
        Page::new(
            &format!("https://{}{path}", server.address),
            &["Cookie: id=7".into()],
        )
    };
    let (page, query) = match manifest.plan().attests_exchange() {
        true => (
            page("/graphql").and_then(|it| it.with_body(QUERY).bound_to(Some("n-4711"), None)),
            QUERY,
        ),
        false => (page("/me"), ""),
    };
    line(answer_to(query))?;
    let start = Instant::now();
    let attestation = zkmbc_client::attest(&library, &route, manifest, &page.into_diagnostic()?)
        .await
        .into_diagnostic()?;

    heading(format!(
        "4. After {} it has this, signed. Anyone can check it offline",
        seconds(start.elapsed())
    ))?;
    let facts = attestation.facts(&key.public_key()).into_diagnostic()?;
    describe(facts).lines().try_for_each(line)?;

    heading("5. It changes the owner, and signs that itself")?;
    let mut forged = facts.clone();
    (forged.revealed.iter_mut()).for_each(|it| it.value = "a-18".into());
    let forged = forged.signed(
        &SigningKey::generate().into_diagnostic()?,
        SystemTime::now(),
    );
    let refusal = forged.facts(&key.public_key()).err();
    line(
        refusal
            .as_ref()
            .map_or("NOT NOTICED".to_owned(), |it| it.to_string()),
    )?;
    Ok(Outcome::success_if(refusal.is_some()))
}
