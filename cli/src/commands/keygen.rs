//! `zkmbc keygen`: an administrator's signing key.

use std::path::PathBuf;

use miette::IntoDiagnostic;
use serde_json::json;
use zkmbc_sdk::SigningKey;

use crate::output::{Outcome, note, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// The file for the secret key; the public key goes beside it, with the ending .pub
    #[arg(value_name = "FILE", default_value = "admin.key")]
    path: PathBuf,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let key = SigningKey::generate().into_diagnostic()?;
    let public_path = key.create(&args.path).into_diagnostic()?;
    let [secret, public] = [&args.path, &public_path].map(|path| path.display().to_string());
    if args.json {
        print_json(&json!({
            "public_key": key.public_key(),
            "secret_file": secret,
            "public_file": public,
        }))?;
    } else {
        note!("wrote {secret}: keep it secret, and back it up");
        note!("wrote {public}: give it to clients");
        print(key.public_key())?;
    }
    Ok(Outcome::Success)
}
