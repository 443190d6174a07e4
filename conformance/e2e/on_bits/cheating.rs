//! Each end deviates on the wire, against the real other end.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;

use tokio::runtime::Runtime;
use zkmbc_bundle::{Cells, ProverBundle};
use zkmbc_client::{Error, Link};
use zkmbc_loopback::by_hand::ClientOnBits;
use zkmbc_vole::{MAX_WITNESS, Prover};
use zkmbc_wire::{ContentType, Frame, FrameReader, Proof, RecordReader};

use super::{AES128, UPSTREAM};
use crate::cheating::cheater::query;
use crate::harness::recorder::Recorder;
use crate::harness::servers::direct_route;
use crate::harness::*;
use crate::operations::site::{Site, eventually};

const NAME: [u8; 16] = [7; 16];

pub struct Stage {
    site: Site,
    pub server: Recorder,
    bundle: ProverBundle,
}

impl Stage {
    pub fn new(files: &bundles::Bundles, settings: &str) -> Self {
        Self {
            site: Site::start(&files.verifier(), settings),
            server: Recorder::start(),
            bundle: files.open().prover,
        }
    }

    async fn connect(&self) -> ClientOnBits {
        let route = direct_route()
            .connect_to(self.server.address)
            .via(self.site.address);
        let streams = self.bundle.manifest().plan().streams();
        let (upstream, cipher) = (
            if streams {
                "https://localhost".into()
            } else {
                format!("tls://{HOST}")
            }
            .parse()
            .unwrap(),
            self.bundle.manifest().cheapest_cipher(),
        );
        let link = Link::connect(&route, &upstream, &[cipher]).await.unwrap();
        ClientOnBits::new(link, &self.bundle).await.unwrap()
    }

    async fn associated(&self) -> ClientOnBits {
        let mut client = self.connect().await;
        client.send(&associate(None)).await.unwrap();
        client
    }

    pub async fn opened(&self) -> ClientOnBits {
        let mut client = self.associated().await;
        client.open().await.unwrap();
        client
    }

    /// A new connection, and whether the middlebox still has the association of `prover`.
    async fn resume(&self, prover: Prover) -> (ClientOnBits, bool) {
        eventually("the last connection's end", || {
            self.site.metric("connections") == 0.0
        });
        let mut client = self.connect().await;
        client
            .send(&associate(Some(prover.position())))
            .await
            .unwrap();
        let Ok((0, Frame::Associated { is_resumed })) = client.link.association_frame().await
        else {
            panic!("no answer to the association's name");
        };
        client.prover = prover;
        (client, is_resumed)
    }

    /// Checks that the middlebox ends the connection with these words, and what the server has read.
    pub async fn assert_refuses(
        &self,
        mut client: ClientOnBits,
        words: &str,
        read: &[u8],
    ) -> Prover {
        let refusal = loop {
            match client.link.receive().await {
                Ok(_) => {}
                Err(Error::Refused(refusal)) => break refusal,
                Err(other) => panic!("{other}, in place of {words:?}"),
            }
        };
        assert_contains(&refusal.to_string(), words);
        drop(client.link);
        assert_eq!(self.server.next().plaintext, read, "{words}");
        client.prover
    }
}

fn associate(position: Option<u64>) -> Frame {
    Frame::Associate {
        name: NAME,
        earlier: position.map(|it| (NAME, it)),
    }
}

/// Sends `content` behind a proof of `proved`, and gives that proof.
async fn ask(client: &mut ClientOnBits, sequence: u64, proved: &[u8], content: &[u8]) -> Frame {
    let frame = client
        .frame(&client.record(sequence, proved).unwrap().1)
        .await
        .unwrap();
    send(client, &frame, sequence, content).await;
    frame
}

pub async fn send(client: &mut ClientOnBits, proof: &Frame, sequence: u64, content: &[u8]) {
    let bytes = [proof.encode(0), client.record(sequence, content).unwrap().0];
    client.link.send(&bytes.concat()).await.unwrap();
}

