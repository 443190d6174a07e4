//! A program that gets our signals, and whose exit status becomes ours.

use std::io;
use std::process::Command;

/// For a program that a signal ends, the status is 128 and the signal's number, as in a shell.
#[cfg(unix)]
pub async fn run(mut command: Command) -> io::Result<u8> {
    use std::io::IsTerminal;
    use std::os::unix::process::ExitStatusExt;
    use std::task::Poll;

    use rustix::process::{Pid, Signal, kill_process};
    use tokio::signal::unix::{SignalKind, signal};

    let mut watched = Vec::new();
    for kind in [
        Signal::CHILD,
        Signal::HUP,
        Signal::INT,
        Signal::QUIT,
        Signal::TERM,
        Signal::USR1,
        Signal::USR2,
    ] {
        watched.push((kind, signal(SignalKind::from_raw(kind.as_raw()))?));
    }
    let has_terminal = io::stdin().is_terminal() || io::stderr().is_terminal();
    let mut child = command.spawn()?;
    // It is reaped only here, so no signal goes to another process that has got its number.
    loop {
        if let Some(status) = child.try_wait()? {
            let code = status.code().or(status.signal().map(|it| 128 + it));
            return Ok(code.unwrap_or(1) as u8);
        }
        let next = std::future::poll_fn(|context| {
            let mut all = watched.iter_mut();
            let ready =
                all.find_map(|(kind, it)| it.poll_recv(context).is_ready().then_some(*kind));
            ready.map_or(Poll::Pending, Poll::Ready)
        });
        match next.await {
            Signal::CHILD => {}
            // The terminal sends these to the program too, which may take a second one for "stop at once".
            Signal::INT | Signal::QUIT if has_terminal => {}
            kind => _ = kill_process(Pid::from_child(&child), kind),
        }
    }
}

/// The console sends Ctrl-C to the program too.
#[cfg(not(unix))]
pub async fn run(mut command: Command) -> io::Result<u8> {
    tokio::spawn(tokio::signal::ctrl_c());
    let status = tokio::task::spawn_blocking(move || command.status()).await??;
    Ok(status.code().and_then(|it| it.try_into().ok()).unwrap_or(1))
}
