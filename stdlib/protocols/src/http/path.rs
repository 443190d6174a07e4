use zkmbc_parsers::guard;
use zkmbc_parsers::http::RESERVED_IN_PATH;

use super::{RequestTerms, printable};
use crate::ValueTerms;
use crate::scan::Flags;

impl<'a> RequestTerms<'a> {
    /// Flags every `?` in the target, and the bytes of the target before the first.
    pub fn split_target(&self) -> (Flags<'a>, Flags<'a>) {
        let (scan, b) = (self.scan, self.scan.b);
        let marks = self.in_target.and(|at| scan.text(at, "?"));
        let no_mark = scan.run(true, |at, before| b.and(before, marks.off(at)));
        (marks, self.in_target.and(|at| vec![no_mark.at(at)]))
    }

    pub fn path(&self) -> ValueTerms {
        let (scan, b) = (self.scan, self.scan.b);
        b.stage("path", || {
            let (_, inside) = self.split_target();
            scan.class(guard::PATH_BYTE, &inside, printable, |byte| {
                !RESERVED_IN_PATH.contains(&byte)
            });
            let end = self.plain_segments(&inside);
            let start = scan.flags(|at| self.method_end.at(at - 1)).position();
            scan.between(start, end.position())
        })
    }

    pub fn written_path(&self) -> ValueTerms {
        let (scan, b) = (self.scan, self.scan.b);
        b.stage("written path", || {
            let (_, inside) = self.split_target();
            let end = scan.flags(|at| b.and(inside.at(at - 1), inside.off(at)));
            let start = scan.flags(|at| self.method_end.at(at - 1)).position();
            scan.between(start, end.position())
        })
    }

    /// Denies dot segments and doubled slashes in the flagged path, and flags the byte after it.
    pub fn plain_segments(&self, path: &Flags) -> Flags<'a> {
        let (scan, b) = (self.scan, self.scan.b);
        for forbidden in ["//", "/./", "/../"] {
            scan.forbid(guard::PATH_SEGMENT, path, |at| scan.text(at, forbidden));
        }
        let end = scan.flags(|at| b.and(path.at(at - 1), path.off(at)));
        for forbidden in ["/.", "/.."] {
            scan.forbid(guard::PATH_SEGMENT, &end, |at| {
                scan.text(at - forbidden.len() as isize, forbidden)
            });
        }
        end
    }
}
