use http::StatusCode;
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

use super::*;
use crate::codec::Protocol;
use crate::codec::body::ABANDONED;
use crate::proving::Terms;

/// Its body is the server, and the bytes for it.
async fn echo(request: Request) -> Result<Response, Error> {
    // A server takes its time, and meanwhile the end of the request's stream is read.
    tokio::task::yield_now().await;
    let server = request.server.clone();
    let request = request.fit(&Terms::default()).await?;
    let codec = Http.codec(false, zkmbc_statement::Edition::NEWEST);
    let mut bytes = codec.encode(&request, usize::MAX)?.bytes().to_vec();
    while let Some(upload) = &request.upload {
        let part = upload.next().await?;
        bytes.extend(part.bytes);
        if part.is_last {
            break;
        }
    }
    let text = format!("{server} {}", String::from_utf8(bytes).unwrap());
    Ok(Response::own(StatusCode::OK, text))
}

async fn response_to(request: &str) -> String {
    let (mut application, proxy) = duplex(4 * MAX_HEAD);
    application.write_all(request.as_bytes()).await.unwrap();
    application.shutdown().await.unwrap();
    let answer = |request| async { echo(request).await.unwrap_or_else(Response::from) };
    http1::serve(proxy, &Site::Any, false, answer).await;
    let mut response = String::new();
    application.read_to_string(&mut response).await.unwrap();
    response
}

#[tokio::test]
async fn the_server_gets_its_own_host_and_no_header_of_this_hop() {
    let response = response_to(
        "POST http://A.example:8443?x HTTP/1.1\r\nHost: b\r\nProxy-Authorization: secret\r\n\
         Connection: x-hop, content-length\r\nX-Hop: 1\r\nContent-Length: 2\r\n\r\nhi",
    )
    .await;
    assert_eq!(
        response.split_once("\r\n\r\n").unwrap().1,
        "a.example:8443 POST /?x HTTP/1.1\r\nHost: a.example:8443\r\nContent-Length: 2\r\n\r\nhi\n"
    );
}

#[tokio::test]
async fn the_target_and_the_headers_go_on_as_they_were_written() {
    let (target, headers) = (
        "/a\"<b>`?c=\"d\"#e",
        "x-a: 1\r\nSOAPAction: 2\r\nX-A: 3\r\n\r\n",
    );
    let response = response_to(&format!("\r\nGET http://a{target} HTTP/1.1\r\n{headers}")).await;
    assert_eq!(
        response.split_once("\r\n\r\n").unwrap().1,
        format!("a:443 GET {target} HTTP/1.1\r\nHost: a\r\n{headers}\n")
    );
}

#[tokio::test]
async fn pipelined_requests_are_answered_in_order_until_one_closes() {
    let cookie = "c".repeat(MAX_HEAD - 100);
    let response = response_to(&format!(
        "POST http://a/1 HTTP/1.1\r\nTransfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n\
         01;x=y\r\na\r\n2\r\nbc\r\n0\r\nT: v\r\n\r\n\
         HEAD http://a/2 HTTP/1.1\r\n\r\n\
         GET http://a/3 HTTP/1.1\r\nCookie: {cookie}\r\nConnection: close\r\n\r\n\
         GET http://a/4 HTTP/1.1\r\n\r\n"
    ))
    .await;
    let bodies = response.split("HTTP/1.1 200 OK\r\n").skip(1);
    assert_eq!(
        Vec::from_iter(bodies.map(|it| it.split_once("\r\n\r\n").unwrap().1)),
        [
            "a:443 POST /1 HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n\n",
            "",
            &format!("a:443 GET /3 HTTP/1.1\r\nHost: a\r\nCookie: {cookie}\r\n\r\n\n"),
        ]
    );
}

