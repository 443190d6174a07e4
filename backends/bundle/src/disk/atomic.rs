//! Replacing files so that no reader sees half of one.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

use crate::Error;

const TEMPORARY_PREFIX: &str = ".zkmbc-";
/// The random part of a temporary file's name.
const TEMPORARY_LETTERS: usize = 6;

/// Writes beside `path` and renames, so a failure leaves what was there. A file that is replaced
/// keeps its permissions, and a symbolic link is followed.
pub fn write_atomically(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    let staged = Staged::new(path.as_ref(), |out| out.write_all(bytes.as_ref()))?;
    commit([staged])
}

/// Like [`write_atomically`], for a file that only its owner may read.
pub fn write_privately(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    commit([Staged::secret(path.as_ref(), bytes.as_ref())?])
}

/// Writes a file whole, and fails if its name is taken.
pub(crate) fn create_new(path: &Path, bytes: &[u8], private: bool) -> io::Result<()> {
    whole_temporary(path, bytes, private)?.persist_noclobber(path)?;
    sync_folder(path);
    Ok(())
}

fn whole_temporary(path: &Path, bytes: &[u8], private: bool) -> io::Result<NamedTempFile> {
    let mut file = match private {
        true => Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .tempfile_in(folder(path))?,
        false => temporary_beside(path, |path| File::create_new(path))?,
    };
    claim(file.as_file());
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Marks a temporary file as in use, for as long as it is open. Where locks do not work, neither
/// does [`remove_orphans`].
fn claim(file: &File) {
    // On Windows a shared lock forbids writing, and being open is mark enough.
    if !cfg!(windows) {
        let _ = file.try_lock_shared();
    }
}

fn is_unclaimed(path: &Path) -> bool {
    let mut options = File::options();
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0);
    (options.read(true).open(path)).is_ok_and(|it| it.try_lock().is_ok())
}

/// Unlike the crate's `persist`, this replaces a file that is open on Windows too.
fn rename(mut temporary: NamedTempFile, target: &Path) -> io::Result<()> {
    fs::rename(temporary.path(), target)?;
    temporary.disable_cleanup(true);
    Ok(())
}

/// Removes the temporary files whose writers are gone. An empty one may be yet to be claimed.
pub(crate) fn remove_orphans(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let letters = name
            .to_str()
            .and_then(|it| it.strip_prefix(TEMPORARY_PREFIX));
        if letters.is_some_and(|it| it.len() == TEMPORARY_LETTERS)
            && entry
                .metadata()
                .is_ok_and(|it| it.is_file() && it.len() > 0)
            && is_unclaimed(&entry.path())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Makes a rename durable, on systems that can open a folder.
fn sync_folder(path: &Path) {
    let _ = File::open(folder(path)).and_then(|folder| folder.sync_all());
}

/// A whole new file on the disk, not yet under its name. Dropping it removes it.
pub(crate) struct Staged {
    temporary: NamedTempFile,
    target: PathBuf,
}

impl Staged {
    pub(crate) fn new(
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self, Error> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let stage = || {
            let earlier = fs::metadata(&target).ok();
            if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
                return Err(io::Error::other("it is not a regular file"));
            }
            // Unlike the crate's own default, this leaves the permissions to the umask.
            let file = temporary_beside(&target, |path| File::create_new(path))?;
            claim(file.as_file());
            if let Some(earlier) = earlier {
                file.as_file().set_permissions(earlier.permissions())?;
            }
            let mut out = BufWriter::new(file.as_file());
            write(&mut out)?;
            out.into_inner()?.sync_all()?;
            Ok(file)
        };
        let temporary = stage().map_err(|cause| failed(path, cause))?;
        Ok(Self { temporary, target })
    }

    /// A file for its owner alone.
    pub(crate) fn secret(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let file = whole_temporary(&target, bytes, true).map_err(|cause| failed(path, cause))?;
        Ok(Self {
            temporary: file,
            target,
        })
    }
}

/// Gives every file its name, or none: if a rename fails, those before it are undone.
pub(crate) fn commit<const N: usize>(files: [Staged; N]) -> Result<(), Error> {
    let mut replaced: Vec<(PathBuf, Option<NamedTempFile>)> = Vec::new();
    for (index, Staged { temporary, target }) in files.into_iter().enumerate() {
        let may_be_undone = index + 1 < N && target.exists();
        let backup = may_be_undone.then(|| back_up(&target)).transpose();
        match backup.and_then(|backup| Ok((rename(temporary, &target)?, backup))) {
            Ok((_, backup)) => replaced.push((target, backup)),
            Err(cause) => {
                for (path, backup) in replaced {
                    undo(&path, backup);
                }
                return Err(failed(&target, cause));
            }
        }
    }
    replaced.iter().for_each(|(path, _)| sync_folder(path));
    Ok(())
}

fn back_up(path: &Path) -> io::Result<NamedTempFile> {
    let linked = temporary_beside(path, |backup| {
        let file = File::open(path).inspect(claim)?;
        fs::hard_link(path, backup).map(|()| file)
    });
    linked.or_else(|_| {
        let copy = temporary_beside(path, |backup| File::create_new(backup).inspect(claim))?;
        fs::copy(path, copy.path())?;
        Ok(copy)
    })
}

fn undo(path: &Path, backup: Option<NamedTempFile>) {
    match backup.map(|backup| backup.persist(path)) {
        // The backup is now the only copy of the earlier file.
        Some(Err(failure)) => drop(failure.file.keep()),
        Some(Ok(_)) => {}
        None => drop(fs::remove_file(path)),
    }
}

fn temporary_beside<F>(
    path: &Path,
    create: impl FnMut(&Path) -> io::Result<F>,
) -> io::Result<NamedTempFile<F>> {
    (Builder::new().prefix(TEMPORARY_PREFIX)).make_in(folder(path), create)
}

fn folder(path: &Path) -> &Path {
    let parent = path.parent().filter(|it| !it.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

pub(crate) fn failed(path: &Path, cause: io::Error) -> Error {
    Error::Write {
        path: path.to_owned(),
        cause,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stage(path: &Path, text: &str) -> Staged {
        Staged::new(path, |out| out.write_all(text.as_bytes())).unwrap()
    }

    #[test]
    fn a_failed_rename_undoes_those_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new, last] = ["old", "new", "last"].map(|name| folder.path().join(name));
        fs::write(&old, "earlier").unwrap();
        let staged = [&old, &new, &last].map(|path| stage(path, "later"));
        fs::create_dir(&last).unwrap();

        let error = commit(staged).unwrap_err();
        assert!(matches!(error, Error::Write { path, .. } if path == last));
        assert_eq!(fs::read_to_string(&old).unwrap(), "earlier");
        assert!(!new.exists());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_failed_write_leaves_the_earlier_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "earlier").unwrap();
        let staged = Staged::new(&path, |out| {
            out.write_all(b"half")?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(staged.is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn only_a_temporary_file_whose_writer_is_gone_is_removed() {
        let folder = tempfile::tempdir().unwrap();
        let [path, orphan, other] =
            ["file", ".zkmbc-aB3dE9", ".zkmbc-notes.txt"].map(|it| folder.path().join(it));
        for file in [&orphan, &other] {
            fs::write(file, "half").unwrap();
        }
        let staged = stage(&path, "whole");
        remove_orphans(folder.path());
        commit([staged]).unwrap();
        assert!(!orphan.exists() && other.exists());
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_survive() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        fs::write(&file, "earlier").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();

        write_atomically(&link, "later").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "later");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}
