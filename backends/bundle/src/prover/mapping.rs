//! Proving keys that are read in place.

use std::io;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;
use zkmbc_backend::SharedBytes;

use crate::container::section::{CHUNK, Section, Source, changed};

impl Section {
    /// The bytes for as long as they are wanted. A long section of a file is mapped, so that
    /// the system can drop its pages while they are not used.
    pub(crate) fn shared(&self, scratch: &Path) -> io::Result<SharedBytes> {
        match &*self.source {
            Source::Memory(_) => Ok(Arc::new(InMemory(self.clone()))),
            Source::File(_) => match (self.len() >= CHUNK).then(|| self.map_copy(scratch)) {
                Some(Ok(map)) => Ok(Arc::new(map)),
                _ => Ok(Arc::new(self.bytes()?.into_owned())),
            },
        }
    }

    /// A map of the bundle itself would let whoever can write to it change a key after it was
    /// checked, or crash the client by truncating it.
    #[allow(unsafe_code)]
    fn map_copy(&self, scratch: &Path) -> io::Result<Mmap> {
        let mut copy = tempfile::tempfile_in(scratch)?;
        if !self.stream(&mut copy)? {
            return Err(changed());
        }
        // SAFETY: the file has no name, and its one descriptor closes here, so nothing changes it.
        unsafe { Mmap::map(&copy) }
    }
}

struct InMemory(Section);

impl AsRef<[u8]> for InMemory {
    fn as_ref(&self) -> &[u8] {
        let Section { source, range, .. } = &self.0;
        match &**source {
            Source::Memory(bytes) => &bytes[range.start as usize..range.end as usize],
            Source::File(_) => unreachable!("only a section in memory is wrapped"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;

    #[test]
    fn a_mapped_section_outlasts_changes_to_its_file_and_needs_no_scratch_folder() {
        let folder = tempfile::tempdir().unwrap();
        let (path, bytes) = (folder.path().join("file"), vec![7; 2 * CHUNK as usize]);
        std::fs::write(&path, [&[1], &bytes[..]].concat()).unwrap();
        let section = Section {
            source: Arc::new(Source::File(File::open(&path).unwrap().into())),
            range: 1..1 + 2 * CHUNK,
            ..Section::new(bytes.clone())
        };
        let mapped = section.map_copy(folder.path()).unwrap();
        let copied = section.shared(&folder.path().join("absent")).unwrap();
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);

        std::fs::write(&path, vec![0; 3 * CHUNK as usize]).unwrap();
        assert!(*mapped == bytes && (*copied).as_ref() == bytes);
        assert!(section.shared(folder.path()).is_err());
    }
}