#[tokio::test]
async fn a_request_that_cannot_be_forwarded_gets_the_status_of_its_cause() {
    let long = format!("GET http://a/ HTTP/1.1\r\nX: {}", "x".repeat(MAX_HEAD));
    let many = format!(
        "GET http://a/ HTTP/1.1{}",
        "\r\nX: x".repeat(MAX_HEADERS + 1)
    );
    let post = |rest| format!("POST http://a/ HTTP/1.1\r\n{rest}");
    for (head, status) in [
        ("CONNECT a:443 HTTP/1.1", "501"),
        ("GET / HTTP/1.1", "400"),
        ("GET http://a/ b HTTP/1.1", "400"),
        ("GET http://u@a/ HTTP/1.1", "400"),
        ("GET ftp://a/ HTTP/1.1", "400"),
        (
            "POST http://a/ HTTP/1.0\r\nTransfer-Encoding: chunked",
            "400",
        ),
        (&post("Transfer-Encoding: gzip, chunked"), "501"),
        (
            &post("Transfer-Encoding: chunked\r\nContent-Length: 0"),
            "400",
        ),
        (&post("Transfer-Encoding: chunked\r\n\r\nzz"), "400"),
        (&post("Transfer-Encoding: chunked\r\n\r\n9\r\nab"), "400"),
        (&post("Content-Length: 1, 2"), "400"),
        (&post("Content-Length: 99999999999999999999"), "400"),
        (&post("Content-Length: 99999999"), "400"),
        (&long, "431"),
        (&many, "431"),
    ] {
        let response = response_to(&format!("{head}\r\n\r\n")).await;
        assert_eq!(response.split(' ').nth(1), Some(status), "{head:.60}");
        assert!(response.contains("Connection: close\r\n"), "{head:.60}");
    }
}

#[tokio::test]
async fn an_upload_that_is_reset_on_http2_is_never_ended() {
    for reason in [h2::Reason::NO_ERROR, h2::Reason::CANCEL] {
        let (application, proxy) = duplex(MAX_HEAD);
        let (requests, mut received) = tokio::sync::mpsc::unbounded_channel();
        let answer = move |request| {
            requests.send(request).ok().unwrap();
            std::future::pending()
        };
        let site = Site::Tunnel(Upstream::https("a").unwrap());
        tokio::spawn(async move { http2::serve(proxy, &site, answer).await });
        let (mut client, connection) = h2::client::handshake(application).await.unwrap();
        tokio::spawn(connection);
        let post = http::Request::post("https://a/").body(()).unwrap();
        let (_response, mut body) = client.send_request(post, false).unwrap();
        body.send_data("abc".into(), false).unwrap();
        let request = received.recv().await.unwrap();
        body.send_reset(reason);
        assert_eq!(echo(request).await.err(), Some(ABANDONED));
    }
}

#[tokio::test]
async fn a_body_is_asked_for_if_the_server_accepts_its_request_before_it_is_read() {
    for (status, first) in [(StatusCode::OK, "100"), (StatusCode::FORBIDDEN, "403")] {
        let answer = move |request| async move {
            // Its connection would still hold it.
            std::mem::forget(request);
            Response::own(status, "early")
        };

        let (mut application, proxy) = duplex(MAX_HEAD);
        let head = "PUT http://a/ HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n";
        application.write_all(head.as_bytes()).await.unwrap();
        tokio::spawn(async move { http1::serve(proxy, &Site::Any, false, answer).await });
        let mut start = [0; 12];
        application.read_exact(&mut start).await.unwrap();
        assert_eq!(start, format!("HTTP/1.1 {first}").as_bytes());

        let (application, proxy) = duplex(MAX_HEAD);
        let site = Site::Tunnel(Upstream::https("a").unwrap());
        tokio::spawn(async move { http2::serve(proxy, &site, answer).await });
        let (mut client, connection) = h2::client::handshake(application).await.unwrap();
        tokio::spawn(connection);
        let put = http::Request::put("https://a/").header("expect", "100-continue");
        let (mut response, _body) = client.send_request(put.body(()).unwrap(), false).unwrap();
        let interim = std::future::poll_fn(|it| response.poll_informational(it)).await;
        assert_eq!(interim.is_some(), status.is_success());
    }
}
