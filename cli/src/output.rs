//! How commands report: exit status, standard output and progress.

use std::fmt::Display;
use std::io::ErrorKind;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use miette::{IntoDiagnostic, WrapErr};

use crate::outlet::Stream;

/// Like `eprintln!`, which would panic if nobody reads standard error any more.
macro_rules! note {
    ($($text:tt)*) => {
        drop($crate::outlet::Stream::Error.send((format!($($text)*) + "\n").as_bytes()))
    };
}
pub(crate) use note;

/// A command that ran to its end: exit status 0 or 1, or that of the program that it ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Success,
    Failure,
    Status(u8),
}

impl Outcome {
    pub fn success_if(passed: bool) -> Self {
        if passed { Self::Success } else { Self::Failure }
    }
}

/// Writes a line of results. A reader that has left, such as `head`, is no error.
pub fn print(line: impl Display) -> miette::Result<()> {
    match Stream::Output.send(format!("{line}\n").as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error)
            .into_diagnostic()
            .wrap_err("cannot write to standard output"),
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> miette::Result<()> {
    print(serde_json::to_string_pretty(value).into_diagnostic()?)
}

/// One bar on standard error, drawn only on a terminal; elsewhere each step is a line, and
/// another now and then while it lasts.
pub struct Progress {
    bar: ProgressBar,
    /// Dropping it ends the reminders.
    _alive: Sender<()>,
}

const REMINDER: Duration = Duration::from_secs(10);

impl Progress {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {msg:40} {bar:30} {percent:>3}% {elapsed}")
                .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(1).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(120));
        let (_alive, ended) = channel();
        if bar.is_hidden() {
            let bar = bar.clone();
            let remind = move || {
                while ended.recv_timeout(REMINDER) == Err(RecvTimeoutError::Timeout) {
                    let percent = 100 * bar.position() / bar.length().unwrap_or(1);
                    note!(
                        "{}: {percent}% after {} s",
                        bar.message(),
                        bar.elapsed().as_secs()
                    );
                }
            };
            drop(std::thread::Builder::new().spawn(remind));
        }
        Self { bar, _alive }
    }

    /// A new bar, as the callback that the libraries take. The bar goes when the callback does.
    pub fn reporter() -> impl Fn(&str, u64, u64) + Sync {
        let progress = Self::new();
        move |step, done, total| progress.report(step, done, total)
    }

    pub fn warn(&self, message: &str) {
        self.bar.suspend(|| note!("warning: {message}"));
    }

    pub fn report(&self, step: &str, done: u64, total: u64) {
        if self.bar.message() != step {
            if self.bar.is_hidden() {
                note!("{step}");
            }
            self.bar.set_message(step.to_owned());
        }
        self.bar.set_length(total.max(1));
        self.bar.set_position(done);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