pub fn run(test: impl Future<Output = ()>) {
    let _turn = turn();
    Runtime::new().unwrap().block_on(test);
}

#[test]
fn a_false_swapped_or_repeated_proof_passes_nothing_and_ends_the_association() {
    run(async {
        let (stage, allowed) = (Stage::new(&bundles::dns_on_bits(), ""), query(ALLOWED));
        let (blocked, decoy) = (query(BLOCKED), query("www.clocked.example"));
        for proved in [&blocked, &decoy] {
            let mut client = stage.opened().await;
            ask(&mut client, 0, &allowed, &allowed).await;
            client.link.receive().await.unwrap();
            ask(&mut client, 1, proved, &blocked).await;
            let prover = stage
                .assert_refuses(client, "record 1 does not verify", &allowed)
                .await;
            assert!(!stage.resume(prover).await.1);
            stage.server.next();
        }
        let mut client = stage.opened().await;
        let proof = ask(&mut client, 0, &allowed, &allowed).await;
        client.link.receive().await.unwrap();
        send(&mut client, &proof, 1, &allowed).await;
        stage
            .assert_refuses(client, "record 1 does not verify", &allowed)
            .await;
    });
}

#[test]
fn a_resumed_association_brings_no_key_and_no_spent_correlation() {
    run(async {
        let (stage, allowed) = (Stage::new(&bundles::dns_on_bits(), ""), query(ALLOWED));
        let earlier = async || {
            let mut client = stage.opened().await;
            ask(&mut client, 0, &allowed, &allowed).await;
            client.link.receive().await.unwrap();
            let unsent = client.lease(&client.opening()).await.unwrap();
            let ClientOnBits {
                link,
                prover,
                cells,
                handshake,
                ..
            } = client;
            drop(link);
            assert_eq!(stage.server.next().plaintext, allowed);
            let (client, is_resumed) = stage.resume(prover).await;
            assert!(is_resumed);
            (client, cells, handshake, unsent)
        };

        // The earlier key's cell would show an allowed query in bytes that this key reads otherwise.
        let (mut client, cells, handshake, _) = earlier().await;
        client.open().await.unwrap();
        (client.cells, client.handshake) = (cells, handshake);
        ask(&mut client, 0, &allowed, &allowed).await;
        stage
            .assert_refuses(client, "record 0 does not verify", b"")
            .await;

        let (mut client, .., unsent) = earlier().await;
        let opening = client.prove(&client.opening(), unsent).unwrap();
        client.send(&opening).await.unwrap();
        stage
            .assert_refuses(client, "the opening does not verify", b"")
            .await;

        let (mut client, ..) = earlier().await;
        client.open().await.unwrap();
        ask(&mut client, 0, &allowed, &allowed).await;
        assert_eq!(client.link.receive().await.unwrap(), allowed);
    });
}

#[test]
fn a_search_cannot_go_back_to_an_earlier_cell_even_in_audit_mode() {
    run(async {
        for (settings, read) in [("", "CONFI"), ("audit.enabled = true", "CONFIDENTIAL")] {
            let stage = Stage::new(&bundles::content(ON_BITS), settings);
            let mut client = stage.opened().await;
            let first: Cells = client.cells.clone();
            // Both proofs come at once, so the second is there before the first has verified.
            let mut bytes = Vec::new();
            for (sequence, content) in (0..).zip(["CONFI", "DENTIAL"]) {
                client.cells = first.clone();
                let (record, witness) = client.record(sequence, content.as_bytes()).unwrap();
                bytes.extend([client.frame(&witness).await.unwrap().encode(0), record].concat());
            }
            client.link.send(&bytes).await.unwrap();
            stage
                .assert_refuses(client, "record 1 does not verify", read.as_bytes())
                .await;
        }
    });
}

