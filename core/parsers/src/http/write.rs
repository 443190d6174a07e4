//! Requests with given fields, for specimens.

use crate::specimen::Wanted;

/// The shortest request with the `http` fields wanted. `method` holds unless one is wanted,
/// `query` follows the path, and `content` is a media type and a body.
pub fn request(
    wanted: &Wanted,
    method: &str,
    query: &str,
    content: Option<(&str, &[u8])>,
) -> Vec<u8> {
    let mut headers = Vec::new();
    headers.extend(
        wanted
            .text("http.host")
            .map(|host| ("host", host.to_owned())),
    );
    let body = content.map_or(&[][..], |(_, body)| body);
    headers.extend(content.map(|(media_type, _)| ("content-type", media_type.to_owned())));
    if !body.is_empty() {
        headers.push(("content-length", body.len().to_string()));
    }
    for (name, value) in wanted.with_arguments("http", "header") {
        if !value.is_empty() && headers.iter().all(|&(written, _)| written != name) {
            headers.push((name, value.to_owned()));
        }
    }
    // Under `first_record` only a long request line may matter, so that is padded if it can be.
    let (mut query, padding) = (query.to_owned(), "x".repeat(wanted.padding));
    for (name, value) in wanted.with_arguments("http", "query") {
        query += &format!("{}{name}={value}", if query.is_empty() { '?' } else { '&' });
    }
    if wanted.padding > 0 && query.is_empty() && content.is_none() {
        query = format!("?{padding}");
    } else if wanted.padding > 0 {
        headers.push(("x-padding", padding));
    }

    let method = wanted.text("http.method").unwrap_or(method);
    let path = wanted.text("http.path").unwrap_or("/");
    let version = wanted.text("http.version").unwrap_or("HTTP/1.1");
    let mut head = format!("{method} {path}{query} {version}\r\n");
    for (name, value) in headers {
        head += &format!("{name}: {value}\r\n");
    }
    [head.as_bytes(), b"\r\n", body].concat()
}
