//! `zkmbc new`: a policy that checks and passes its tests as it is written.

use std::io::Write;
use std::path::{Component, Path, PathBuf};

use miette::{IntoDiagnostic, WrapErr, miette};
use zkmbc_lang::Document;
use zkmbc_lists::{ListOptions, parse_list, read_list};
use zkmbc_sdk::compile::{Fetcher, ListUrl};
use zkmbc_sets::{CanonicalName, NameSet};

use super::fetch;
use crate::output::{Outcome, note, print};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write; `.zkmb` is added if it is missing, and the policy is named after it
    #[arg(value_name = "POLICY")]
    path: PathBuf,
    /// The kind of policy
    #[arg(long, short, value_enum, default_value_t = Template::DotBlocklist)]
    template: Template,
    /// A list's file or https:// URL, in any format that `zkmbc list` reads
    #[arg(long, value_name = "FILE|URL")]
    list: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Template {
    /// DNS over TLS, with a blocklist
    DotBlocklist,
    /// DNS over HTTPS, with a blocklist
    DohBlocklist,
    /// DNS over TLS, with SafeSearch on Google, Bing, DuckDuckGo and YouTube
    SafeSearch,
    /// Oblivious DoH, to listed resolvers only
    OdohAllowlist,
    /// Only HTTP/1.1 inside TLS
    HttpFirewall,
    /// Read-only HTTP requests, to listed domains only
    HttpAllowlist,
}

/// The list that a template gets when it is given none.
struct Starter {
    file: &'static str,
    text: &'static str,
    exact: bool,
}

impl Template {
    fn parts(self) -> (&'static str, Option<Starter>) {
        let starter = |file, text, exact| Some(Starter { file, text, exact });
        let blocked = starter(
            "blocked.txt",
            "# Each name blocks itself and everything below it.\nblocked.example\n",
            false,
        );
        match self {
            Self::DotBlocklist => (include_str!("new/dot-blocklist.template"), blocked),
            Self::DohBlocklist => (include_str!("new/doh-blocklist.template"), blocked),
            Self::OdohAllowlist => (
                include_str!("new/odoh-allowlist.template"),
                starter(
                    "resolvers.txt",
                    "# One resolver a line.\nfamily.example.net\n",
                    true,
                ),
            ),
            Self::SafeSearch => (include_str!("new/safe-search.template"), None),
            Self::HttpFirewall => (include_str!("new/http-firewall.template"), None),
            Self::HttpAllowlist => (
                include_str!("new/http-allowlist.template"),
                starter(
                    "sites.txt",
                    "# Each name allows itself and everything below it.\nschool.example\n",
                    false,
                ),
            ),
        }
    }
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let (path, name) = path_and_name(args.path)?;
    if path.symlink_metadata().is_ok() {
        miette::bail!(
            help = "choose another name, or remove it first",
            "{} already exists",
            path.display()
        );
    }
    let directory = path.parent().unwrap_or(Path::new(""));
    let (template, starter) = args.template.parts();
    let mut text = template
        .replace("$NAME", &name)
        .replace("$GOOGLE", &google_rewrites());
    let mut files = Vec::new();
    match (starter, args.list) {
        (None, None) => {}
        (None, Some(_)) => miette::bail!(help = "leave out --list", "this template has no list"),
        (Some(starter), given) => {
            let options = ListOptions {
                exact: starter.exact,
                ..ListOptions::default()
            };
            let url = given
                .as_ref()
                .and_then(|it| it.to_str())
                .map(ListUrl::parse);
            let url = url.transpose()?.flatten();
            let list_path = match &url {
                Some(url) => fetch(directory, url, starter.exact)?,
                None => given
                    .clone()
                    .unwrap_or_else(|| directory.join(starter.file)),
            };
            let list = if given.is_some() || list_path.exists() {
                read_list(&list_path, &options)
            } else {
                files.push((list_path.clone(), starter.text));
                parse_list(starter.file, starter.text.as_bytes(), &options)
            };
            let argument = match url {
                Some(url) => url.to_string(),
                None => relative_path(directory, &list_path).into_diagnostic()?,
            };
            text = fill_in(&text, &list.into_diagnostic()?.set(), &argument)?;
        }
    }
    Document::parse(&path.display().to_string(), &text)?;
    files.push((path.clone(), &text));
    for (path, text) in files {
        create(&path, text)
            .into_diagnostic()
            .wrap_err_with(|| format!("cannot write {}", path.display()))?;
        print(format_args!("wrote {}", path.display()))?;
    }
    note!(
        "next: zkmbc test {0}, then zkmbc compile {0}",
        path.display()
    );
    Ok(Outcome::Success)
}

