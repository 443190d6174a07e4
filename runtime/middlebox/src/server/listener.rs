//! Listening sockets.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

use crate::entrance::{self, Ingress};
use crate::shared::Shared;
use crate::{Error, connection, http};

const BACKLOG: i32 = 4096;

pub struct Listener {
    pub socket: TcpListener,
    pub address: SocketAddr,
}

impl Listener {
    /// `[::]` takes IPv4 too, unless one of the `others` has that port for IPv4.
    pub fn bind(address: SocketAddr, others: &[SocketAddr]) -> Result<Self, Error> {
        let bind = || -> io::Result<Self> {
            let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            socket.set_reuse_address(cfg!(unix))?;
            socket.set_nonblocking(true)?;
            if address.is_ipv6() {
                let shares_port = |it: &SocketAddr| it.is_ipv4() && it.port() == address.port();
                socket.set_only_v6(others.iter().any(shares_port))?;
            }
            socket.bind(&address.into())?;
            socket.listen(BACKLOG)?;
            let socket = TcpListener::from_std(socket.into())?;
            let address = socket.local_addr()?;
            Ok(Self { socket, address })
        };
        bind().map_err(|cause| Error::Listen(address, cause))
    }

    pub async fn accept_clients(self, ingress: Ingress, shared: Arc<Shared>) {
        loop {
            let (stream, peer) = http::accept(&self.socket).await;
            match entrance::admit(&shared, ingress, peer) {
                Ok(inbound) => drop(tokio::spawn(connection::serve(stream, inbound))),
                Err(rejection) => rejection.send_at_once(stream, ingress),
            }
        }
    }
}
