//! `scope`: which connections a policy governs.

use std::net::IpAddr;

use ipnet::IpNet;
use zkmbc_statement::{Channel, Coverage, Hours, Protocol, Reads, Scope};

use super::Checker;
use crate::diagnostic::{Span, suggest};
use crate::generated::parser as g;
use crate::limits;
use crate::syntax::{Token, ast};

const HOURS: &str = "time \"Mon-Fri 08:00-15:30 Europe/Berlin\"";

impl Checker<'_> {
    pub(super) fn scope(&mut self, written: &ast::Scope, span: Span) -> Option<Scope> {
        let scope = self.scope_expression(written)?;
        let terms = scope.terms();
        if terms.len() > limits::DEFINITIONS {
            let message = format!("a scope may have at most {} terms", limits::DEFINITIONS);
            return self.error(
                span,
                message,
                "use wider networks, or split the policy in two",
            );
        }
        self.warn_of_gaps(&scope, &terms, span);
        Some(scope)
    }

    fn scope_expression(&mut self, written: &ast::Scope) -> Option<Scope> {
        match written {
            ast::Scope::Or(parts) => self.each(parts, Self::scope_expression).map(Scope::Or),
            ast::Scope::And(parts) => self.each(parts, Self::scope_expression).map(Scope::And),
            ast::Scope::Term { word, value } => self.scope_term(*word, *value),
        }
    }

    fn scope_term(&mut self, word: Token, value: Option<Token>) -> Option<Scope> {
        let (needs, example) = match (word.text, value) {
            ("any", None) => return Some(Scope::Any),
            ("port", Some(value)) if value.kind == g::NUMBER => {
                return self
                    .number_in(value, 1..=u16::MAX.into(), "a port")
                    .map(|port| Scope::Port(port as u16));
            }
            ("host", Some(value)) if value.kind == g::STRING => return self.host(value),
            ("address", Some(value)) if value.kind == g::STRING => {
                return self.network(value).map(Scope::Address);
            }
            ("client", Some(value)) if value.kind == g::STRING => {
                self.new_word.get_or_insert(word.span());
                return self.network(value).map(Scope::Client);
            }
            ("time", Some(value)) if value.kind == g::STRING => {
                self.new_word.get_or_insert(word.span());
                return self.hours(value).map(Scope::Time);
            }
            ("any", _) => ("no value", "any"),
            ("port", _) => ("a number", "port 853"),
            ("host", _) => ("a name in quotes", "host \"dns.example.net\""),
            ("address", _) => ("a network in quotes", "address \"192.0.2.0/24\""),
            ("client", _) => ("a network in quotes", "client \"10.1.0.0/16\""),
            ("time", _) => ("hours in quotes", HOURS),
            (other, _) => {
                let help = suggest(other, &["any", "port", "host", "address", "client", "time"]);
                return self.error(word.span(), format!("a scope cannot test `{other}`"), help);
            }
        };
        let span = word.start..value.unwrap_or(word).end();
        self.error(
            span,
            format!("`{}` takes {needs}", word.text),
            format!("for example `{example}`"),
        )
    }

    fn host(&mut self, value: Token) -> Option<Scope> {
        let text = self.string(value)?;
        if text.parse::<IpAddr>().is_ok() {
            let help = format!("a ClientHello never names an address; write `address \"{text}\"`");
            return self.error(value.span(), "this is an address, not a host name", help);
        }
        if text.contains('*') {
            return self.error(
                value.span(),
                "`host` takes no wildcard",
                "name each host, joined by `or`",
            );
        }
        match self.name(value)?.as_str() {
            "" => self.error(
                value.span(),
                "the root is not a host",
                "give the server's name",
            ),
            name => Some(Scope::Host(name.to_owned())),
        }
    }

    fn hours(&mut self, value: Token) -> Option<Hours> {
        match self.string(value)?.parse::<Hours>() {
            Ok(hours) => Some(hours),
            Err(cause) => self.error(
                value.span(),
                cause.to_string(),
                format!("for example `{HOURS}`"),
            ),
        }
    }

    fn network(&mut self, value: Token) -> Option<IpNet> {
        let text = self.string(value)?;
        let Ok(network) = text
            .parse::<IpNet>()
            .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        else {
            let help = "write it like \"192.0.2.0/24\", \"2001:db8::/32\" or \"192.0.2.1\"";
            return self.error(
                value.span(),
                format!("{} is not an address or a network", value.text),
                help,
            );
        };
        if network != network.trunc() {
            let help = format!(
                "write \"{}\" for the network, or \"{}\" for one address",
                network.trunc(),
                network.addr()
            );
            return self.error(
                value.span(),
                "this network has bits set after its prefix",
                help,
            );
        }
        Some(network)
    }

    pub(super) fn require_addresses(&mut self, scope: &Scope, span: Span) -> Option<()> {
        if scope.names_addresses() {
            return Some(());
        }
        self.error(
            span,
            "`server reverse_proxy` needs a scope that names the proxy's address",
            "any other server may ignore Host; write `scope port 443 and address \"192.0.2.7\"`",
        )
    }

    /// Only the port and the client's offer say what a server speaks, and servers ignore the offer.
    pub(super) fn warn_of_other_protocols(
        &mut self,
        scope: &Scope,
        reads: Reads,
        channel: &Channel,
        span: Span,
    ) {
        if !reads.protocol.is_some_and(Protocol::is_http)
            || channel.coverage == Coverage::FirstRecord
        {
            return;
        }
        let (_, addresses, hosts) = samples(&scope.terms());
        let covers = |port| {
            let at = |&address: &IpAddr| {
                scope.covers(address, port, None)
                    || hosts.iter().any(|it| scope.covers(address, port, Some(it)))
            };
            addresses.iter().any(at)
        };
        if covers(0) {
            self.warn(
                span,
                "this scope names no port, so it cannot tell that the server speaks HTTP",
                "a server of another protocol finds other requests in the same bytes; add `port 443 and`",
            );
        } else if let Some(port) = Protocol::DNS_PORTS.into_iter().find(|&it| covers(it)) {
            self.warn(
                span,
                format!("port {port} is that of DNS, so the middlebox refuses HTTP there"),
                "leave that port to a policy on `dot` fields",
            );
        }
    }

    /// Tries each combination of port, address and server name that the terms can tell apart.
    fn warn_of_gaps(&mut self, scope: &Scope, terms: &[&Scope], span: Span) {
        let (ports, addresses, hosts) = samples(terms);
        let (mut covers_some, mut rests_on_host) = (false, false);
        for &port in &ports {
            for &address in &addresses {
                let nameless = scope.covers(address, port, None);
                let named = hosts
                    .iter()
                    .any(|host| scope.covers(address, port, Some(host)));
                covers_some |= nameless || named;
                rests_on_host |= named && !nameless;
            }
        }
        if !covers_some || !has_a_client(scope, terms) {
            let help = "a connection has one client, one port, one host and one address; join alternatives with `or`";
            self.warn(span, "no connection is in this scope", help);
        } else if rests_on_host {
            let help = "the client chooses the name in its ClientHello; scope by `address`, or keep the middlebox at `--uncovered deny`";
            self.warn(
                span,
                "a client can leave this scope by lying about `host`",
                help,
            );
        }
    }
}