#[test]
fn a_frame_out_of_its_place_is_refused() {
    run(async {
        let stage = Stage::new(&bundles::dns_on_bits(), "");
        let proof = || Proof::new(0, stage.bundle.manifest(), vec![0; 72]);
        let (memory, evaluation) = (Some([0; 32]), None);
        let unnamed = [
            (Frame::Correlation(vec![1, 1]), "need an association"),
            (Frame::Instance(NAME), "a middlebox's frame"),
            (
                Frame::Associated { is_resumed: true },
                "a middlebox's frame",
            ),
            (Frame::Record(proof()), "must be an opening on bits"),
            (Frame::Correlation(vec![0; 400_000]), "the limit is"),
        ];
        for (frame, words) in unnamed {
            let mut client = stage.connect().await;
            let _ = client.send(&frame).await;
            stage.assert_refuses(client, words, b"").await;
        }
        let mut client = stage.associated().await;
        let on_r1cs = Frame::opening(&client.handshake.opening.public, proof());
        client.send(&on_r1cs).await.unwrap();
        stage
            .assert_refuses(client, "must be an opening on bits", b"")
            .await;
        let opened = [
            (associate(None), "has no place here"),
            (
                Frame::Shown {
                    slot: 0,
                    memory,
                    evaluation,
                },
                "no proof is about",
            ),
            (
                Frame::Pad {
                    sequence: 0,
                    commitment: [0; 32],
                    proof: proof(),
                },
                "has no pads",
            ),
            (
                Frame::Correlation(Prover::new().request(1).unwrap()),
                "out of turn",
            ),
        ];
        for (frame, words) in opened {
            let mut client = stage.opened().await;
            client.send(&frame).await.unwrap();
            stage.assert_refuses(client, words, b"").await;
        }

        let on_r1cs = Stage::new(&bundles::small_dot(STAND_IN), "");
        let mut client = on_r1cs.connect().await;
        client.send(&associate(None)).await.unwrap();
        on_r1cs
            .assert_refuses(client, "has no place here", b"")
            .await;
    });
}

#[test]
fn a_client_that_alters_any_message_of_its_association_gets_nothing_through() {
    run(async {
        let stage = Stage::new(&bundles::dns_on_bits(), "");
        // Hello, Extension, Challenge and Refill.
        for altered in 0..4 {
            let mut client = stage.associated().await;
            let (mut next, mut count) = (client.prover.request(MAX_WITNESS), 0);
            while let Some(mut message) = next {
                *message.last_mut().unwrap() ^= u8::from(count == altered);
                let reply = client.exchange(message).await.ok();
                next = reply.and_then(|it| {
                    client
                        .prover
                        .receive(&it)
                        .ok()?
                        .or_else(|| client.prover.request(MAX_WITNESS))
                });
                count += 1;
            }
            assert!(
                !client.prover.is_idle() && count > altered,
                "message {altered}"
            );
            drop(client);
            assert_eq!(stage.server.next().encrypted(), b"");
        }
    });
}

#[test]
fn a_flood_of_half_made_associations_leaves_room_for_another_address() {
    run(async {
        // Room for 20 rounds.
        let settings = "limits.association_megabytes = 28";
        let (stage, mut flood) = (Stage::new(&bundles::dns_on_bits(), settings), Vec::new());
        let refusal = loop {
            let mut client = stage.associated().await;
            let hello = client.prover.request(1).unwrap();
            match client.exchange(hello).await {
                Ok(_) => flood.push(client),
                Err(refusal) => break refusal,
            }
        };
        assert_contains(&refusal.to_string(), "used up its memory");
        assert_eq!(flood.len(), 10);
        if lacks(&["kdig", "unbound"]) {
            return;
        }
        let (server, (other, _)) = (
            servers::unbound(AES128),
            relay(stage.site.address, 9, |_| ()),
        );
        assert_contains(
            &kdig(
                &client(&bundles::dns_on_bits(), other, server.address(), &UPSTREAM),
                ALLOWED,
                &[],
            ),
            ANSWER,
        );
    });
}

