//! Undoes a request's Content-Encoding as its body comes, so that a policy can search it.

use std::io::{self, BufRead, BufReader, Read};

use bytes::{Buf, Bytes};
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use tokio::runtime::Handle;

use super::headers::Headers;
use crate::Error;
use crate::codec::body::{Body, BodySender};

/// Each has a window in memory.
const MAX_CODINGS: usize = 2;
const BUFFER: usize = 64 * 1024;
const UNDECODABLE: Error =
    Error::Request("its body does not have the Content-Encoding that it declares");

/// They describe the encoded bytes.
const STALE_HEADERS: [&str; 6] = [
    "content-encoding",
    "content-length",
    "content-md5",
    "content-digest",
    "digest",
    "repr-digest",
];

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// In the order in which they were applied.
pub(super) struct Codings(Vec<Coding>);

impl Codings {
    /// If there are any and all can be undone, it removes their headers. Others are left to the policy.
    pub fn take_from(headers: &mut Headers) -> Option<Self> {
        let mut names = headers.tokens("content-encoding");
        names.retain(|it| !matches!(&it[..], "" | "identity"));
        let coding = |name: &String| match &name[..] {
            "gzip" | "x-gzip" => Some(Coding::Gzip),
            "deflate" => Some(Coding::Deflate),
            "br" => Some(Coding::Brotli),
            "zstd" => Some(Coding::Zstd),
            _ => None,
        };
        let codings: Vec<_> = names.iter().map(coding).collect::<Option<_>>()?;
        if codings.is_empty() {
            headers.remove(&["content-encoding"]);
        }
        (1..=MAX_CODINGS).contains(&codings.len()).then(|| {
            headers.remove(&STALE_HEADERS);
            Self(codings)
        })
    }

    pub fn undo(self, body: Body) -> Body {
        let (sender, mut decoded, wanted) = Body::channel();
        decoded.fail_with(&body);
        tokio::spawn(async move {
            // The application is not told to continue before the head is allowed.
            if wanted.await.is_ok() {
                // The decoders pull their input, so they get a thread.
                tokio::task::spawn_blocking(move || {
                    let outcome = self.decode(body, &sender);
                    Handle::current().block_on(sender.finish(outcome));
                });
            }
        });
        decoded
    }

    fn decode(&self, body: Body, sender: &BodySender) -> Result<(), Error> {
        let mut source = Source {
            body: Some(body),
            piece: Bytes::new(),
            failure: None,
        };
        let outcome = copy(&self.0, &mut source, sender);
        source.failure.map_or(outcome.map_err(|_| UNDECODABLE), Err)
    }
}

fn copy(codings: &[Coding], input: &mut dyn Read, sender: &BodySender) -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER, input);
    let Some((last, earlier)) = codings.split_last() else {
        while let piece @ [_, ..] = input.fill_buf()? {
            let (length, piece) = (piece.len(), Bytes::copy_from_slice(piece));
            if !Handle::current().block_on(sender.send(piece)) {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            input.consume(length);
        }
        return Ok(());
    };
    let first = input.fill_buf()?.first().copied().unwrap_or_default();
    let mut decoder: Box<dyn Read> = match last {
        Coding::Gzip => Box::new(MultiGzDecoder::new(&mut input)),
        Coding::Deflate if first & 0x0f == 8 => Box::new(ZlibDecoder::new(&mut input)),
        // Some programs leave zlib's wrapper out (RFC 9110, section 8.4.1.2).
        Coding::Deflate => Box::new(DeflateDecoder::new(&mut input)),
        // An extension for windows of up to 1 GiB, which RFC 7932 forbids.
        Coding::Brotli if first & 0x7f == 0x11 => return Err(io::ErrorKind::InvalidData.into()),
        Coding::Brotli => Box::new(brotli_decompressor::Decompressor::new(&mut input, BUFFER)),
        Coding::Zstd => Box::new(Zstd::new(&mut input)?),
    };
    copy(earlier, &mut decoder, sender)?;
    // Brotli's reports bytes that it has read beyond its end only when it is asked again.
    let is_spent = decoder.read(&mut [0])? == 0;
    drop(decoder);
    match input.fill_buf()? {
        [] if is_spent => Ok(()),
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}

struct Source {
    /// `None` after its end.
    body: Option<Body>,
    piece: Bytes,
    failure: Option<Error>,
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(body) = self.body.as_mut().filter(|_| self.piece.is_empty()) {
            match Handle::current().block_on(body.next()) {
                Ok(Some(piece)) => self.piece = piece,
                end => (self.body, self.failure) = (None, end.err()),
            }
        }
        (&mut self.piece).reader().read(buffer)
    }
}

/// Any number of frames (RFC 8878), with their checksums.
struct Zstd<R> {
    input: R,
    frame: FrameDecoder,
}