/// Of two networks that overlap, one lies within the other.
fn has_a_client(scope: &Scope, terms: &[&Scope]) -> bool {
    let is_in_scope = |sample: &&Scope| match sample {
        Scope::Client(sample) => scope.holds_if(&|term| match term {
            Scope::Client(network) => network.contains(sample),
            _ => true,
        }),
        _ => false,
    };
    !scope.names_clients() || terms.iter().any(is_in_scope)
}

/// Ports, addresses and names: one of each kind that the terms can tell apart.
fn samples<'s>(terms: &[&'s Scope]) -> (Vec<u16>, Vec<IpAddr>, Vec<&'s str>) {
    let (mut ports, mut hosts) = (vec![0], Vec::new());
    let mut addresses = vec![IpAddr::from([0; 4]), IpAddr::from([0; 16])];
    for term in terms {
        match term {
            Scope::Port(port) => ports.push(*port),
            Scope::Host(host) => hosts.push(host.as_str()),
            Scope::Address(network) => {
                addresses.extend([network.network(), address_after(network)])
            }
            Scope::Any | Scope::Client(_) | Scope::Time(_) | Scope::And(_) | Scope::Or(_) => {}
        }
    }
    (ports, addresses, hosts)
}

fn address_after(network: &IpNet) -> IpAddr {
    match network.broadcast() {
        IpAddr::V4(last) => IpAddr::from(last.to_bits().wrapping_add(1).to_be_bytes()),
        IpAddr::V6(last) => IpAddr::from(last.to_bits().wrapping_add(1).to_be_bytes()),
    }
}
