//! Fetches files from a middlebox, on connections of their own, and resumes where it left off.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::timeout;
use zkmbc_statement::Cipher;
use zkmbc_wire::{Chunk, Fetch, FileName, Frame, MAX_CHUNK, Reason};

use super::{Report, Source, fetch_error, state_error};
use crate::{Error, Link, blocking};

const MAX_FILE: u64 = 4 << 30;
/// Requests that are on their way at once, so that the round trip does not bound the speed.
const WINDOW: u64 = 4;
const ATTEMPTS: usize = 6;
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) type Tag = [u8; 32];

pub(super) struct Download<'a> {
    source: &'a Source<'a>,
    pub policy: &'a str,
    pub folder: &'a Path,
    stem: &'a str,
    progress: &'a Report,
    pub likely_cipher: Cipher,
    /// Parts whose unfinished files outlast the fetch of a core or a delta.
    pub resumable: Vec<Tag>,
}

/// One file to fetch.
pub(super) struct Order<'a> {
    /// The first that the middlebox has is taken.
    pub names: &'a [FileName],
    /// What the progress report calls it.
    pub title: String,
    /// Set if only a file with this tag will do.
    pub tag: Option<Tag>,
    pub max_size: u64,
    /// The other unfinished files that are still of use.
    pub spared: &'a [Tag],
    /// Called whenever the file has grown.
    pub notify: &'a (dyn Fn() + Sync),
}

pub(super) enum Outcome {
    Whole(PathBuf),
    Missing,
    OtherTag,
}

impl<'a> Download<'a> {
    /// Unfinished files are `STEM.TAG.part` in `folder`.
    pub fn new(
        source: &'a Source,
        policy: &'a str,
        folder: &'a Path,
        stem: &'a str,
        progress: &'a Report,
    ) -> Result<Self, Error> {
        fs::create_dir_all(folder).map_err(|cause| state_error(folder, cause))?;
        Ok(Self {
            source,
            policy,
            folder,
            stem,
            progress,
            likely_cipher: Cipher::ChaCha20,
            resumable: Vec::new(),
        })
    }

