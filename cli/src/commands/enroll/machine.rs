//! All that enrolling asks of the machine, so that tests can stand another in its place.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::net::{SocketAddr, TcpListener, ToSocketAddrs, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use miette::{IntoDiagnostic, WrapErr, bail, miette};
use tempfile::NamedTempFile;

use super::plan::typed;
use super::probe;
use crate::output::print;

/// How a program ended.
pub struct Ended {
    pub succeeded: bool,
    pub output: String,
    pub errors: String,
}

pub trait Machine {
    /// Where the file is that the system calls `path`.
    fn locate(&self, path: &str) -> PathBuf;
    /// The path of this program.
    fn program(&self) -> io::Result<String>;
    fn execute(&self, words: &[String]) -> io::Result<Ended>;
    fn look_up(&self, host_and_port: &str) -> io::Result<Vec<SocketAddr>>;
    /// Binds the address for a moment.
    fn try_to_listen(&self, address: SocketAddr) -> io::Result<()>;
    fn await_answer(&self, client: SocketAddr) -> miette::Result<()>;
    /// Waits a second.
    fn pause(&self);
    fn say(&self, line: &str);
}

impl dyn Machine + '_ {
    /// A link counts, even if it leads nowhere.
    pub fn has(&self, path: &str) -> bool {
        self.locate(path).symlink_metadata().is_ok()
    }

    pub fn succeeds(&self, words: &[String]) -> bool {
        self.execute(words).is_ok_and(|it| it.succeeded)
    }

    pub fn output_of(&self, words: &[String]) -> miette::Result<String> {
        let ended = (self.execute(words).into_diagnostic())
            .wrap_err_with(|| format!("cannot run {}", words[0]))?;
        if !ended.succeeded {
            let said = ended.errors + &ended.output;
            bail!("`{}` failed: {}", typed(words), said.trim());
        }
        Ok(ended.output)
    }

    /// Held until it is dropped. Only an administrator can make the file.
    pub fn lock(&self, path: &str) -> miette::Result<File> {
        let mut options = File::options();
        // Whoever can read it can hold it.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create(true).open(self.locate(path));
        let file = file.map_err(|cause| match cause.kind() {
            ErrorKind::PermissionDenied => miette!(
                help = "--dry-run needs no such rights",
                "enroll needs the rights of root or an administrator, and cannot write {path}"
            ),
            _ => miette!("cannot write {path}: {cause}"),
        })?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => bail!("another `zkmbc enroll` is running"),
            Err(TryLockError::Error(cause)) => bail!("cannot lock {path}: {cause}"),
        }
    }

    /// Puts a new file in the place of whatever is there, in one step. A link is not followed.
    pub fn replace(&self, path: &str, mut content: impl Read, mode: u32) -> io::Result<()> {
        let path = self.locate(path);
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        io::copy(&mut content, &mut file)?;
        set_mode(file.path(), mode)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|it| it.error)
    }

    pub fn make_folder(&self, path: &str) -> io::Result<()> {
        fs::create_dir(self.locate(path))?;
        set_mode(&self.locate(path), 0o755)
    }
}

/// Whatever the umask is, since the service runs as another user.
#[cfg(unix)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

pub struct ThisMachine {
    /// For the client's first answer.
    pub timeout: Duration,
}

impl Machine for ThisMachine {
    fn locate(&self, path: &str) -> PathBuf {
        path.into()
    }

    fn program(&self) -> io::Result<String> {
        let path = std::env::current_exe()?.into_os_string().into_string();
        path.map_err(|_| io::Error::other("its path is not Unicode"))
    }

    fn execute(&self, words: &[String]) -> io::Result<Ended> {
        let (program, arguments) = words.split_first().ok_or(ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        let ended = command.args(arguments).stdin(Stdio::null()).output()?;
        Ok(Ended {
            succeeded: ended.status.success(),
            output: String::from_utf8_lossy(&ended.stdout).into_owned(),
            errors: String::from_utf8_lossy(&ended.stderr).into_owned(),
        })
    }

    fn look_up(&self, host_and_port: &str) -> io::Result<Vec<SocketAddr>> {
        host_and_port.to_socket_addrs().map(Vec::from_iter)
    }

    fn try_to_listen(&self, address: SocketAddr) -> io::Result<()> {
        UdpSocket::bind(address)?;
        TcpListener::bind(address).map(drop)
    }

    fn await_answer(&self, client: SocketAddr) -> miette::Result<()> {
        probe::await_answer(client, self.timeout)
    }

    fn pause(&self) {
        std::thread::sleep(Duration::from_secs(1));
    }

    /// A closed terminal must not leave the work half done.
    fn say(&self, line: &str) {
        let _ = print(line);
    }
}
