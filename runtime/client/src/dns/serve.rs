//! The local UDP and TCP endpoints.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

use super::Resolver;
use crate::Listener;
use crate::proxy::Proxy;

const MAX_UDP_QUERY: usize = 4096;
/// Over UDP. It is more than a queue holds, so that the cache still answers under overload.
const MAX_PENDING: usize = 4096;
/// The usual buffer drops a burst of a few hundred queries. The system may grant less.
const RECEIVE_BUFFER: usize = 4 << 20;
/// Queries of one TCP connection that are resolved at once.
const MAX_PIPELINED: usize = 16;
const TCP_IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// `proxy` gets the TCP connections that speak HTTP.
pub(crate) async fn serve(
    socket: UdpSocket,
    listener: Listener,
    resolver: Resolver,
    proxy: Option<Arc<Proxy>>,
) {
    let _ = socket2::SockRef::from(&socket).set_recv_buffer_size(RECEIVE_BUFFER);
    let (socket, resolver) = (Arc::new(socket), Arc::new(resolver));
    let datagrams = Arc::new(Semaphore::new(MAX_PENDING));
    let mut buffer = vec![0; MAX_UDP_QUERY];
    loop {
        let resolver = resolver.clone();
        tokio::select! {
            received = socket.recv_from(&mut buffer) => {
                let Ok((length, sender)) = received else {
                    continue;
                };
                let Ok(permit) = datagrams.clone().try_acquire_owned() else {
                    if let Some(reply) = resolver.shed(&buffer[..length]) {
                        let _ = socket.try_send_to(&reply, sender);
                    }
                    continue;
                };
                let (socket, query) = (socket.clone(), buffer[..length].to_vec());
                tokio::spawn(async move {
                    if let Some(reply) = resolver.reply(&query, true).await {
                        let _ = socket.send_to(&reply, sender).await;
                    }
                    drop(permit);
                });
            }
            (stream, permit) = listener.accept() => {
                let proxy = proxy.clone();
                tokio::spawn(async move {
                    match proxy {
                        Some(proxy) if speaks_http(&stream).await => proxy.serve_application(stream).await,
                        _ => serve_stream(stream, resolver).await,
                    }
                    drop(permit);
                });
            }
        }
    }
}

/// A method starts with a capital letter. As a length, that would announce a query of over 16 kB.
async fn speaks_http(stream: &TcpStream) -> bool {
    let mut first = [0];
    let _ = timeout(TCP_IDLE_TIMEOUT, stream.peek(&mut first)).await;
    first[0].is_ascii_uppercase()
}

/// Replies leave as they become ready (RFC 7766, section 6.2.1.1).
async fn serve_stream(mut stream: TcpStream, resolver: Arc<Resolver>) {
    let (mut reader, mut writer) = stream.split();
    let (replies, mut ready) = mpsc::channel(MAX_PIPELINED);
    let reading = async move {
        while let Ok(place) = replies.clone().reserve_owned().await {
            let length = timeout(TCP_IDLE_TIMEOUT, reader.read_u16()).await??;
            let mut query = vec![0; length.into()];
            timeout(TCP_IDLE_TIMEOUT, reader.read_exact(&mut query)).await??;
            let resolver = resolver.clone();
            let writer = replies.clone();
            tokio::spawn(async move {
                tokio::select! {
                    reply = resolver.reply(&query, false) => drop(place.send(reply)),
                    // No reply could be written any more, so the query is cancelled.
                    () = writer.closed() => {}
                }
            });
        }
        io::Result::Ok(())
    };
    let writing = async move {
        while let Some(Some(reply)) = ready.recv().await {
            let framed = [&(reply.len() as u16).to_be_bytes()[..], &reply].concat();
            timeout(TCP_IDLE_TIMEOUT, writer.write_all(&framed)).await??;
        }
        writer.shutdown().await
    };
    let _ = tokio::join!(reading, writing);
}
