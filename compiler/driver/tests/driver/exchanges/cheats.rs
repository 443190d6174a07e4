//! False outlines. Each starts from one that is accepted.

use zkmbc_parsers::guard;
use zkmbc_statement::exchange::{ALERT, CLOSE_NOTIFY, ChunkLine, HANDSHAKE, RecordOutline};

use super::*;

const KNOWN: &str = "the plaintext has the outline's text";
const OUTLINE: &str = "the outline says what was read";
const HEAD: &str = "HTTP/1.1 200 OK\r\n";

fn subject() -> Subject {
    Subject::new(Cipher::Aes128, r#"check response.body not contains "debt""#)
}

#[track_caller]
fn refuses(subject: &Subject, honest: &Claim, words: &str, cheat: impl FnOnce(&mut Claim)) {
    let mut claim = honest.clone();
    cheat(&mut claim);
    let objection = subject.objection(&claim).expect("it is accepted");
    assert!(objection.contains(words), "{objection}");
}

fn accepted(subject: &Subject, request: &str, answer: &[Inner]) -> Claim {
    let claim = subject.claim(request, answer);
    assert_eq!(subject.objection(&claim), None);
    claim
}

fn line(text: &str) -> ChunkLine {
    ChunkLine::of(text.as_bytes()).unwrap()
}

#[test]
fn no_part_of_a_chunked_body_can_be_left_out() {
    let subject = subject();
    let chunks = "10\r\n1\r\n0\r\n0123456789\r\n2;x\r\nab\r\n1;y\r\nc\r\n0\r\n\r\n";
    let honest = accepted(
        &subject,
        GET,
        &[data(format!(
            "{HEAD}Transfer-Encoding: chunked\r\n\r\n{chunks}"
        ))],
    );
    refuses(&subject, &honest, KNOWN, |it| {
        it.response.chunks = vec![line("1"), line("0")]
    });
    refuses(&subject, &honest, KNOWN, |it| {
        it.response.chunks.splice(1.., [line("0")]).for_each(drop)
    });
    refuses(&subject, &honest, "cut short", |it| {
        it.response.chunks.truncate(3)
    });
    refuses(&subject, &honest, "chunk 1", |it| {
        it.response.chunks[0] = ChunkLine {
            start: b"1".into(),
            hidden: 1,
        };
    });
    // The second chunk's data and the third's line pass for its extension.
    refuses(&subject, &honest, guard::EXTENSION.reason(), |it| {
        let chunks = "1;x\r\na\r\n1\r\nb\r\n0\r\n";
        it.answer = vec![data(format!(
            "{HEAD}Transfer-Encoding: chunked\r\n\r\n{chunks}"
        ))];
        it.response.records[0].length = it.answer[0].0.len() as u16;
        it.response.chunks = vec![line("1;x\r\na\r\n1"), line("0")];
    });
}

#[test]
fn a_body_cannot_be_cut_short_or_framed_by_another_line() {
    let subject = subject();
    let head = format!("{HEAD}X: Content-Length: 2\r\nContent-Length: 12\r\n\r\n");
    let answer = [
        data(head + "ok"),
        data("0123456789"),
        (CLOSE_NOTIFY.into(), ALERT, 0),
    ];
    let honest = accepted(&subject, GET, &answer);
    refuses(&subject, &honest, "cut short", |it| {
        it.response.records.truncate(1)
    });
    refuses(&subject, &honest, KNOWN, |it| {
        it.response.shown[0].text = b" 02\r".into()
    });
    refuses(&subject, &honest, OUTLINE, |it| {
        it.response.shown[0].text = b" 1".into()
    });
    refuses(&subject, &honest, OUTLINE, |it| {
        it.response.shown[0].at = (HEAD.len() + "X: Content-Length".len()) as u32;
        it.response.shown[0].text = b" 2\r".into();
    });
    let blind = Subject::new(Cipher::Aes128, "check response.status == 200");
    refuses(&blind, &accepted(&blind, GET, &answer), OUTLINE, |it| {
        it.response.lacks_body = true
    });
    refuses(&subject, &honest, OUTLINE, |it| {
        it.response.shown.clear();
        it.response.records.push(RecordOutline {
            content_type: ALERT,
            length: 2,
        });
    });
    refuses(&subject, &honest, KNOWN, |it| {
        it.request.method = "PUT".into()
    });
    refuses(&subject, &honest, "without `#`", |it| {
        it.request.path.push('#')
    });
}

#[test]
fn only_close_notify_ends_a_body_that_has_no_length() {
    let subject = subject();
    let answer = [
        data(format!("{HEAD}\r\nok")),
        data(CLOSE_NOTIFY),
        (CLOSE_NOTIFY.into(), ALERT, 0),
    ];
    let honest = accepted(&subject, GET, &answer);
    refuses(&subject, &honest, "cut short", |it| {
        it.response.records.truncate(2)
    });
    refuses(&subject, &honest, KNOWN, |it| {
        _ = it.response.records.remove(1)
    });
    refuses(&subject, &honest, KNOWN, |it| it.answer[2].0 = vec![2, 80]);
}

#[test]
fn a_record_has_its_own_type_and_length_and_no_key_update() {
    let subject = subject();
    let ticket = vec![4, 0, 0, 1, 9];
    let answer = [
        data(format!("{HEAD}\r\n")),
        data(ticket.clone()),
        (b"a\x17\0b".into(), APPLICATION_DATA, 5),
        (ticket, HANDSHAKE, 0),
        (CLOSE_NOTIFY.into(), ALERT, 0),
    ];
    let honest = accepted(&subject, GET, &answer);
    refuses(&subject, &honest, KNOWN, |it| {
        it.response.records[1].content_type = HANDSHAKE;
        it.response.tickets.push(1);
    });
    for length in [1, 5] {
        refuses(&subject, &honest, KNOWN, |it| {
            it.response.records[2].length = length
        });
    }
    refuses(&subject, &honest, "record 2", |it| {
        it.response.records[2].length = 10
    });
    refuses(&subject, &honest, KNOWN, |it| it.answer[3].0[0] = 24);
    refuses(&subject, &honest, "tickets", |it| {
        it.response.tickets.clear()
    });
    refuses(&subject, &honest, "before it had the request", |it| {
        it.unasked = 1
    });
}

#[test]
fn the_head_is_the_first_final_one_and_ends_at_its_first_empty_line() {
    let subject = subject();
    let inner = format!("{HEAD}Content-Length: 0\r\n\r\n");
    let with = |status: &str| format!("HTTP/1.1 {status}\r\n\r\n{inner}");
    let honest = accepted(&subject, GET, &[data(with("100 Go"))]);
    let answering =
        |status: &'static str| move |it: &mut Claim| it.answer = vec![data(with(status))];
    refuses(&subject, &honest, OUTLINE, answering("404 No"));
    refuses(
        &subject,
        &honest,
        guard::SWITCHED.reason(),
        answering("101 Go"),
    );
    refuses(
        &subject,
        &honest,
        guard::STATUS_LINE.reason(),
        answering("1000Go"),
    );
    refuses(&subject, &honest, OUTLINE, |it| {
        answering("404 No")(it);
        it.response.shown[0].at += it.response.heads[0];
        it.response.heads = vec![it.response.heads.iter().sum()];
    });
    refuses(&subject, &honest, guard::PARTIAL.reason(), |it| {
        it.answer = vec![data(with("100 Go").replace("200", "206"))];
    });
}

#[test]
fn what_is_revealed_is_what_was_sent() {
    let subject = Subject::new(
        Cipher::Aes128,
        r#"extract user = http.query("user")
        extract body = http.body
        extract date = response.header("date")
        extract status = response.status
        extract owner = response.json("owner")
        check status < 500
        reveal user, body, date, status, owner"#,
    );
    let request =
        "POST /me/x?user=ab&xser=cd HTTP/1.1\r\nHost: a.example\r\nContent-Length: 2\r\n\r\nhi";
    let answer = format!("{HEAD}Date: 12:30\r\nContent-Length: 13\r\n\r\n{{\"owner\":\"a\"}}");
    let honest = accepted(&subject, request, &[data(answer)]);
    let sending = |old: &'static str, new: &'static str| {
        move |it: &mut Claim| {
            let text = String::from_utf8_lossy(&it.sent[0].0).replace(old, new);
            it.sent = vec![data(text)];
        }
    };
    refuses(&subject, &honest, KNOWN, |it| {
        it.request.path = "/me".into()
    });
    refuses(&subject, &honest, KNOWN, |it| it.request.has_query = false);
    refuses(&subject, &honest, KNOWN, |it| {
        it.request.body = b"ho".into()
    });
    refuses(&subject, &honest, KNOWN, sending("a.example", "b.example"));
    refuses(&subject, &honest, OUTLINE, |it| it.request.shown.clear());
    refuses(&subject, &honest, OUTLINE, |it| {
        it.request.shown[0].text.truncate(1)
    });
    refuses(
        &subject,
        &honest,
        guard::REVEALED_DOUBT.reason(),
        sending("xser=", "USER="),
    );
    refuses(
        &subject,
        &honest,
        guard::ATTESTED_VERSION.reason(),
        sending("HTTP/1.1", "HTTP/1.0"),
    );
    refuses(&subject, &honest, OUTLINE, |it| {
        it.response.shown[1].text.truncate(3)
    });
    for (place, text) in [(0, "201"), (1, "b")] {
        refuses(&subject, &honest, OUTLINE, |it| {
            it.response.revealed[place] = text.into()
        });
    }
    refuses(&subject, &honest, "`status`", |it| {
        it.response.revealed[0] = "+200".into()
    });
}

#[test]
fn the_records_hold_one_request() {
    let subject = subject();
    let honest = accepted(
        &subject,
        GET,
        &[data(format!("{HEAD}Content-Length: 0\r\n\r\n"))],
    );
    refuses(&subject, &honest, "exactly one request", |it| {
        it.sent.push(data(GET))
    });
    refuses(&subject, &honest, guard::OWN_HEADER.reason(), |it| {
        it.sent.push(data(GET));
        it.request.head_length += GET.len() as u32;
    });
    refuses(&subject, &honest, KNOWN, |it| it.sent[0].1 = HANDSHAKE);
}

#[test]
fn an_answer_with_no_body_does_not_pass_for_an_empty_one() {
    let subject = Subject::new(
        Cipher::Aes128,
        r#"check response.body not contains "suspended""#,
    );
    let honest = accepted(
        &subject,
        GET,
        &[data("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")],
    );
    refuses(&subject, &honest, "has none", |it| {
        it.answer = vec![data("HTTP/1.1 304 OK\r\nContent-Length: 0\r\n\r\n")];
        it.response.lacks_body = true;
    });
}
