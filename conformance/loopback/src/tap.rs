//! Listens in front of the middlebox, to show all that a client sends it.

use std::io;
use std::net::SocketAddr;
use std::sync::mpsc;

use miette::IntoDiagnostic;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use zkmbc_wire::{ContentType, Frame, FrameReader, RecordReader};

pub struct Tap {
    pub address: SocketAddr,
    /// An empty one starts each connection.
    copies: mpsc::Receiver<Vec<u8>>,
}

impl Tap {
    /// Passes connections on to `middlebox`, one after the other.
    pub async fn start(middlebox: SocketAddr) -> miette::Result<Self> {
        let listener = TcpListener::bind(crate::network::LOOPBACK)
            .await
            .into_diagnostic()?;
        let address = listener.local_addr().into_diagnostic()?;
        let (copy, copies) = mpsc::channel();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let _ = copy.send(Vec::new());
                let _ = relay(client, middlebox, &copy).await;
            }
        });
        Ok(Self { address, copies })
    }

    /// One line for each thing that the client has sent on its latest connection.
    pub fn describe(&self) -> miette::Result<Vec<String>> {
        let unreadable = |refusal| miette::miette!("the client's bytes are unreadable: {refusal}");
        let copies = Vec::from_iter(self.copies.try_iter());
        let bytes = copies
            .rsplit(Vec::is_empty)
            .next()
            .unwrap_or_default()
            .concat();
        let start = bytes
            .windows(4)
            .position(|end| end == b"\r\n\r\n")
            .map_or(0, |at| at + 4);
        let (mut records, mut frames) = (RecordReader::default(), FrameReader::default());
        records.push(&bytes[start..]);
        let mut lines = Vec::new();
        let mut encrypted = 0;
        while let Some(record) = records.next_record().map_err(unreadable)? {
            let (what, content) = match record.kind() {
                ContentType::Handshake => ("ClientHello", record.payload().to_vec()),
                ContentType::Encrypted => {
                    encrypted += 1;
                    (
                        if encrypted == 1 {
                            "Finished"
                        } else {
                            "encrypted query"
                        },
                        record.payload().to_vec(),
                    )
                }
                ContentType::Frame => match frames.push(record.payload()).map_err(unreadable)? {
                    Some((_, Frame::Opening { proof, .. } | Frame::BitsOpening { proof, .. })) => {
                        ("proof of the key", proof.bytes)
                    }
                    Some((_, Frame::Pad { proof, .. })) => ("proof of a pad", proof.bytes),
                    Some((_, Frame::Record(proof) | Frame::Online(proof))) => {
                        ("proof of a query", proof.bytes)
                    }
                    Some((_, Frame::Correlation(message))) => ("correlations", message),
                    _ => continue,
                },
                ContentType::ChangeCipherSpec | ContentType::Alert => continue,
            };
            let sample = hex::encode(&content[content.len() / 2..][..content.len().min(24) / 2]);
            lines.push(format!(
                "{what:<17}{:>7} bytes  ..{sample}..",
                content.len()
            ));
        }
        Ok(lines)
    }
}

async fn relay(
    mut client: TcpStream,
    middlebox: SocketAddr,
    copy: &mpsc::Sender<Vec<u8>>,
) -> io::Result<()> {
    let mut middlebox = TcpStream::connect(middlebox).await?;
    client.set_nodelay(true)?;
    middlebox.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_middlebox, mut to_middlebox)) =
        (client.split(), middlebox.split());
    let outwards = async {
        let mut buffer = vec![0; 1 << 16];
        while let count @ 1.. = from_client.read(&mut buffer).await? {
            let _ = copy.send(buffer[..count].to_vec());
            to_middlebox.write_all(&buffer[..count]).await?;
        }
        Ok(())
    };
    tokio::select! {
        ended = outwards => ended,
        ended = tokio::io::copy(&mut from_middlebox, &mut to_client) => ended.map(drop),
    }
}
