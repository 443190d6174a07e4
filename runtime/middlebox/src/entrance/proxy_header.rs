//! HAProxy's PROXY protocol, versions 1 and 2, for TCP.

use std::net::{IpAddr, SocketAddr};

use tokio::io::{AsyncRead, AsyncReadExt};

const SIGNATURE: &[u8; 12] = b"\r\n\r\n\0\r\nQUIT\n";
const MAX_LINE: usize = 107;
const MAX_BODY: usize = 4096;

#[derive(Debug, PartialEq, Eq)]
pub enum Header {
    /// It names no client: the connection is the load balancer's own, or comes from no IP address.
    Local,
    Proxied {
        source: SocketAddr,
        destination: SocketAddr,
    },
}

/// Reads no byte past the header. `None` if there is no well-formed one.
pub async fn read(stream: &mut (impl AsyncRead + Unpin)) -> Option<Header> {
    let mut start = [0; SIGNATURE.len()];
    stream.read_exact(&mut start).await.ok()?;
    if start == *SIGNATURE {
        let [command, family, length @ ..] = stream.read_u32().await.ok()?.to_be_bytes();
        let length = Some(usize::from(u16::from_be_bytes(length))).filter(|it| *it <= MAX_BODY)?;
        let mut body = vec![0; length];
        stream.read_exact(&mut body).await.ok()?;
        return match (command, family) {
            (0x20, _) | (0x21, 0x00 | 0x31) => Some(Header::Local),
            (0x21, 0x11) => binary::<4>(&body),
            (0x21, 0x21) => binary::<16>(&body),
            _ => None,
        };
    }
    let mut line = start.strip_prefix(b"PROXY ")?.to_vec();
    while !line.ends_with(b"\r\n") && line.len() < MAX_LINE {
        line.push(stream.read_u8().await.ok()?);
    }
    text(str::from_utf8(&line).ok()?.strip_suffix("\r\n")?)
}

fn binary<const N: usize>(body: &[u8]) -> Option<Header>
where
    IpAddr: From<[u8; N]>,
{
    let (source, body) = body.split_first_chunk::<N>()?;
    let (destination, body) = body.split_first_chunk::<N>()?;
    let &[a, b, c, d] = body.first_chunk()?;
    Some(Header::Proxied {
        source: SocketAddr::new((*source).into(), u16::from_be_bytes([a, b])),
        destination: SocketAddr::new((*destination).into(), u16::from_be_bytes([c, d])),
    })
}

fn text(line: &str) -> Option<Header> {
    let socket = |ip: &str, port: &str| Some(SocketAddr::new(ip.parse().ok()?, port.parse().ok()?));
    match line.split(' ').collect::<Vec<_>>()[..] {
        ["UNKNOWN", ..] => Some(Header::Local),
        ["TCP4" | "TCP6", from, to, from_port, to_port] => Some(Header::Proxied {
            source: socket(from, from_port)?,
            destination: socket(to, to_port)?,
        }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxied(source: &str, destination: &str) -> Header {
        Header::Proxied {
            source: source.parse().unwrap(),
            destination: destination.parse().unwrap(),
        }
    }

    fn version_2(command: u8, family: u8, body: &[u8]) -> Vec<u8> {
        let length = (body.len() as u16).to_be_bytes();
        [SIGNATURE, &[command, family][..], &length, body].concat()
    }

    #[tokio::test]
    async fn a_header_is_read_to_its_end_and_no_further_and_no_part_of_it_passes() {
        let four = [192, 0, 2, 1, 192, 0, 2, 2, 0, 7, 3, 85, 4, 0, 0];
        let six = [
            &1u128.to_be_bytes()[..],
            &2u128.to_be_bytes(),
            &[0, 7, 3, 85],
        ]
        .concat();
        let ipv4 = || proxied("192.0.2.1:7", "192.0.2.2:853");
        let ipv6 = || proxied("[::1]:7", "[::2]:853");
        for (bytes, header) in [
            (b"PROXY TCP4 192.0.2.1 192.0.2.2 7 853\r\n".to_vec(), ipv4()),
            (b"PROXY TCP6 ::1 ::2 7 853\r\n".to_vec(), ipv6()),
            (b"PROXY UNKNOWN\r\n".to_vec(), Header::Local),
            (version_2(0x21, 0x11, &four), ipv4()),
            (version_2(0x21, 0x21, &six), ipv6()),
            (version_2(0x20, 0, &[]), Header::Local),
            (version_2(0x21, 0, &[]), Header::Local),
        ] {
            let mut stream = &[&bytes[..], b"rest"].concat()[..];
            assert_eq!(read(&mut stream).await, Some(header));
            assert_eq!(stream, b"rest");
            for cut in 0..bytes.len() {
                assert_eq!(read(&mut &bytes[..cut]).await, None);
            }
        }
    }

    #[tokio::test]
    async fn an_ill_formed_or_endless_header_is_refused() {
        for bytes in [
            b"CONNECT a:1 HTTP/1.1\r\n\r\n".to_vec(),
            b"PROXY TCP4 192.0.2.1 192.0.2.2 7 65536\r\n".to_vec(),
            format!("PROXY UNKNOWN {}\r\n", "x".repeat(200)).into_bytes(),
            version_2(0x21, 0x11, &[0; 11]),
            version_2(0x21, 0x12, &[0; 12]),
            version_2(0x31, 0x11, &[0; 12]),
            version_2(0x21, 0x11, &[0; MAX_BODY + 1]),
        ] {
            assert_eq!(read(&mut &bytes[..]).await, None);
        }
    }
}
