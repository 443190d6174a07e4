//! Standard output and standard error, which may be closed or stalled at any time.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use miette::{IntoDiagnostic, WrapErr};

/// Beyond these, lines are dropped.
const MAX_WAITING: usize = 4096;
/// How long a line waits to be written before the stream counts as stalled.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub enum Stream {
    Output,
    Error,
}

static QUEUES: OnceLock<[Queue; 2]> = OnceLock::new();

static FILE: OnceLock<std::fs::File> = OnceLock::new();

/// From now on both streams go to this file. A Windows service has no streams of its own.
#[cfg(windows)]
pub fn redirect(file: std::fs::File) {
    FILE.get_or_init(|| file);
}

/// From now on no write waits for a reader that has stopped. A service calls this: it must go on
/// serving, and obey signals, whatever becomes of its log.
pub fn never_block() -> miette::Result<()> {
    let start = |stream| {
        Queue::start(stream)
            .into_diagnostic()
            .wrap_err("cannot start a thread")
    };
    let queues = [start(Stream::Output)?, start(Stream::Error)?];
    QUEUES.get_or_init(|| queues);
    Ok(())
}

/// Before the process ends, gives late lines a second to be written.
pub fn drain() {
    let is_late =
        || (QUEUES.get().into_iter().flatten()).any(|it| it.overdue.load(Ordering::SeqCst) > 0);
    for _ in (0..10).take_while(|_| is_late()) {
        std::thread::sleep(PATIENCE);
    }
}

impl Stream {
    pub fn send(self, bytes: &[u8]) -> io::Result<()> {
        match QUEUES.get() {
            Some(queues) => queues[self as usize].send(bytes),
            None => return self.write_now(bytes),
        }
        Ok(())
    }

    fn write_now(self, bytes: &[u8]) -> io::Result<()> {
        match (FILE.get(), self) {
            (Some(mut file), _) => file.write_all(bytes),
            (None, Self::Output) => io::stdout().write_all(bytes),
            (None, Self::Error) => io::stderr().write_all(bytes),
        }
    }
}

/// Where logs go. A failure has nowhere to be reported.
pub struct Log;

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = Stream::Error.send(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Queue {
    lines: SyncSender<(Vec<u8>, SyncSender<()>)>,
    /// How many lines are unwritten though their senders have stopped waiting.
    overdue: Arc<AtomicUsize>,
}

impl Queue {
    fn start(stream: Stream) -> io::Result<Self> {
        let (lines, waiting) = mpsc::sync_channel::<(Vec<u8>, SyncSender<()>)>(MAX_WAITING);
        let overdue = Arc::new(AtomicUsize::new(0));
        let queue = Self {
            lines,
            overdue: overdue.clone(),
        };
        std::thread::Builder::new()
            .name("outlet".to_owned())
            .spawn(move || {
                for (line, written) in waiting {
                    let _ = stream.write_now(&line);
                    // The channel has no buffer, so this fails exactly if the sender has given up.
                    if written.send(()).is_err() {
                        overdue.fetch_sub(1, Ordering::SeqCst);
                    }
                }
            })?;
        Ok(queue)
    }

    /// While the stream keeps up, this returns once the line is written.
    fn send(&self, line: &[u8]) {
        let (written, confirmation) = mpsc::sync_channel(0);
        if self.lines.try_send((line.to_vec(), written)).is_ok()
            && (self.overdue.load(Ordering::SeqCst) > 0
                || confirmation.recv_timeout(PATIENCE).is_err())
        {
            self.overdue.fetch_add(1, Ordering::SeqCst);
        }
    }
}
