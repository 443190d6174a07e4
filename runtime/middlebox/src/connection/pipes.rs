//! A bounded pool of the pipes through which `splice` moves bytes between sockets.

use std::io::{self, PipeReader, PipeWriter};
use std::sync::Mutex;

use tokio::net::TcpStream;

use crate::{lock, system};

/// When all are in use, and on systems other than Linux, bytes are copied instead.
pub const MAX_PIPES: usize = 64;
/// All pipes together stay under Linux's default allowance for one user, 64 MiB.
const PIPE_SIZE: usize = 512 * 1024;

struct Pool {
    idle: Vec<(PipeReader, PipeWriter)>,
    unmade: usize,
}

pub struct Pipes(Mutex<Pool>);

pub struct Lease<'a> {
    pipes: &'a Pipes,
    /// `None` only while it is dropped.
    pipe: Option<(PipeReader, PipeWriter)>,
    held: usize,
}

impl Pipes {
    pub fn new(most: usize) -> Self {
        Self(Mutex::new(Pool {
            idle: Vec::new(),
            unmade: if cfg!(target_os = "linux") { most } else { 0 },
        }))
    }

    pub fn lease(&self) -> Option<Lease<'_>> {
        let mut pool = lock(&self.0);
        let pipe = pool.idle.pop().or_else(|| {
            let unmade = pool.unmade.checked_sub(1)?;
            let pipe = io::pipe().ok()?;
            system::set_pipe_size(&pipe.1, PIPE_SIZE);
            pool.unmade = unmade;
            Some(pipe)
        })?;
        Some(Lease {
            pipes: self,
            pipe: Some(pipe),
            held: 0,
        })
    }
}

impl Lease<'_> {
    pub fn len(&self) -> usize {
        self.held
    }

    pub fn fill(&mut self, from: &TcpStream) -> io::Result<()> {
        let (_, writer) = self.pipe.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        self.held += system::splice(from, writer, PIPE_SIZE)?;
        Ok(())
    }

    pub fn drain(&mut self, to: &TcpStream) -> io::Result<usize> {
        let (reader, _) = self.pipe.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        let count = system::splice(reader, to, self.held)?;
        self.held -= count;
        Ok(count)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut pool = lock(&self.pipes.0);
        // What is left in a pipe would go to the next connection.
        match self.pipe.take().filter(|_| self.held == 0) {
            Some(pipe) => pool.idle.push(pipe),
            None => pool.unmade += 1,
        }
    }
}
