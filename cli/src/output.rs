//! How commands report: exit status, standard output and progress.

use std::fmt::Display;
use std::io::ErrorKind;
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

/// One bar on standard error, drawn only on a terminal; elsewhere each step is a line.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {msg:40} {bar:30} {percent:>3}%")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(1).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(120));
        Self(bar)
    }

    /// A new bar, as the callback that the libraries take. The bar goes when the callback does.
    pub fn reporter() -> impl Fn(&str, u64, u64) + Sync {
        let progress = Self::new();
        move |step, done, total| progress.report(step, done, total)
    }

    pub fn warn(&self, message: &str) {
        self.0.suspend(|| note!("warning: {message}"));
    }

    pub fn report(&self, step: &str, done: u64, total: u64) {
        if self.0.message() != step {
            if self.0.is_hidden() {
                note!("{step}");
            }
            self.0.set_message(step.to_owned());
        }
        self.0.set_length(total.max(1));
        self.0.set_position(done);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
