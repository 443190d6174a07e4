use std::time::Duration;

use http::{Method, Version};
use rustls::RootCertStore;
use rustls::pki_types::{Der, TrustAnchor};
use tokio::net::TcpListener;

use super::queue::{BURST_REQUESTS, BURST_TIME, FRESH};
use super::*;
use crate::codec::response::ResponsePart;
use crate::codec::{Dns, Http, HttpRequest};
use crate::dns::Query;
use crate::{Library, Monitor, Options, Trust};

const HOUR: Duration = Duration::from_secs(3600);

fn get(target: &str) -> Arc<HttpRequest> {
    Arc::new(HttpRequest {
        method: Method::GET,
        target: target.to_owned(),
        version: Version::HTTP_11,
        headers: Vec::new(),
        body: Default::default(),
        upload: None,
    })
}

fn push(
    queue: &RequestQueue<Http>,
    target: &str,
    time_left: Duration,
) -> Result<Parts<ResponsePart>, Error> {
    let (request, parts) = QueuedRequest::new(get(target), Instant::now() + time_left);
    queue.push(request).map(|()| parts)
}

fn drain(queue: &RequestQueue<Http>) -> Vec<String> {
    let requests = std::iter::from_fn(|| queue.pop());
    requests.map(|it| it.content.target.clone()).collect()
}

#[test]
fn requests_that_are_put_back_keep_their_turn() {
    let queue = RequestQueue::new();
    let _callers = ["/a", "/b", "/c"].map(|it| push(&queue, it, HOUR));
    let taken = [queue.pop().unwrap(), queue.pop().unwrap()];
    queue.put_back(taken.into_iter());
    assert_eq!(drain(&queue), ["/a", "/b", "/c"]);
}

#[tokio::test]
async fn a_late_or_cancelled_request_never_leaves_the_queue() {
    let queue = RequestQueue::new();
    let mut late = push(&queue, "/late", Duration::ZERO).unwrap();
    drop(push(&queue, "/cancelled", HOUR));
    let _caller = push(&queue, "/wanted", HOUR);
    assert_eq!(drain(&queue), ["/wanted"]);
    assert_eq!(late.next().await, Err(Error::Timeout(Http::NOUN)));
}

#[test]
fn a_full_queue_says_so_until_a_request_is_cancelled() {
    let queue = RequestQueue::new();
    let mut callers =
        Vec::from_iter((0..Http::MAX_WAITING).map(|_| push(&queue, "/", HOUR).unwrap()));
    assert_eq!(push(&queue, "/", HOUR).err(), Some(Error::Busy));
    callers.pop();
    assert!(push(&queue, "/", HOUR).is_ok());
}

#[tokio::test]
async fn each_request_to_a_silent_server_has_its_own_deadline() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    // No certificate ever comes, but nothing is dialled without a root.
    let roots = vec![TrustAnchor {
        subject: Der::from_slice(b"unused"),
        subject_public_key_info: Der::from_slice(b"unused"),
        name_constraints: None,
    }];
    let route = Route::new(RootCertStore { roots }).connect_to(silent.local_addr().unwrap());
    let library = Library::new(Trust::default());
    let shared = Shared::new(library, Options::default(), Monitor::default());
    let forwarder = Forwarder::start(shared, route, Upstream::https("a.example").unwrap(), Http);
    let send = |time_left| forwarder.send(get("/"), Instant::now() + time_left);
    tokio::select! {
        biased;
        _ = send(HOUR) => panic!("the request in front has ended first"),
        behind = send(Duration::from_millis(20)) => {
            assert_eq!(behind.err(), Some(Error::Timeout(Http::NOUN)));
        }
    }
    assert!(forwarder.queue.is_empty());
}

/// Each is known by its place.
fn ask(queue: &RequestQueue<Dns>, count: usize) -> Vec<(Arc<Query>, Parts<Vec<u8>>)> {
    let ask = |_| {
        let query = Arc::new(Query::of("a.example."));
        let (request, parts) = QueuedRequest::new(query.clone(), Instant::now() + HOUR);
        queue.push(request).unwrap();
        (query, parts)
    };
    (0..count).map(ask).collect()
}

#[track_caller]
fn assert_next(queue: &RequestQueue<Dns>, (query, _): &(Arc<Query>, Parts<Vec<u8>>)) {
    assert!(Arc::ptr_eq(&queue.pop().unwrap().content, query));
}

#[tokio::test(start_paused = true)]
async fn a_burst_goes_in_order_then_newest_first_and_is_then_shed() {
    let queue = RequestQueue::new();
    let mut burst = ask(&queue, 100);
    (0..BURST_REQUESTS).for_each(|place| assert_next(&queue, &burst[place]));
    sleep(2 * FRESH).await;
    assert_next(&queue, &burst[99]);
    assert_next(&queue, &ask(&queue, 1)[0]);
    sleep(BURST_TIME).await;
    assert_next(&queue, &ask(&queue, 1)[0]);
    assert!(queue.is_empty());
    assert_eq!(burst[50].1.next().await, Err(Error::Busy));
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_the_first_connection_is_no_overload() {
    let queue = RequestQueue::new();
    let burst = ask(&queue, 100);
    sleep(10 * BURST_TIME).await;
    burst.iter().rev().for_each(|it| assert_next(&queue, it));
}

#[tokio::test]
async fn a_full_queue_sheds_its_oldest_query() {
    let queue = RequestQueue::new();
    let mut burst = ask(&queue, Dns::MAX_WAITING + 1);
    assert_eq!(burst[0].1.next().await, Err(Error::Busy));
}