    /// The first of these files that the middlebox has.
    pub async fn open<T: Send + 'static>(
        &self,
        names: &[FileName],
        open: fn(&Path) -> Result<T, zkmbc_bundle::Error>,
    ) -> Result<Option<T>, Error> {
        let order = Order {
            names,
            title: self.policy.to_owned(),
            tag: None,
            max_size: MAX_FILE,
            spared: &self.resumable,
            notify: &|| (),
        };
        let Outcome::Whole(path) = self.fetch(&order, &mut None).await? else {
            return Ok(None);
        };
        let opened = blocking(move || {
            let opened = open(&path);
            // A damaged file must not be resumed, and a whole one stays open.
            let _ = fs::remove_file(path);
            Ok(opened)
        });
        (opened.await?.map(Some)).map_err(|cause| fetch_error(self.policy, cause))
    }

    /// It leaves its connection in `link`, for the next file.
    pub async fn fetch(
        &self,
        order: &Order<'_>,
        link: &mut Option<Link>,
    ) -> Result<Outcome, Error> {
        // The policy's ciphers may not be known yet, and the middlebox refuses any other.
        let mut ciphers = Cipher::ALL;
        ciphers.sort_by_key(|it| *it != self.likely_cipher);
        let mut attempts_left = ATTEMPTS;
        loop {
            attempts_left -= 1;
            let attempt = async {
                let mut own = match link.take() {
                    Some(open) => open,
                    None => self.connect(ciphers[0]).await?,
                };
                let outcome = self.transfer(order, &mut own).await?;
                *link = Some(own);
                Ok(outcome)
            };
            match attempt.await {
                Err(error) if attempts_left == 0 => return Err(fetch_error(self.policy, error)),
                Err(Error::Refused(it)) if it.reason() == Reason::Unsupported => {
                    ciphers.rotate_left(1)
                }
                Err(error) if error.is_transient() => ciphers.rotate_left(1),
                result => return result,
            }
        }
    }

    async fn connect(&self, cipher: Cipher) -> Result<Link, Error> {
        let mut link = Link::connect(self.source.route, self.source.server, &[cipher]).await?;
        patiently(link.await_hop(self.source.hop)).await?;
        Ok(link)
    }

    fn request(&self, name: FileName, offset: u64) -> Vec<u8> {
        let fetch = Fetch {
            slot: self.source.slot,
            from_version: name.to_version(),
            offset,
        };
        Frame::Fetch(fetch).encode(self.source.hop)
    }

    async fn transfer(&self, order: &Order<'_>, link: &mut Link) -> Result<Outcome, Error> {
        for &name in order.names {
            // Past the end of any file, so the answer only names it.
            link.send(&self.request(name, MAX_FILE)).await?;
            let Chunk { tag, total, .. } = patiently(link.next_chunk()).await?;
            let limit = order.max_size.min(MAX_FILE);
            if total == 0 {
                continue;
            } else if order.tag.is_some_and(|it| it != tag) {
                return Ok(Outcome::OtherTag);
            } else if total > limit {
                let cause = format!("its file has {total} bytes, and the limit is {limit}");
                return Err(fetch_error(self.policy, cause));
            }
            let received = self.receive(order, link, name, tag, total);
            return received.await.map(Outcome::Whole);
        }
        Ok(Outcome::Missing)
    }

    async fn receive(
        &self,
        order: &Order<'_>,
        link: &mut Link,
        name: FileName,
        tag: Tag,
        total: u64,
    ) -> Result<PathBuf, Error> {
        self.remove_unfinished(&[order.spared, &[tag]].concat());
        let (path, mut file, mut length) = self.resume(tag)?;
        let (mut asked, step) = (length, format!("fetching {}", order.title));
        while length < total {
            (self.progress)(&step, length, total);
            while asked < total.min(length + WINDOW * MAX_CHUNK as u64) {
                link.send(&self.request(name, asked)).await?;
                asked += MAX_CHUNK as u64;
            }
            let chunk = patiently(link.next_chunk()).await?;
            let expected = (total - length).min(MAX_CHUNK as u64);
            if (chunk.tag, chunk.offset, chunk.bytes.len() as u64) != (tag, length, expected) {
                return Err(Error::Lost("the file was whole"));
            }
            (file.write_all(&chunk.bytes)).map_err(|cause| state_error(&path, cause))?;
            (order.notify)();
            length += expected;
            (self.source.monitor).count(|it| it.fetched_bytes += expected);
        }
        (self.progress)(&step, total, total);
        Ok(path)
    }

    /// Opens the unfinished file with this tag, and gives its length.
    pub fn resume(&self, tag: Tag) -> Result<(PathBuf, File, u64), Error> {
        let path = self.folder.join(self.unfinished_name(&tag));
        let file = File::options().create(true).append(true).open(&path);
        let opened = file.and_then(|file| Ok((file.metadata()?.len(), file)));
        let (length, file) = opened.map_err(|cause| state_error(&path, cause))?;
        Ok((path, file, length))
    }

    pub fn remove_unfinished(&self, spared: &[Tag]) {
        let is_spared = |name: &str| spared.iter().any(|it| self.unfinished_name(it) == name);
        let is_stale =
            |it: &str| it.starts_with(self.stem) && it.ends_with(".part") && !is_spared(it);
        for entry in fs::read_dir(self.folder).into_iter().flatten().flatten() {
            if entry.file_name().to_str().is_some_and(is_stale) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn unfinished_name(&self, tag: &Tag) -> String {
        format!("{}.{}.part", self.stem, hex::encode(&tag[..16]))
    }
}

async fn patiently<T>(step: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    (timeout(PATIENCE, step).await).map_err(|_| Error::Timeout("a fetch"))?
}
