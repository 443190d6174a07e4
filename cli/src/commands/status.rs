//! `zkmbc status`: what a running middlebox or client says of itself.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use miette::miette;
use serde_json::{Map, Value};

use crate::output::{Outcome, print, print_json};

const PATIENCE: Duration = Duration::from_secs(5);
const MAX_ANSWER: u64 = 1 << 20;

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
    let help = "give the address that the program printed after `admin on`";
    let answer =
        ask(address).map_err(|cause| miette!(help = help, "cannot reach {address}: {cause}"))?;
    let status = parse(&answer)
        .ok_or_else(|| miette!(help = help, "{address} does not answer with zkmbc's status"))?;
    if json {
        print_json(&status)?;
    } else {
        lines(&status).iter().try_for_each(print)?;
    }
    let is_unwell = status.get("healthy") == Some(&Value::Bool(false));
    Ok(Outcome::success_if(!is_unwell))
}

fn ask(address: SocketAddr) -> io::Result<String> {
    let mut stream = TcpStream::connect_timeout(&address, PATIENCE)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let request = format!("GET /status HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes())?;
    let mut answer = Vec::new();
    match stream.take(MAX_ANSWER).read_to_end(&mut answer) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
            Err(io::ErrorKind::TimedOut.into())
        }
        outcome => outcome.map(|_| String::from_utf8_lossy(&answer).into_owned()),
    }
}

fn parse(answer: &str) -> Option<Map<String, Value>> {
    let status: Map<_, _> = serde_json::from_str(answer.split_once("\r\n\r\n")?.1).ok()?;
    status.contains_key("role").then_some(status)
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
        let status = parse(&format!("HTTP/1.1 200 OK\r\n\r\n{body}")).unwrap();
        let expected = "role                r\na b                 x??y\nlist\n  \
                        - name                n\n    a                   yes";
        assert_eq!(lines(&status).join("\n"), expected);
        assert_eq!(parse("HTTP/1.1 200 OK\r\n\r\n{}"), None);
    }
}
