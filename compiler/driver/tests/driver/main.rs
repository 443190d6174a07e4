mod agreement;
mod body;
mod costs;
mod estimates;
mod exchanges;
mod names;
mod on_bits;
mod reports;
mod secrets;
mod streams;
mod wide;

use std::path::Path;

use zkmbc_lang::{Document, Policy};

fn example(name: &str) -> Policy {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../examples/{name}.zkmb"));
    Document::read(&path).unwrap().policies.remove(0)
}
