//! One list from its server, within limits of size, time and redirects.

use std::io::{ErrorKind, Read};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use ureq::http::{HeaderValue, Response, StatusCode, header};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};
use url::Url;
use zkmbc_lang::{ListRecord, ListUrl};

use super::Refusal;

const REDIRECTS: usize = 5;
const LONGEST_VALIDATOR: usize = 1024;
const GZIP: &[u8] = b"\x1f\x8b";

pub(super) struct Limits {
    pub bytes: u64,
    pub silence: Duration,
    /// For all redirects and the body.
    pub total: Duration,
}

pub(super) const LIMITS: Limits = Limits {
    bytes: 256 << 20,
    silence: Duration::from_secs(30),
    total: Duration::from_secs(600),
};

pub(super) struct Download {
    /// As it came, so perhaps in gzip, which the list's reader undoes under its own limit.
    pub body: Vec<u8>,
    pub is_called_html: bool,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

/// `None` if the server says that the `known` list is still current.
pub(super) fn download(
    mut url: Url,
    known: Option<&ListRecord>,
    limits: &Limits,
) -> Result<Option<Download>, Refusal> {
    let start = Instant::now();
    for _ in 0..=REDIRECTS {
        let response = get(
            &url,
            known,
            limits.silence,
            limits.total.saturating_sub(start.elapsed()),
        )?;
        match response.status() {
            StatusCode::OK => return read(response, limits).map(Some),
            StatusCode::NOT_MODIFIED if known.is_some() => return Ok(None),
            status => match text_of(&response, header::LOCATION) {
                Some(location) if status.is_redirection() => url = redirected(&url, location)?,
                _ => return Err(Refusal::Download(format!("the server answered {status}"))),
            },
        }
    }
    Err(Refusal::Download(format!(
        "the server redirects more than {REDIRECTS} times"
    )))
}

/// A location may repeat a secret, so no message quotes it.
fn redirected(from: &Url, location: &str) -> Result<Url, Refusal> {
    let is_safe =
        |to: &Url| ListUrl::is_protected(to) && (to.scheme() == "https" || from.scheme() == "http");
    (from.join(location).ok().filter(is_safe)).ok_or_else(|| {
        Refusal::Download("the server redirects to a URL that is not https://".into())
    })
}

fn get(
    url: &Url,
    known: Option<&ListRecord>,
    silence: Duration,
    left: Duration,
) -> Result<Response<Body>, Refusal> {
    let mut config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("zkmbc/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(left))
        .timeout_connect(Some(silence))
        .timeout_per_read(Some(silence));
    config = match url.scheme() {
        "https" => config.tls_config(TLS.clone()).proxy(Proxy::try_from_env()),
        // Plain HTTP stays on this machine.
        _ => config.proxy(None),
    };
    let mut bare = url.clone();
    let _ = (bare.set_username(""), bare.set_password(None));
    let mut request = config.build().new_agent().get(bare.as_str());
    // Some servers would compress an archive a second time.
    let coding = match url.path().ends_with(".gz") {
        true => "identity",
        false => "gzip",
    };
    let headers = [
        (header::ACCEPT_ENCODING, Some(coding.to_owned())),
        (header::AUTHORIZATION, authorization(url)),
        (header::IF_NONE_MATCH, known.and_then(|it| it.etag.clone())),
        (
            header::IF_MODIFIED_SINCE,
            known.and_then(|it| it.last_modified.clone()),
        ),
    ];
    for (name, value) in headers {
        if let Some(value) = value.and_then(|it| HeaderValue::try_from(it).ok()) {
            request = request.header(name, value);
        }
    }
    request.call().map_err(failure)
}

static TLS: LazyLock<TlsConfig> = LazyLock::new(|| {
    let system = rustls_native_certs::load_native_certs().certs;
    let roots = Vec::from_iter(system.iter().map(|it| Certificate::from_der(it).to_owned()));
    // Deprecated for want of post-quantum groups; the provider that has them needs a large C build.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(provider))
        .root_certs(RootCerts::new_with_certs(&roots))
        .build()
});

fn authorization(url: &Url) -> Option<String> {
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let bytes = Vec::from_iter(percent_decode_str(&login));
    (login != ":").then(|| format!("Basic {}", BASE64_STANDARD.encode(bytes)))
}

fn read(response: Response<Body>, limits: &Limits) -> Result<Download, Refusal> {
    let validator = |name| {
        let value = text_of(&response, name).filter(|it| it.len() <= LONGEST_VALIDATOR);
        value.map(str::to_owned)
    };
    let media_type = text_of(&response, header::CONTENT_TYPE).unwrap_or_default();
    let mut download = Download {
        body: Vec::new(),
        is_called_html: media_type.to_ascii_lowercase().contains("html"),
        etag: validator(header::ETAG),
        last_modified: validator(header::LAST_MODIFIED),
    };
    let marks_its_end = [header::CONTENT_LENGTH, header::TRANSFER_ENCODING]
        .iter()
        .any(|it| response.headers().contains_key(it));
    let mut reader = response.into_body().into_reader().take(limits.bytes + 1);
    let body = &mut download.body;
    reader.read_to_end(body).map_err(|it| failure(it.into()))?;
    if body.len() as u64 > limits.bytes {
        return Err(Refusal::Download(format!(
            "the list has more than {} MiB",
            limits.bytes >> 20
        )));
    }
    // Half a name is another name. Gzip marks its own end.
    let is_within_a_line = body.last().is_some_and(|it| !b"\r\n\0".contains(it));
    if !marks_its_end && is_within_a_line && !body.starts_with(GZIP) {
        return Err(Refusal::CutShort);
    }
    Ok(download)
}

fn text_of(response: &Response<Body>, name: header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn failure(cause: ureq::Error) -> Refusal {
    Refusal::Download(match cause {
        ureq::Error::Io(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
            return Refusal::CutShort;
        }
        ureq::Error::Io(cause) => cause.to_string(),
        ureq::Error::Timeout(_) => "the server took too long".to_owned(),
        // These quote the URL, with its secrets.
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => "HTTP cannot carry this URL".to_owned(),
        other => other.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpListener;

    use super::*;

    /// The server sends this, and then waits until the client leaves.
    fn refusal_of(answer: &'static str, limits: Limits) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let mut stream = listener.accept().unwrap().0;
            let _ = stream.read(&mut [0; 1024]);
            let _ = stream.write_all(answer.as_bytes());
            let _ = stream.read_to_end(&mut Vec::new());
        });
        let outcome = download(url.parse().unwrap(), None, &limits);
        outcome.err().unwrap().to_string()
    }

    #[test]
    fn a_server_cannot_send_without_end_or_stall() {
        let (start, short) = (
            "HTTP/1.1 200 OK\r\n\r\na.example\n",
            Duration::from_millis(50),
        );
        let limits = [
            (Limits { bytes: 9, ..LIMITS }, "more than"),
            (
                Limits {
                    silence: short,
                    ..LIMITS
                },
                "too long",
            ),
            (
                Limits {
                    total: short,
                    ..LIMITS
                },
                "too long",
            ),
        ];
        for (limits, words) in limits {
            let refusal = refusal_of(start, limits);
            assert!(refusal.contains(words), "{refusal}");
        }
    }

    #[test]
    fn a_redirect_keeps_tls_and_leaves_the_password_with_its_host() {
        let from = Url::parse("https://me:secret@lists.example/a").unwrap();
        for location in [
            "http://lists.example/a",
            "http://127.0.0.1/",
            "file:///a",
            "https://",
        ] {
            assert!(redirected(&from, location).is_err(), "{location}");
        }
        let login = |location| authorization(&redirected(&from, location).unwrap());
        assert_eq!(login("/b").as_deref(), Some("Basic bWU6c2VjcmV0"));
        assert_eq!(login("https://other.example/"), None);
        assert_eq!(login("//other.example/"), None);
    }
}
