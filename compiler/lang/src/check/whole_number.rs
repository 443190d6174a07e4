//! What to write where a field is a whole number and its constant is not, or the other way round.

use zkmbc_parsers::response::Part;
use zkmbc_parsers::{FieldKind, FieldRef};

/// `written` has a sign or a fraction.
pub(super) fn help_for_decimal(field: &FieldRef, written: &str, has_channel: bool) -> String {
    let (whole, fraction) = written.split_once('.').unwrap_or((written, ""));
    let fraction = fraction.trim_end_matches('0');
    let hundredths = format!("{whole}{fraction:0<2}")
        .replace('_', "")
        .parse::<u64>();
    match (
        field.field.kind,
        hundredths.ok().filter(|_| fraction.len() <= 2),
    ) {
        (FieldKind::Response(Part::Hundredths), Some(number)) => {
            format!("this field is 100 times the number in the response; write {number}")
        }
        (FieldKind::Response(Part::Number), Some(number)) if has_channel => format!(
            "compare `response.hundredths({:?})` with {number}: that field is 100 times the number",
            field.text()
        ),
        (FieldKind::Response(Part::Number | Part::Hundredths), _) if !has_channel => {
            format!("write `response.decimal({:?})`", field.text())
        }
        _ => "write a number with no sign and no point".to_owned(),
    }
}

/// For `<` and its like on a text or a name.
pub(super) fn help_for_order(field: &FieldRef, is_decimal: bool, has_channel: bool) -> String {
    match field.field.kind {
        FieldKind::Response(Part::Json) if !has_channel => {
            format!("write `response.decimal({:?})`", field.text())
        }
        FieldKind::Response(Part::Json) if is_decimal => format!(
            "`response.hundredths({:?})` is 100 times that number, as a whole number",
            field.text()
        ),
        FieldKind::Response(Part::Json) => format!("write `response.number({:?})`", field.text()),
        _ => "compare it by `==` or `in`, or by a pattern such as `matches /^[0-9]{1,3}$/`"
            .to_owned(),
    }
}
