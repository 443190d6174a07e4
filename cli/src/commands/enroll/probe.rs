//! Asks the new client for a name, before the system is made to depend on it.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use hickory_proto::op::{Edns, Message, Query, ResponseCode};
use hickory_proto::rr::rdata::opt::{EdnsCode, EdnsOption};
use hickory_proto::rr::{Name, RecordType};
use miette::{IntoDiagnostic, bail, miette};
use tokio::net::UdpSocket;
use tokio::time::{sleep, timeout};

use crate::commands::client::stop_signal;
use crate::commands::service::runtime;
use crate::output::note;

const NAME: &str = "example.org.";
/// RFC 8914.
const EXTENDED_ERROR: EdnsCode = EdnsCode::Unknown(15);
const BLOCKED: [u8; 2] = [0, 15];
/// A client that is fetching a bundle keeps a query waiting for up to a minute. One that cannot
/// work fails it at once, and this many times in a row end the wait.
const MAX_PROMPT_FAILURES: u32 = 15;
const PROMPT: Duration = Duration::from_secs(30);
const SILENCE: Duration = Duration::from_secs(70);

pub fn await_answer(client: SocketAddr, limit: Duration) -> miette::Result<()> {
    let mut cause = "it is silent".to_owned();
    let asking = async {
        let mut prompt_failures = 0;
        while prompt_failures < MAX_PROMPT_FAILURES {
            let start = Instant::now();
            match timeout(SILENCE, ask(client)).await {
                Ok(Ok(())) => return true,
                // The service may not have bound its port yet.
                Ok(Err(new)) if prompt_failures == 0 && start.elapsed() < PROMPT => cause = new,
                Ok(Err(new)) if new != cause => {
                    note!("no answer yet: {new}");
                    cause = new;
                }
                Ok(Err(_)) | Err(_) => {}
            }
            prompt_failures = match start.elapsed() < PROMPT {
                true => prompt_failures + 1,
                false => 0,
            };
            sleep(Duration::from_secs(1)).await;
        }
        false
    };
    let has_answered = runtime()?.block_on(async {
        let stop = stop_signal().into_diagnostic()?;
        tokio::select! {
            outcome = timeout(limit, asking) => Ok(outcome == Ok(true)),
            () = stop => Err(miette!("interrupted")),
        }
    })?;
    if !has_answered {
        bail!("the client gives no answer: {cause}");
    }
    Ok(())
}

async fn ask(client: SocketAddr) -> Result<(), String> {
    let exchange = async {
        let mut query = Message::new();
        query.add_query(Query::query(Name::from_ascii(NAME)?, RecordType::A));
        query.set_recursion_desired(true).set_edns(Edns::new());
        let socket = UdpSocket::bind((client.ip(), 0)).await?;
        socket.connect(client).await?;
        socket.send(&query.to_vec()?).await?;
        let mut reply = Vec::with_capacity(4096);
        socket.recv_buf(&mut reply).await?;
        std::io::Result::Ok(Message::from_vec(&reply)?)
    };
    judge(&exchange.await.map_err(|it| format!("{client}: {it}"))?)
}

/// A policy's denial will do: the client has then reached the middlebox, and holds its bundle.
fn judge(reply: &Message) -> Result<(), String> {
    let option = (reply.extensions().as_ref()).and_then(|it| it.option(EXTENDED_ERROR));
    let extended = match option {
        Some(EdnsOption::Unknown(_, data)) => data.split_first_chunk::<2>(),
        _ => None,
    };
    match (reply.response_code(), extended) {
        (ResponseCode::NoError | ResponseCode::NXDomain, _) | (_, Some((&BLOCKED, _))) => Ok(()),
        (_, Some((_, text))) if !text.is_empty() => {
            Err(String::from_utf8_lossy(text).replace(char::is_control, "?"))
        }
        (code, _) => Err(format!("the resolver's reply is {code}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_or_a_policys_denial_shows_that_the_client_works() {
        let verdict = |code, extended: &[u8]| {
            let (mut reply, mut edns) = (Message::new(), Edns::new());
            (edns.options_mut()).insert(EdnsOption::Unknown(15, extended.to_vec()));
            judge(reply.set_response_code(code).set_edns(edns))
        };
        assert_eq!(verdict(ResponseCode::NXDomain, b""), Ok(()));
        assert_eq!(verdict(ResponseCode::Refused, b"\0\x0fnot listed"), Ok(()));
        assert!(verdict(ResponseCode::Refused, b"").is_err());
        assert_eq!(
            verdict(ResponseCode::ServFail, b"\0\x17no\x1broute"),
            Err("no?route".to_owned())
        );
    }
}
