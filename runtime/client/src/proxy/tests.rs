use tokio::io::duplex;

use super::*;
use crate::codec::Protocol;

/// The response to `request`. If the request is taken, its body is the server and the bytes for it.
async fn response_to(request: &str) -> String {
    let echo = |server, request| async move {
        // A server takes its time, and meanwhile the end of the request's stream is read.
        tokio::task::yield_now().await;
        let encoded = Http
            .codec(false, zkmbc_statement::Edition::NEWEST)
            .encode(&request, usize::MAX)
            .unwrap();
        let text = format!("{server} {}", str::from_utf8(encoded.bytes()).unwrap());
        Err(Failure::new(hyper::StatusCode::OK, text))
    };
    let (mut application, proxy) = duplex(2 * MAX_HEAD);
    application.write_all(request.as_bytes()).await.unwrap();
    application.shutdown().await.unwrap();
    serve_request(proxy, None, echo).await;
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
async fn a_request_that_cannot_be_forwarded_gets_the_status_of_its_cause() {
    let long = format!("GET http://a/ HTTP/1.1\r\nX: {}", "x".repeat(MAX_HEAD));
    for (head, status) in [
        ("CONNECT a:443 HTTP/1.1", "501"),
        ("GET / HTTP/1.1", "400"),
        ("GET http://a/ b HTTP/1.1", "400"),
        ("GET http://u@a/ HTTP/1.1", "400"),
        ("GET ftp://a/ HTTP/1.1", "400"),
        (
            "POST http://a/ HTTP/1.1\r\nTransfer-Encoding: chunked",
            "411",
        ),
        ("POST http://a/ HTTP/1.1\r\nContent-Length: 1, 2", "400"),
        ("POST http://a/ HTTP/1.1\r\nContent-Length: 99999999", "413"),
        (&long, "431"),
    ] {
        let response = response_to(&format!("{head}\r\n\r\n")).await;
        assert_eq!(response.split(' ').nth(1), Some(status), "{head:.60}");
    }
}
