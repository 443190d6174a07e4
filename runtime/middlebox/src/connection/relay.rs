//! Traffic that no policy covers, copied at the kernel's speed.

use std::io;
use std::net::Shutdown;
use std::sync::Mutex;
use std::time::Instant;

use socket2::SockRef;
use tokio::io::Interest;
use tokio::net::TcpStream;

use super::pipes::{Lease, Pipes};
use crate::lock;
use crate::report::Metrics;

const COPY_SIZE: usize = 32 * 1024;

pub struct Relay<'a> {
    pipes: &'a Pipes,
    metrics: &'a Metrics,
    last_moved: Mutex<Instant>,
}

/// Bytes on their way. An idle connection holds neither a pipe nor a buffer.
enum InTransit<'a> {
    Piped(Lease<'a>),
    Copied(Vec<u8>),
}

impl<'a> Relay<'a> {
    pub fn new(pipes: &'a Pipes, metrics: &'a Metrics) -> Self {
        Self {
            pipes,
            metrics,
            last_moved: Mutex::new(Instant::now()),
        }
    }

    pub fn last_moved(&self) -> Instant {
        *lock(&self.last_moved)
    }

    /// Takes each socket with the bytes that already wait for it. Ends when both have.
    pub async fn run(&self, sides: [(&TcpStream, Vec<u8>); 2]) -> io::Result<()> {
        let [(one, for_one), (other, for_other)] = sides;
        tokio::try_join!(
            self.carry(one, other, for_other),
            self.carry(other, one, for_one)
        )
        .map(drop)
    }

    async fn carry(&self, from: &TcpStream, to: &TcpStream, waiting: Vec<u8>) -> io::Result<()> {
        let mut load = InTransit::Copied(waiting);
        loop {
            while load.len() > 0 {
                let count = to.async_io(Interest::WRITABLE, || load.unload(to)).await?;
                self.metrics.count_relayed(count);
                *lock(&self.last_moved) = Instant::now();
            }
            drop(load);
            tokio::task::coop::consume_budget().await;
            load = from
                .async_io(Interest::READABLE, || self.load(from))
                .await?;
            if load.len() == 0 {
                // It fails if the peer has already gone, while its last bytes are still to be read.
                let _ = SockRef::from(to).shutdown(Shutdown::Write);
                return Ok(());
            }
        }
    }

    fn load(&self, from: &TcpStream) -> io::Result<InTransit<'a>> {
        if let Some(mut pipe) = self.pipes.lease() {
            return pipe.fill(from).map(|()| InTransit::Piped(pipe));
        }
        let mut buffer = [0; COPY_SIZE];
        let count = io::Read::read(&mut &*SockRef::from(from), &mut buffer)?;
        Ok(InTransit::Copied(buffer[..count].to_vec()))
    }
}

impl InTransit<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Piped(pipe) => pipe.len(),
            Self::Copied(bytes) => bytes.len(),
        }
    }

    fn unload(&mut self, to: &TcpStream) -> io::Result<usize> {
        match self {
            Self::Piped(pipe) => pipe.drain(to),
            Self::Copied(bytes) => Ok(bytes.drain(..SockRef::from(to).send(bytes)?).len()),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    async fn pair() -> (TcpStream, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).await;
        (near.unwrap(), listener.accept().await.unwrap().0)
    }

    async fn exchange(stream: &mut TcpStream, bytes: &[u8]) -> Vec<u8> {
        let ((mut reader, mut writer), mut received) = (stream.split(), Vec::new());
        let sending = async { writer.write_all(bytes).await.and(writer.shutdown().await) };
        tokio::try_join!(sending, reader.read_to_end(&mut received)).unwrap();
        received
    }

    #[tokio::test]
    async fn pipes_and_plain_copies_carry_the_same_bytes() {
        let long: Vec<u8> = (0..2_000_000u32).flat_map(u32::to_le_bytes).collect();
        for pipes in [0, 1, 2].map(Pipes::new) {
            let ((mut client, near), (far, mut server)) = (pair().await, pair().await);
            let metrics = Metrics::default();
            let relay = Relay::new(&pipes, &metrics);
            let (outcome, answer, request) = tokio::join!(
                relay.run([(&near, b"a".to_vec()), (&far, b"b".to_vec())]),
                exchange(&mut client, &long[..999_999]),
                exchange(&mut server, &long),
            );
            outcome.unwrap();
            assert!(answer == [b"a", &long[..]].concat());
            assert!(request == [b"b", &long[..999_999]].concat());
        }
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_pipe_that_holds_one_connections_bytes_is_not_lent_to_another() {
        let (pipes, (mut client, near)) = (Pipes::new(1), pair().await);
        client.write_all(b"private").await.unwrap();
        let mut first = pipes.lease().unwrap();
        assert!(pipes.lease().is_none());
        (near
            .async_io(Interest::READABLE, || first.fill(&near))
            .await)
            .unwrap();
        drop(first);
        let mut second = pipes.lease().unwrap();
        client.write_all(b"public!").await.unwrap();
        (near
            .async_io(Interest::READABLE, || second.fill(&near))
            .await)
            .unwrap();
        second.drain(&near).unwrap();
        assert_eq!(client.read_u8().await.unwrap(), b'p');
        assert_eq!(client.read_u8().await.unwrap(), b'u');
    }
}