impl<R: BufRead> Zstd<R> {
    fn new(mut input: R) -> io::Result<Self> {
        // The crate limits a frame's window, to 100 MiB, only from the second frame on.
        const EMPTY_FRAME: &[u8] = b"\x28\xb5\x2f\xfd\x20\x00\x01\x00\x00";
        let mut frame = FrameDecoder::new();
        frame.reset(EMPTY_FRAME).map_err(io::Error::other)?;
        frame.reset(&mut input).map_err(io::Error::other)?;
        Ok(Self { input, frame })
    }
}

impl<R: BufRead> Read for Zstd<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self { input, frame } = self;
        while frame.can_collect() == 0 {
            let declared = frame.get_checksum_from_data();
            if !frame.is_finished() {
                let one = BlockDecodingStrategy::UptoBlocks(1);
                (frame.decode_blocks(&mut *input, one)).map_err(io::Error::other)?;
            } else if declared.is_some() && declared != frame.get_calculated_checksum() {
                return Err(io::ErrorKind::InvalidData.into());
            } else if input.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                frame.reset(&mut *input).map_err(io::Error::other)?;
            }
        }
        frame.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;
    use crate::codec::body::ABANDONED;

    const TEXT: &[u8] = b"a secret, a secret, and a secret";

    fn all(mut reader: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    }

    /// Each whole, and a byte at a time.
    fn samples() -> Vec<(&'static str, Vec<u8>, usize)> {
        let gzip = |text: &[u8]| all(GzEncoder::new(text, Compression::best()));
        let zstd = |text: &[u8]| compress_to_vec(text, CompressionLevel::Fastest);
        let halves = |encode: &dyn Fn(&[u8]) -> Vec<u8>| [encode(&TEXT[..9]), encode(&TEXT[9..])];
        // One uncompressed block, and an empty last one (RFC 7932, section 9.2).
        let header = ((TEXT.len() as u32 - 1) << 4 | 1 << 20).to_le_bytes();
        let samples = [
            ("gzip", gzip(TEXT)),
            ("X-Gzip, identity", halves(&gzip).concat()),
            ("deflate", all(ZlibEncoder::new(TEXT, Compression::best()))),
            (
                "deflate",
                all(DeflateEncoder::new(TEXT, Compression::best())),
            ),
            ("br", [&header[..3], TEXT, &[3]].concat()),
            ("zstd", halves(&zstd).concat()),
            ("gzip, zstd", zstd(&gzip(TEXT))),
        ];
        let both = |(names, bytes): (_, Vec<u8>)| [1, BUFFER].map(|it| (names, bytes.clone(), it));
        samples.into_iter().flat_map(both).collect()
    }

    async fn undo(names: &str, encoded: &[u8], step: usize, ends: bool) -> Result<Vec<u8>, Error> {
        let mut headers = Headers::default();
        headers.add("Content-Encoding", names);
        headers.add("Content-MD5", "x");
        let (sender, body, _) = Body::channel();
        let mut decoded = Codings::take_from(&mut headers).unwrap().undo(body);
        assert!(headers.0.is_empty());
        let encoded = encoded.to_vec();
        tokio::spawn(async move {
            for piece in encoded.chunks(step) {
                sender.send(piece.to_vec().into()).await;
            }
            if ends {
                sender.finish(Ok(())).await;
            }
        });
        let mut text = Vec::new();
        while let Some(piece) = decoded.next().await? {
            text.extend(piece);
        }
        Ok(text)
    }

    #[tokio::test]
    async fn every_coding_is_undone() {
        for (names, encoded, step) in samples() {
            assert_eq!(
                undo(names, &encoded, step, true).await,
                Ok(TEXT.into()),
                "{names}"
            );
        }
    }

    #[tokio::test]
    async fn a_body_that_is_cut_extended_or_abandoned_does_not_end() {
        for (names, encoded, step) in samples() {
            for damaged in [
                &encoded[..encoded.len() - 2],
                &[&encoded[..], b"more"].concat(),
            ] {
                assert_eq!(
                    undo(names, damaged, step, true).await,
                    Err(UNDECODABLE),
                    "{names}"
                );
            }
            assert_eq!(
                undo(names, &encoded, step, false).await,
                Err(ABANDONED),
                "{names}"
            );
        }
    }

    #[tokio::test]
    async fn a_window_of_gigabytes_is_refused() {
        let frame = b"\x28\xb5\x2f\xfd\x00\xb0\x01\x00\x00";
        assert_eq!(undo("zstd", frame, 1, true).await, Err(UNDECODABLE));
    }

    #[test]
    fn an_unknown_coding_is_left_to_the_policy() {
        for names in ["gzip, compress", "gzip, gzip, gzip"] {
            let mut headers = Headers::default();
            headers.add("Content-Encoding", names);
            assert!(Codings::take_from(&mut headers).is_none() && headers.0.len() == 1);
        }
    }
}
