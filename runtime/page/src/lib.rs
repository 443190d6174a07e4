//! What the pages of the client and the middlebox share.
//!
//! In: markup, in which `maud` has escaped all text. Out: one HTML document that has no script,
//! and asks for no other file.

use std::time::Duration;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub fn document(title: &str, summary: Markup, sections: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { h1 { (title) } p { (summary) } }
                main { (sections) }
            }
        }
    };
    page.into_string()
}

/// On a narrow screen each row becomes a list, in which each cell has its heading.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: Vec<[Markup; N]>,
    if_empty: &str,
) -> Markup {
    html! {
        @if rows.is_empty() {
            p.quiet { (if_empty) }
        } @else {
            table {
                thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                tbody {
                    @for row in rows {
                        tr { @for (heading, cell) in headings.iter().zip(row) { td data-heading=(heading) { div { (cell) } } } }
                    }
                }
            }
        }
    }
}

/// A policy's text, folded away.
pub fn source(text: &str) -> Markup {
    html! { details { summary { "The policy's text" } pre { (text) } } }
}

/// In its largest fitting unit, such as "3 hours".
pub fn roughly(time: Duration) -> String {
    let (count, unit) = match time.as_secs() {
        seconds @ ..120 => (seconds, "second"),
        seconds @ 120..7200 => (seconds / 60, "minute"),
        seconds @ 7200..172_800 => (seconds / 3600, "hour"),
        seconds => (seconds / 86_400, "day"),
    };
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}
