//! From a file to UTF-8 text whose lines end in LF, within the limits on size.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use super::Problem;

/// For the file, and again for what it decompresses to.
const MAX_BYTES: u64 = 256 << 20;
const MAX_LINE_BYTES: usize = 256 << 10;

const GZIP: &[u8] = b"\x1f\x8b";
const ARCHIVES: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet"),
    (b"\xfd7zXZ\0", "compressed with xz"),
    (b"BZh91AY", "compressed with bzip2"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (GZIP, "compressed twice"),
];

pub(super) fn read(path: &Path) -> Result<Vec<u8>, Problem> {
    let file = File::open(path).map_err(Problem::Read)?;
    let size = file.metadata().map_err(Problem::Read)?.len();
    check_size(size, "is")?;
    // Pipes and devices have no size.
    let mut bytes = Vec::with_capacity(size as usize);
    (file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(Problem::Read)?;
    Ok(bytes)
}

pub(super) fn text(bytes: &[u8]) -> Result<Cow<'_, str>, Problem> {
    check_size(bytes.len() as u64, "is")?;
    let mut text = if bytes.starts_with(GZIP) {
        let mut plain = Vec::new();
        let mut decoder = MultiGzDecoder::new(bytes).take(MAX_BYTES + 1);
        decoder.read_to_end(&mut plain).map_err(|cause| {
            Problem::File(format!("the gzip data is damaged or cut short ({cause})"))
        })?;
        check_size(plain.len() as u64, "decompresses to")?;
        Cow::Owned(unicode(&plain)?.into_owned())
    } else {
        unicode(bytes)?
    };
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    check_text(&text)?;
    Ok(text)
}

fn check_size(size: u64, verb: &str) -> Result<(), Problem> {
    if size > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(Problem::File(format!(
            "the file {verb} more than {limit} MiB, the limit for a list"
        )));
    }
    Ok(())
}

/// Bytes that are not valid become U+FFFD: harmless in a comment, and reported in a name.
fn unicode(bytes: &[u8]) -> Result<Cow<'_, str>, Problem> {
    if let Some((_, kind)) = ARCHIVES.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(Problem::File(format!(
            "the file is {kind}; give the list as text or CSV, plain or in gzip"
        )));
    }
    let decoded = zkmbc_text::decode(bytes);
    if decoded.is_cut_short {
        return Err(Problem::File("the UTF-16 text is cut short".to_owned()));
    }
    Ok(decoded.text)
}

fn check_text(text: &str) -> Result<(), Problem> {
    let start: String = text.trim_start().chars().take(16).collect();
    let start = start.to_ascii_lowercase();
    if ["<!doctype", "<html", "<?xml"]
        .iter()
        .any(|tag| start.starts_with(tag))
    {
        let problem = "the file is a web page or XML, not a list; download the raw file";
        return Err(Problem::File(problem.to_owned()));
    }
    for (number, line) in (1..).zip(text.split('\n')) {
        if line.contains('\0') {
            let problem = "the line holds a zero byte; the file is not text, or mixes encodings";
            return Err(Problem::Line(number, problem.to_owned()));
        }
        if line.len() > MAX_LINE_BYTES {
            let limit = MAX_LINE_BYTES >> 10;
            let problem = format!("the line is longer than {limit} KiB, the limit for a list");
            return Err(Problem::Line(number, problem));
        }
    }
    Ok(())
}
