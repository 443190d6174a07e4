//! One parameter of a query (the URL standard's `application/x-www-form-urlencoded`).

use zkmbc_ir::Builder;
use zkmbc_statement::Coverage;

use super::grammar::{Grammar, any_case, class, exactly, one_of, visible_but};
use super::http::method;
use super::{Record, guards};
use crate::contract::{Contract, Gadget};

const LINE: usize = 26;

pub(super) fn gadgets() -> Vec<Gadget> {
    let gadget = Gadget::parser(format!("http/query/{LINE}-bytes"), "query", parameter);
    vec![gadget.mutating(guards(&["parameter"]))]
}

fn space() -> Grammar {
    exactly("+") | exactly("%20")
}

/// What some server takes for the name `q`.
fn alike_name() -> Grammar {
    (space() | exactly("[") | any_case("%5b")).repeated()
        + (any_case("q") | exactly("%71") | exactly("%51"))
}

/// What some server takes for the end of a name.
fn mark() -> Grammar {
    one_of("=[]") | space() | any_case("%5d") | any_case("%5b") | any_case("%3d")
}

fn parameter(b: &Builder) -> Contract {
    let record = Record::new(b, LINE, Coverage::FirstRecord);
    let (text, field) = (&record.text, record.field("http", "query", Some("q")));
    let path = || method() + exactly(" /") + visible_but("?#").repeated();
    let others = || (visible_but("&").repeated() + exactly("&")).repeated();
    let before = || path() + exactly("?") + others();
    let name = || exactly("q") | exactly("%71");
    let digit = || class(|it| it.is_ascii_hexdigit());
    let not_zero = || class(|it| it.is_ascii_hexdigit() && it != b'0');
    let escape = exactly("%") + ((not_zero() + digit()) | (exactly("0") + not_zero()));
    let query = (exactly("?") + (visible_but("%;#") | escape).repeated()).optional();

    let line = path() + query + exactly(" HTTP/1.") + one_of("01") + exactly("\r\n");
    let plain = || visible_but("&%+").repeated();
    let is_exact =
        text.starts_with(before() + name() + (exactly("=") + plain()).optional() + one_of("& "));
    let rest = || (mark() + visible_but("&").repeated()).optional();
    let alike = || alike_name() + rest() + one_of("& ");
    let twice = before() + alike_name() + rest() + exactly("&") + others() + alike();
    let accepts = [
        text.starts_with(line),
        b.not(text.reads(0, "CONNECT ")),
        b.implies(text.starts_with(before() + alike()), is_exact),
        b.not(text.starts_with(twice)),
    ];
    let value = text.marked(before() + name() + exactly("=") + plain().marked());
    record.contract(&accepts, &[value.is_text(&field)])
}
