//! A web server on loopback, which answers with the bytes that a test gives it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

pub struct Web {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    answers: HashMap<String, String>,
    heads: Vec<String>,
}

impl Web {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, state) = (
            listener.local_addr().unwrap(),
            Arc::<Mutex<State>>::default(),
        );
        let shared = state.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|it| !it.is_empty())).join("\n");
                let mut state = shared.lock().unwrap();
                let answer = state.answers.get(head.split([' ', '?']).nth(1).unwrap());
                let answer = answer.map_or("HTTP/1.1 404 Not Found\r\n\r\n", String::as_str);
                let _ = stream.write_all(answer.as_bytes());
                state.heads.push(head);
            }
        });
        Self { address, state }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// `rest` follows the protocol's name.
    pub fn answer(&self, path: &str, rest: &str) {
        let answer = format!("HTTP/1.1 {rest}");
        self.state
            .lock()
            .unwrap()
            .answers
            .insert(path.into(), answer);
    }

    pub fn serve(&self, path: &str, body: &str) {
        let length = body.len();
        self.answer(
            path,
            &format!("200 OK\r\nContent-Length: {length}\r\n\r\n{body}"),
        );
    }

    /// The heads of the requests since the last call.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().heads)
    }
}
