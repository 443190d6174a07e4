//! unbound and dnsdist, each logging its own reading of a query.

use crate::harness::free_address;
use crate::harness::servers::{Server, Tls, unbound_config};
use crate::oracle::server::Oracle;

pub const PROGRAMS: [&str; 2] = ["unbound", "dnsdist"];

#[derive(Debug)]
pub struct Asked {
    /// In lower case, with no final dot. A dot within a label stands as `?`, as unbound writes it.
    pub name: String,
    pub qtype: String,
}

impl Asked {
    /// From `NAME TYPE` and more, in the notation of zone files.
    fn read(text: &str) -> Self {
        let name_and_type = text.replace(r"\\", "?").replace(r"\.", "?");
        let words = Vec::from_iter(name_and_type.split(' '));
        Self {
            name: words[0].trim_end_matches('.').to_ascii_lowercase(),
            qtype: words[1].into(),
        }
    }
}

pub fn for_dot() -> Vec<Oracle<Asked>> {
    vec![unbound("tls-port", "dot"), dnsdist("addTLSLocal", "dot")]
}

/// unbound has no HTTP/1.1.
pub fn for_doh() -> Vec<Oracle<Asked>> {
    vec![dnsdist("addDOHLocal", "http/1.1")]
}

pub fn for_doh_on_http2() -> Vec<Oracle<Asked>> {
    vec![unbound("https-port", "h2"), dnsdist("addDOHLocal", "h2")]
}

fn unbound(port: &str, alpn: &str) -> Oracle<Asked> {
    // The local zone covers class IN alone. A query of another class must not make it ask anyone.
    let isolated = "server:\n  do-not-query-address: 0.0.0.0/0\n  do-not-query-address: ::/0\n";
    let args = ["-d", "-c", "CONFIG"];
    let server = Server::start(&Tls::default(), "unbound", &args, |folder, address| {
        unbound_config(folder, address, "TLS_AES_128_GCM_SHA256").replace("tls-port", port)
            + isolated
    });
    Oracle::new("unbound", server, alpn, |line| {
        Some(Asked::read(line.split_once(" info: 127.0.0.1 ")?.1))
    })
}

/// It has no backend, and answers queries of every type itself.
fn dnsdist(listener: &str, alpn: &str) -> Oracle<Asked> {
    let args = ["--supervised", "--disable-syslog", "-C", "CONFIG"];
    let server = Server::start(&Tls::default(), "dnsdist", &args, |folder, address| {
        let plain = free_address();
        format!(
            r#"setSecurityPollSuffix("")
setLocal("{plain}")
{listener}("{address}", "{folder}/cert.pem", "{folder}/key.pem")
addAction(AllRule(), LogAction("/dev/stdout", false, true, false))
addAction(AllRule(), RCodeAction(DNSRCode.NXDOMAIN))
"#
        )
    });
    Oracle::new("dnsdist", server, alpn, |line| {
        let packet = line.strip_prefix("Packet from ")?;
        Some(Asked::read(packet.split_once(" for ")?.1))
    })
}
