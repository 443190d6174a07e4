//! `zkmbc status`: what a running middlebox or client says of itself.

use std::net::SocketAddr;

use serde_json::{Map, Value};
use zkmbc_sdk::status::Status;

use crate::advice::WithAdvice;
use crate::output::{Outcome, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// The admin address of a middlebox or a client
    #[arg(value_name = "ADDR", default_value = "127.0.0.1:9853")]
    address: SocketAddr,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { address, json }: Args) -> miette::Result<Outcome> {
    let status = Status::fetch(address).with_advice()?;
    if json {
        print_json(status.fields())?;
    } else {
        lines(status.fields()).iter().try_for_each(print)?;
    }
    Ok(Outcome::success_if(status.is_healthy()))
}

/// Plain values first, in a column, and then each table or list under its name.
fn lines(object: &Map<String, Value>) -> Vec<String> {
    let (mut plain, mut nested) = (Vec::new(), Vec::new());
    for (key, value) in object {
        let label = key.replace('_', " ");
        let inner = match value {
            Value::Object(object) => lines(object),
            Value::Array(items) => items.iter().flat_map(item_lines).collect(),
            Value::Null => continue,
            _ if key == "version" => continue,
            _ => {
                let is_title = matches!(key.as_str(), "role" | "name" | "server");
                plain.insert(
                    if is_title { 0 } else { plain.len() },
                    format!("{label:19} {}", text(value)),
                );
                continue;
            }
        };
        if !inner.is_empty() {
            nested.push(label);
            nested.extend(inner.iter().map(|line| format!("  {line}")));
        }
    }
    let printable = |line: String| line.replace(char::is_control, "?");
    plain.into_iter().chain(nested).map(printable).collect()
}

fn item_lines(item: &Value) -> Vec<String> {
    let lines = item.as_object().map_or_else(|| vec![text(item)], lines);
    let marks = std::iter::once('-').chain(std::iter::repeat(' '));
    (marks
        .zip(lines)
        .map(|(mark, line)| format!("{mark} {line}")))
    .collect()
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(truth) => if *truth { "yes" } else { "no" }.to_owned(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_status_prints_as_plain_lines() {
        let body =
            r#"{"a_b": "x\u001b\ny", "list": [{"a": true, "name": "n"}], "no": [], "role": "r"}"#;
        let status = serde_json::from_str(body).unwrap();
        let expected = "role                r\na b                 x??y\nlist\n  \
                        - name                n\n    a                   yes";
        assert_eq!(lines(&status).join("\n"), expected);
    }
}
