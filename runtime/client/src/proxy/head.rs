//! A request's head as the application wrote it.
//!
//! hyper folds and regroups the names of headers, and refuses targets that servers take.
//! A policy must judge, and the server must get, what was written.

use tokio::io::{AsyncRead, AsyncReadExt};

use super::{MAX_HEAD, MAX_HEADERS};

pub(super) struct WrittenHead {
    pub target: String,
    pub headers: Vec<(String, Vec<u8>)>,
}

/// Also gives every byte that was read, for hyper. Without a head, hyper finds the fault in them.
pub(super) async fn read(stream: &mut (impl AsyncRead + Unpin)) -> (Option<WrittenHead>, Vec<u8>) {
    let mut bytes = Vec::with_capacity(4096);
    while bytes.len() < MAX_HEAD && matches!(stream.read_buf(&mut bytes).await, Ok(1..)) {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&bytes) {
            Ok(httparse::Status::Partial) => continue,
            Ok(httparse::Status::Complete(_)) => {}
            Err(_) => break,
        }
        let head = WrittenHead {
            target: request.path.unwrap_or_default().to_owned(),
            headers: (request.headers.iter())
                .map(|it| (it.name.to_owned(), it.value.to_vec()))
                .collect(),
        };
        // The target follows the first space. hyper gets one that it takes.
        let mut words = bytes.splitn(3, |&byte| byte == b' ');
        let start = words.next().unwrap_or_default().len() + 1;
        bytes[start..][..head.target.len()].fill(b'/');
        return (Some(head), bytes);
    }
    (None, bytes)
}