#[test]
fn a_client_that_asks_for_rounds_and_never_reads_them_soon_gets_no_more() {
    run(async {
        let stage = Stage::new(&bundles::dns_on_bits(), "");
        let mut client = stage.opened().await;
        let challenge = [&[1, 5], &[0; 48][..]].concat();
        let round = [vec![1, 7], challenge].map(|it| Frame::Correlation(it).encode(0));
        // 41 MB of replies, which is more than the sockets hold. The last frame would end it all.
        let frames = [round.concat().repeat(300), associate(None).encode(0)].concat();
        client.link.send(&frames).await.unwrap();
        tokio::time::sleep(std::time::Duration::from_secs(4)).await;
        assert_eq!(stage.site.metric("refused_total"), 0.0);
        let mut replies = 0;
        while client.link.association_frame().await.is_ok() {
            replies += 1;
        }
        assert_eq!(replies, 600);
    });
}

/// Lets `change` at each of the middlebox's frames, and reports each of the client's. It connects
/// from the loopback address of that number.
pub fn relay(
    middlebox: SocketAddr,
    from: u32,
    change: fn(&mut Frame),
) -> (SocketAddr, mpsc::Receiver<Frame>) {
    let (listener, (report, sent)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (middlebox, report) = (
                crate::operations::tape::dial(middlebox, from),
                report.clone(),
            );
            let [to_client, to_middlebox] = [&client, &middlebox].map(|it| it.try_clone().unwrap());
            std::thread::spawn(move || {
                carry(client, to_middlebox, |it| _ = report.send(it.clone()))
            });
            std::thread::spawn(move || carry(middlebox, to_client, change));
        }
    });
    (address, sent)
}

fn carry(mut from: TcpStream, mut to: TcpStream, each: impl Fn(&mut Frame)) {
    let (mut head, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
    while !head.ends_with(b"\r\n\r\n") && from.read_exact(&mut buffer[..1]).is_ok() {
        head.push(buffer[0]);
    }
    let (mut records, mut frames, _) = (
        RecordReader::default(),
        FrameReader::default(),
        to.write_all(&head),
    );
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        records.push(&buffer[..count]);
        while let Some(record) = records.next_record().unwrap() {
            if record.kind() != ContentType::Frame {
                let _ = to.write_all(&record.into_bytes());
            } else if let Some((hop, mut frame)) = frames.push(record.payload()).unwrap() {
                each(&mut frame);
                let _ = to.write_all(&frame.encode(hop));
            }
        }
    }
    let _ = to.shutdown(std::net::Shutdown::Both);
}

/// Alters the messages of one kind, all over, so that no part that the client leaves unread hides it.
fn spoil<const KIND: u8>(frame: &mut Frame) {
    if let Frame::Correlation(message) = frame
        && message[1] == KIND
    {
        message[2..].iter_mut().for_each(|it| *it ^= 1);
    }
}

#[test]
fn a_middlebox_that_alters_any_message_of_the_association_gets_no_proof() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let (files, server) = (bundles::dns_on_bits(), servers::unbound(AES128));
    let middlebox = middlebox(&[&files], &[]);
    // None, Keys, Trees and Answer.
    for (index, change) in [spoil::<0>, spoil::<2>, spoil::<4>, spoil::<6>]
        .into_iter()
        .enumerate()
    {
        let (via, sent) = relay(middlebox.address, 1, change);
        let answer = kdig(
            &client(&files, via, server.address(), &UPSTREAM),
            ALLOWED,
            &["+edns"],
        );
        assert_contains(
            &answer,
            if index == 0 {
                ANSWER
            } else {
                "in making correlations"
            },
        );
        let proofs = sent
            .try_iter()
            .filter(|it| !matches!(it, Frame::Associate { .. } | Frame::Correlation(_)));
        assert_eq!(proofs.count(), if index == 0 { 2 } else { 0 });
    }
}
