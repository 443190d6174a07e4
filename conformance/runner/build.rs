//! Lists the suite's data files, so that the library can carry them.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// A file's name in the suite, and where it is.
type Entry = (String, PathBuf);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let conformance = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    let mut files = Vec::new();
    collect("examples", &conformance.join("../examples"), &mut files)?;
    files.retain(|(name, _)| name.ends_with(".zkmb") || name.ends_with(".txt"));
    for (name, _) in &files {
        println!("cargo::rerun-if-changed=../../{name}");
    }
    for folder in ["cases", "sessions", "released"] {
        println!("cargo::rerun-if-changed=../{folder}");
        collect(folder, &conformance.join(folder), &mut files)?;
    }
    files.sort();

    let mut code = String::from("&[\n");
    for (name, path) in files {
        writeln!(code, "({name:?}, include_bytes!({path:?})),")?;
    }
    fs::write(
        Path::new(&env::var("OUT_DIR")?).join("files.rs"),
        code + "]",
    )?;
    Ok(())
}

fn collect(name: &str, folder: &Path, files: &mut Vec<Entry>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{name}/{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            collect(&name, &entry.path(), files)?;
        } else {
            files.push((name, entry.path()));
        }
    }
    Ok(())
}
