//! Reads a configuration of gitleaks.

use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::{RuleFile, StoredRule};
use crate::limits;

pub(super) struct Mistake {
    pub message: String,
    pub help: &'static str,
}

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    rules: Vec<Spanned<Rule>>,
    extend: Option<Spanned<IgnoredAny>>,
    allowlist: Option<IgnoredAny>,
    allowlists: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Rule {
    #[serde(default)]
    id: String,
    regex: Option<Spanned<String>>,
    #[serde(default)]
    keywords: Vec<String>,
    entropy: Option<IgnoredAny>,
    path: Option<IgnoredAny>,
    allowlist: Option<IgnoredAny>,
    allowlists: Option<IgnoredAny>,
    required: Option<IgnoredAny>,
}

/// `name` is for messages.
pub(super) fn read(path: &Path, name: &str) -> Result<RuleFile, Mistake> {
    let whole = |cause: String, help| Mistake {
        message: format!("{name}: {cause}"),
        help,
    };
    let (mut bytes, most) = (Vec::new(), limits::FILE_BYTES);
    let help = match name.contains("://") {
        true => "only lists of names come by URL; download the rules, and give the file's path",
        false => "the path starts at the policy's directory",
    };
    std::fs::File::open(path)
        .and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes))
        .map_err(|it| whole(it.to_string(), help))?;
    if bytes.len() > most {
        let cause = format!("a file of rules may hold at most {most} bytes");
        return Err(whole(cause, "keep fewer rules"));
    }
    let text = (zkmbc_text::decode(&bytes).strict())
        .map_err(|it| whole(it.to_string(), "save the file as UTF-8"))?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let at = |offset: usize, cause: &str, help| {
        let line = text.bytes().take(offset).filter(|&it| it == b'\n').count() + 1;
        Mistake {
            message: format!("{name}:{line}: {}", cause.replace(char::is_control, " ")),
            help,
        }
    };
    let form = "it must be a gitleaks configuration: TOML with `[[rules]]`, each with a `regex`";
    let config: Config = toml::from_str(&text)
        .map_err(|it| at(it.span().map_or(0, |it| it.start), it.message(), form))?;
    if let Some(extend) = &config.extend {
        let help = "copy the rules that it extends into this file, and remove `[extend]`";
        return Err(at(extend.span().start, "`[extend]` is not followed", help));
    }
    if let Some(extra) = config.rules.get(limits::RULES) {
        let cause = format!("a file may hold at most {} rules", limits::RULES);
        return Err(at(extra.span().start, &cause, "keep fewer rules"));
    }
    let (mut file, mut widened) = (RuleFile::default(), 0);
    for (start, rule) in config
        .rules
        .iter()
        .map(|it| (it.span().start, it.get_ref()))
    {
        let regex = match (&rule.regex, &rule.path) {
            (Some(regex), _) if !regex.get_ref().is_empty() => regex,
            (_, Some(_)) => continue,
            _ => {
                return Err(at(
                    start,
                    &format!("rule `{}` has no `regex`", rule.id),
                    form,
                ));
            }
        };
        let built =
            zkmbc_patterns::Rule::new(regex.get_ref(), &rule.keywords).map_err(|cause| {
                let cause = format!("rule `{}`: {cause}", rule.id);
                at(regex.span().start, &cause, "correct or remove it")
            })?;
        widened += usize::from(built.is_widened);
        file.rules.push(StoredRule {
            id: rule.id.clone(),
            regex: regex.get_ref().clone(),
            keywords: rule.keywords.clone(),
        });
    }
    if file.rules.is_empty() {
        return Err(whole("no rule in it has a `regex`".to_owned(), form));
    }
    file.left_out = left_out(&config, file.rules.len(), widened);
    Ok(file)
}

fn left_out(config: &Config, kept: usize, widened: usize) -> Vec<String> {
    let count = |test: fn(&Rule) -> bool| {
        let rules = config.rules.iter().map(Spanned::get_ref);
        rules.filter(|it| it.regex.is_some() && test(it)).count()
    };
    let own_lists = count(|it| it.allowlist.is_some() || it.allowlists.is_some());
    let has_list = config.allowlist.is_some() || config.allowlists.is_some();
    let counts = [
        ("entropy bounds", count(|it| it.entropy.is_some())),
        ("allowlists", own_lists + usize::from(has_list)),
        ("conditions on a path", count(|it| it.path.is_some())),
        (
            "conditions on other rules",
            count(|it| it.required.is_some()),
        ),
        ("upper bounds of wide gaps", widened),
        ("rules for a path alone", config.rules.len() - kept),
    ];
    (counts.iter().filter(|it| it.1 > 0))
        .map(|(what, count)| format!("{what} ({count})"))
        .collect()
}
