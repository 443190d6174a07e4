//! What makes an unchanged program send its HTTPS through a client.

use std::ffi::OsString;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;

use zkmbc_client::LocalCa;

use super::roots::certificates;
use crate::Result;

/// `http_proxy` is not among them: the client would add TLS to what is meant to be plain.
const PROXY_VARIABLES: [&str; 3] = ["https_proxy", "HTTPS_PROXY", "npm_config_https_proxy"];
const TRUST_VARIABLES: [&str; 9] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_cafile",
    "CARGO_HTTP_CAINFO",
    "AWS_CA_BUNDLE",
];

/// The text of a PEM file for programs to trust: `ca`, and for servers that no policy covers, the
/// certificates in `roots` or else the system's.
pub fn trust_file(ca: &LocalCa, roots: Option<&Path>) -> Result<String> {
    Ok(ca.trust_file(&certificates(roots)?))
}

/// The environment variables that lead a program to the client at `proxy`, and make it trust the
/// [`trust_file`] at `trusted`, an absolute path.
pub fn proxy_environment(mut proxy: SocketAddr, trusted: &Path) -> Vec<(&'static str, OsString)> {
    if proxy.ip().is_unspecified() {
        proxy.set_ip(match proxy {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    let proxies = PROXY_VARIABLES.map(|name| (name, format!("http://{proxy}").into()));
    let files = TRUST_VARIABLES.map(|name| (name, trusted.into()));
    [&proxies[..], &files, &[("NODE_USE_ENV_PROXY", "1".into())]].concat()
}
