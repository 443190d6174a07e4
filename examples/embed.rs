//! The least that enforces a verifier bundle: one connection at a time, to one server.
//!
//! `cargo run -p zkmbc-wire --example embed -- NAME.verifier LISTEN SERVER`
//!
//! A real middlebox also needs deadlines, and stops reading while `wants_client_bytes` is false.

use std::error::Error;
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Instant;

use zkmbc_bundle::VerifierBundle;
use zkmbc_wire::{Action, Chunk, Rules, Settings, Tracker};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Feed = fn(&mut Tracker, &[u8], Instant);

fn main() -> Result<()> {
    let [_, bundle, listen, server] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: embed NAME.verifier LISTEN SERVER".into());
    };
    let rules = Rules::new([VerifierBundle::open(bundle)?], Settings::default())?;
    let (listener, address): (_, SocketAddr) = (TcpListener::bind(listen)?, server.parse()?);
    println!("listening on {}", listener.local_addr()?);
    for client in listener.incoming() {
        let (client, server) = (client?, TcpStream::connect(address)?);
        let tracker =
            Tracker::for_client(&rules, address, client.peer_addr()?.ip()).map_err(Into::into);
        if let Err(reason) = tracker.and_then(|it| enforce(it, &client, &server)) {
            eprintln!("closed: {reason}");
        }
        for socket in [client, server] {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
    Ok(())
}

fn enforce(mut tracker: Tracker, mut client: &TcpStream, mut server: &TcpStream) -> Result<()> {
    let (sender, arrivals) = sync_channel(1);
    watch(client.try_clone()?, Tracker::client_bytes, sender.clone());
    watch(server.try_clone()?, Tracker::server_bytes, sender);
    while let Some((feed, bytes)) = arrivals.recv()? {
        feed(&mut tracker, &bytes, Instant::now());
        while let Some(action) = tracker.next_action() {
            match action {
                Action::ToServer(bytes) => server.write_all(&bytes)?,
                Action::ToClient(bytes) => client.write_all(&bytes)?,
                Action::Verify(job) => tracker.resume(job.run(), Instant::now()),
                // This middlebox hands out no bundles.
                Action::Serve(_) => tracker.serve(Chunk::missing(), Instant::now()),
                Action::CloseServer => {}
                Action::Close(refusal) => return Err(refusal.into()),
            }
        }
        while let Some(finding) = tracker.next_finding() {
            println!("{finding:?}");
        }
    }
    Ok(())
}

/// Sends what the socket brings, and `None` at its end.
fn watch(mut socket: TcpStream, feed: Feed, sender: SyncSender<Option<(Feed, Vec<u8>)>>) {
    std::thread::spawn(move || {
        let mut buffer = [0; 16 * 1024];
        while let Ok(count @ 1..) = socket.read(&mut buffer) {
            sender.send(Some((feed, buffer[..count].to_vec())))?;
        }
        sender.send(None)
    });
}