fn google_rewrites() -> String {
    let suffixes = ["com"]
        .into_iter()
        .chain(include_str!("new/google-countries.txt").split_whitespace());
    let line =
        |suffix| format!("    rewrite \"www.google.{suffix}\" to \"forcesafesearch.google.com\"\n");
    suffixes.map(line).collect()
}

/// Gives the file that holds the list.
fn fetch(directory: &Path, url: &ListUrl, exact: bool) -> miette::Result<PathBuf> {
    let fetched = Fetcher::default().fetch(directory, url, exact);
    let fetched = fetched.map_err(|it| fetch::refused(url.as_str(), &it))?;
    let path = fetched.path.clone();
    print(fetch::Report::new(url.to_string(), Ok(fetched)))?;
    Ok(path)
}

fn path_and_name(mut path: PathBuf) -> miette::Result<(PathBuf, String)> {
    if path.extension().is_none_or(|extension| extension != "zkmb") {
        path.as_mut_os_string().push(".zkmb");
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.replace(['-', '.', ' '], "_");
    let is_valid = |name: &str| {
        let text =
            format!("policy {name} {{ scope any channel {{ cipher aes128 max_record 1 }} }}");
        !stem.starts_with('.')
            && Document::parse("", &text).is_ok_and(|parsed| parsed.policies[0].name == name)
    };
    // `test.zkmb` and `policy.zkmb` are natural file names, but reserved words.
    let candidates = [name.clone(), format!("my_{name}")];
    let name = candidates
        .into_iter()
        .find(|name| is_valid(name))
        .ok_or_else(|| {
            miette!(
                help = "use up to 64 letters, digits, `_` and `-`",
                "a policy cannot be named {stem:?}"
            )
        })?;
    Ok((path, name))
}

/// The tests take their names from the list, so that they pass.
fn fill_in(template: &str, names: &NameSet, list_path: &str) -> miette::Result<String> {
    let usual = CanonicalName::parse("www.example.org")
        .ok()
        .filter(|name| !names.contains(name));
    let (Some(listed), Some(unlisted)) = (
        names.example(),
        usual.or_else(|| names.complement().example()),
    ) else {
        miette::bail!(
            help = "see `zkmbc list`",
            "the list covers no name, or every name"
        );
    };
    let text = template
        .replace("$LISTED", &listed.to_string())
        .replace("$UNLISTED", &unlisted.to_string());
    let text = text.replace(
        "capacity 500",
        &format!("capacity {}", 500.max(2 * names.len())),
    );
    Ok(text.replace(
        "$LIST",
        &list_path.replace('\\', "\\\\").replace('"', "\\\""),
    ))
}

/// From a directory, which need not exist yet, to a file, with `/` on every system.
fn relative_path(directory: &Path, file: &Path) -> std::io::Result<String> {
    let from = resolve(&std::path::absolute(directory.join("."))?);
    let file = std::path::absolute(file)?;
    let to = resolve(file.parent().unwrap_or(&file)).join(file.file_name().unwrap_or_default());
    let shared = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let parts = up
        .chain(to.components().skip(shared))
        .map(|part| part.as_os_str().to_string_lossy());
    Ok(parts.collect::<Vec<_>>().join("/"))
}

/// Follows the links in as much of an absolute path as exists.
fn resolve(path: &Path) -> PathBuf {
    path.canonicalize()
        .unwrap_or_else(|_| match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => resolve(parent).join(name),
            _ => path.to_owned(),
        })
}

/// Atomically, and never over another file.
fn create(path: &Path, text: &str) -> std::io::Result<()> {
    let directory = path.with_file_name(".");
    std::fs::create_dir_all(path.parent().unwrap_or(&directory))?;
    // Unlike the default for temporary files, this leaves the permissions to the umask.
    let mut file =
        tempfile::Builder::new().make_in(directory, |path| std::fs::File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    file.persist_noclobber(path)?;
    Ok(())
}
