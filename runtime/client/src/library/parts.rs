//! Fetches the circuits and keys that a bundle leaves out, and unpacks each while it comes.

use std::fs::{self, File};
use std::io::{self, Read};
use std::sync::mpsc::{Receiver, sync_channel};

use zkmbc_bundle::{Part, ProverBundle};
use zkmbc_wire::FileName;

use super::download::{Download, Order, Outcome};
use super::{bundle_error, fetch_error, state_error};
use crate::{Error, Link, blocking};

impl Download<'_> {
    /// `bundle` with these parts, each of which has the checksum that `bundle` gives it.
    pub async fn complete(
        &self,
        bundle: ProverBundle,
        parts: Vec<Part>,
    ) -> Result<ProverBundle, Error> {
        if parts.is_empty() {
            return Ok(bundle);
        }
        let tags = Vec::from_iter(parts.iter().map(|it| it.name().0));
        let (mut link, mut unpacking) = (None, Vec::new());
        for (&part, &tag) in parts.iter().zip(&tags) {
            let held = bundle.clone();
            let max_size = blocking(move || Ok(held.max_size_of(&part))).await?;
            let max_size = max_size.map_err(|cause| bundle_error(self.policy, cause))?;
            let (path, ..) = self.resume(tag)?;
            let file = File::open(&path).map_err(|cause| state_error(&path, cause))?;
            let ((notify, has_grown), folder) = (sync_channel(1), self.folder.to_owned());
            let unpack = move || Ok(part.receive(&mut GrowingFile { file, has_grown }, &folder));
            unpacking.push((path, blocking(unpack)));
            let order = Order {
                names: &[FileName::Part(part.number())],
                title: format!("{}: {part}", self.policy),
                tag: Some(tag),
                max_size,
                spared: &tags,
                notify: &move || _ = notify.try_send(()),
            };
            match self.fetch(&order, &mut link).await? {
                Outcome::Whole(_) => {}
                Outcome::Missing if !self.has_core(order, &mut link).await? => {
                    return self.complete_from_whole(&bundle, &parts).await;
                }
                // The next connection hears of the bundle that has taken its place.
                Outcome::Missing | Outcome::OtherTag => {
                    return Err(Error::Lost("the bundle's parts had come"));
                }
            }
        }
        drop(link);
        let mut received = Vec::new();
        for (path, unpacked) in unpacking {
            received.push(unpacked.await?.map_err(|cause| {
                // A damaged file must not be resumed.
                let _ = fs::remove_file(path);
                fetch_error(self.policy, cause)
            }));
        }
        let received = received.into_iter().collect::<Result<Vec<_>, _>>()?;
        self.remove_unfinished(&[]);
        Ok(bundle.with_parts(&received))
    }

    /// Whether the middlebox serves parts at all. It asks by the tag of another part, so nothing comes.
    async fn has_core(&self, other: Order<'_>, link: &mut Option<Link>) -> Result<bool, Error> {
        let order = Order {
            names: &[FileName::Part(Part::CORE)],
            ..other
        };
        Ok(!matches!(self.fetch(&order, link).await?, Outcome::Missing))
    }

    /// A middlebox of an earlier release serves only whole bundles.
    async fn complete_from_whole(
        &self,
        bundle: &ProverBundle,
        parts: &[Part],
    ) -> Result<ProverBundle, Error> {
        let whole = self.open(&[FileName::Bundle], |path| ProverBundle::open(path));
        let whole = whole.await?;
        let bundle = bundle.with_parts_of(whole.as_ref().unwrap_or(bundle));
        match bundle.missing_parts().iter().find(|it| parts.contains(it)) {
            Some(part) => Err(fetch_error(
                self.policy,
                format!("the middlebox does not serve {part}"),
            )),
            None => Ok(bundle),
        }
    }
}

/// A file that ends only when its writer has dropped the other end of the channel.
struct GrowingFile {
    file: File,
    has_grown: Receiver<()>,
}

impl Read for GrowingFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.file.read(buffer)? {
                0 if !buffer.is_empty() && self.has_grown.recv().is_ok() => {}
                count => return Ok(count),
            }
        }
    }
}
