//! The system calls that the standard library lacks.

/// Raises the limit on open files to the hard limit, and returns it. `None` if there is no limit.
#[cfg(unix)]
pub fn raise_descriptor_limit() -> Option<u64> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let limit = getrlimit(Resource::Nofile);
    let raised = Rlimit {
        current: limit.maximum,
        ..limit
    };
    match setrlimit(Resource::Nofile, raised) {
        Ok(()) => limit.maximum,
        Err(_) => limit.current,
    }
}

#[cfg(not(unix))]
pub fn raise_descriptor_limit() -> Option<u64> {
    None
}

#[cfg(not(target_os = "linux"))]
pub use elsewhere::{original_destination, set_pipe_size, splice};
#[cfg(target_os = "linux")]
pub use linux::{original_destination, set_pipe_size, splice};
#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use std::io::{ErrorKind::Unsupported, Result};

    pub fn original_destination<S>(_: &S) -> Result<std::net::SocketAddr> {
        Err(Unsupported.into())
    }

    pub fn splice<F, T>(_: F, _: T, _: usize) -> Result<usize> {
        Err(Unsupported.into())
    }

    pub fn set_pipe_size<P>(_: P, _: usize) {}
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::net::SocketAddr;
    use std::os::fd::AsFd;

    use rustix::pipe::{self, SpliceFlags};
    use socket2::SockRef;
    use tokio::net::TcpStream;

    /// Where the connection was going before the firewall redirected it.
    pub fn original_destination(stream: &TcpStream) -> io::Result<SocketAddr> {
        let socket = SockRef::from(stream);
        let address = match stream.local_addr()?.ip().to_canonical().is_ipv4() {
            true => socket.original_dst_v4()?,
            false => socket.original_dst_v6()?,
        };
        address.as_socket().ok_or(io::ErrorKind::InvalidData.into())
    }

    /// Moves bytes between a socket and a pipe inside the kernel, without waiting.
    pub fn splice(from: impl AsFd, to: impl AsFd, most: usize) -> io::Result<usize> {
        let flags = SpliceFlags::MOVE | SpliceFlags::NONBLOCK;
        Ok(pipe::splice(from, None, to, None, most, flags)?)
    }

    /// The kernel may refuse, which costs only speed.
    pub fn set_pipe_size(pipe: impl AsFd, bytes: usize) {
        let _ = pipe::fcntl_setpipe_size(pipe, bytes);
    }
}
