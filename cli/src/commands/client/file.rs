//! The client's configuration file. Its keys are the flags, and the flags' own parsers read its
//! values, so that the two cannot drift apart.

use std::error::Error as _;
use std::ffi::OsString;
use std::path::Path;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, Args, Command, FromArgMatches, Id};
use serde::Deserialize;
use toml::{Table, Value};
use zkmbc_config::{Mistake, Source};
use zkmbc_sdk::PublicKey;

use super::Flags;

/// The flags, as a command of their own.
pub fn flags() -> Command {
    Flags::augment_args(Command::new("client").no_binary_name(true))
}

pub fn keys() -> Vec<Id> {
    (flags().get_arguments().map(|it| it.get_id().clone())).collect()
}

/// What a key holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Switch,
    Number,
    Text,
    List,
}

impl Kind {
    pub fn of(flag: &Arg) -> Self {
        match (flag.get_action(), value_name(flag)) {
            (ArgAction::SetTrue, _) => Self::Switch,
            (ArgAction::Append, _) => Self::List,
            (_, "N") => Self::Number,
            _ => Self::Text,
        }
    }
}

fn value_name(flag: &Arg) -> &str {
    let names = flag.get_value_names().unwrap_or_default();
    names.first().map_or("", |it| it.as_str())
}

pub fn read(path: &Path) -> Result<Flags, Mistake> {
    let source = Source::read(path)?;
    let mut flags = parse(&source)?;
    flags.settings.source = Some(source);
    Ok(flags)
}

pub fn parse(source: &Source) -> Result<Flags, Mistake> {
    #[derive(Deserialize)]
    struct Versioned {
        #[serde(default, rename = "version")]
        #[serde(deserialize_with = "zkmbc_config::format_version")]
        _version: (),
    }
    source.parse::<Versioned>()?;
    let mut table: Table = source.parse()?;
    table.remove("version");

    let (command, mut settings) = (flags(), Vec::new());
    for (key, value) in &table {
        let Some(flag) = command.get_arguments().find(|it| it.get_id() == key) else {
            let known = Vec::from_iter(keys().iter().map(|it| format!("`{it}`"))).join(", ");
            let what = format!("unknown key `{key}`, expected one of {known}");
            return Err(source.mistake_at_key(key, &what));
        };
        settings.push((flag, words(source, flag, value)?));
    }
    if !table.contains_key("listen") {
        return Err(source.mistake_in("", None, "missing key `listen`"));
    }
    settings.sort_by_key(|(flag, _)| flag.is_positional());
    let line = settings.iter().flat_map(|(_, words)| words);
    (flags().try_get_matches_from(line))
        .and_then(|matches| Flags::from_arg_matches(&matches))
        .map_err(|error| at_odds(source, &settings, &error))
}

/// A setting as it would be typed.
fn words(source: &Source, flag: &Arg, value: &Value) -> Result<Vec<OsString>, Mistake> {
    let (key, kind) = (flag.get_id().as_str(), Kind::of(flag));
    let long = flag.get_long().map(|it| format!("--{it}"));
    if kind == Kind::Switch {
        let wrong = || source.mistake_in(key, None, "expected true or false, with no quotes");
        let is_on = value.as_bool().ok_or_else(wrong)?;
        return Ok(Vec::from_iter(long.filter(|_| is_on).map(Into::into)));
    }
    let items = match kind {
        Kind::List => zkmbc_config::items(value),
        Kind::Switch | Kind::Number | Kind::Text => std::slice::from_ref(value),
    };
    if items.is_empty() && ["trust", "pin"].contains(&key) {
        let what =
            "an empty list would trust the first network; give a value, or leave the key out";
        return Err(source.mistake_in(key, None, what));
    }
    let mut words = Vec::from_iter(long.is_none().then(|| OsString::from("--")));
    for (index, item) in items.iter().enumerate() {
        let place = (kind == Kind::List).then_some(index);
        let mistake = |what: String| source.mistake_in(key, place, &what);
        let argument = match (kind, item) {
            (Kind::Number, Value::Integer(number @ 0..)) => number.to_string().into(),
            (Kind::Number, _) => Err(mistake("expected a whole number, with no quotes".into()))?,
            _ => anchored(source, flag, zkmbc_config::text(item).map_err(mistake)?),
        };
        try_alone(flag, &argument).map_err(mistake)?;
        let mut word = OsString::from(long.as_ref().map_or(String::new(), |it| format!("{it}=")));
        word.push(argument);
        words.push(word);
    }
    Ok(words)
}

/// Makes a path relative to the file's folder, and leaves anything else as it is.
fn anchored(source: &Source, flag: &Arg, text: &str) -> OsString {
    let path = source.folder().join(text);
    let is_path = match value_name(flag) {
        "FILE" | "DIR" | "BUNDLE" => true,
        "KEY" => text.parse::<PublicKey>().is_err() && !text.starts_with("ed25519:"),
        "ADDR|FILE" => text.contains(std::path::is_separator) || path.is_file(),
        _ => false,
    };
    match is_path && !text.is_empty() {
        true => path.into(),
        false => text.into(),
    }
}

fn try_alone(flag: &Arg, argument: &OsString) -> Result<(), String> {
    if argument.is_empty() {
        return Err("it is empty; give a value, or leave the key out".to_owned());
    }
    let value = Arg::new("value").value_parser(flag.get_value_parser().clone());
    let line = ["".into(), "--".into(), argument.clone()];
    let Err(error) = Command::new("").arg(value).try_get_matches_from(line) else {
        return Ok(());
    };
    let choices = flag.get_possible_values();
    let choices = Vec::from_iter(choices.iter().map(|it| format!("{:?}", it.get_name())));
    Err(error.source().map_or_else(
        || format!("expected {}", choices.join(" or ")),
        ToString::to_string,
    ))
}

/// Each value is right alone, so one key needs or excludes another.
fn at_odds(source: &Source, settings: &[(&Arg, Vec<OsString>)], error: &clap::Error) -> Mistake {
    let first = |context| named_keys(error, context).into_iter().next();
    let named = first(ContextKind::InvalidArg).unwrap_or_default();
    if let (ErrorKind::ArgumentConflict, Some(other)) = (error.kind(), first(ContextKind::PriorArg))
    {
        return source.mistake_at_key(&named, &format!("it cannot be used with `{other}`"));
    }
    let needs_it = |words: &Vec<OsString>| {
        let alone = flags().try_get_matches_from(words);
        alone.is_err_and(|it| named_keys(&it, ContextKind::InvalidArg).contains(&named))
    };
    let needy = settings.iter().find(|(_, words)| needs_it(words));
    let key = needy.map_or("", |(flag, _)| flag.get_id().as_str());
    source.mistake_at_key(key, &format!("it needs the key `{named}`"))
}

/// An error names a flag as `--odoh-target <URL>`.
fn named_keys(error: &clap::Error, context: ContextKind) -> Vec<String> {
    let flags = match error.get(context) {
        Some(ContextValue::String(one)) => std::slice::from_ref(one),
        Some(ContextValue::Strings(several)) => several,
        _ => &[],
    };
    let names = flags.iter().filter_map(|it| it.split(' ').next());
    Vec::from_iter(names.map(|it| it.trim_start_matches('-').replace('-', "_")))
}
