//! The manual and the examples, checked against the binary.

use std::path::PathBuf;

use crate::web::Web;
use crate::{Sandbox, repository};

const LIST_URL: &str = "https://lists.example/hosts";

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(repository().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    docs.chain([repository().join("README.md")]).collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    let fenced = page.split("\n```").skip(1).step_by(2);
    fenced.filter_map(|block| block.split_once('\n')).collect()
}

#[test]
fn the_examples_check_and_pass_their_tests() {
    let sandbox = Sandbox::new();
    sandbox.run(&["check", "."]).exits(0);
    sandbox.run(&["test", "."]).exits(0);
    sandbox
        .run(&["test", "school.zkmb", "--engine", "r1cs"])
        .exits(0);
}

#[test]
fn every_policy_in_the_manual_checks_and_passes_its_tests() {
    let (sandbox, mut count) = (Sandbox::new(), 0);
    for path in pages() {
        let page = std::fs::read_to_string(&path).unwrap();
        let is_policy = |(language, text): &(&str, &str)| {
            *language == "zkmb"
                || text
                    .lines()
                    .any(|line| line.starts_with("policy ") && line.ends_with('{'))
        };
        for (index, (_, text)) in blocks(&page).into_iter().filter(is_policy).enumerate() {
            let name = format!("{}-{index}.zkmb", path.file_stem().unwrap().display());
            sandbox.write(&name, text.replace(LIST_URL, "blocked.txt"));
            sandbox.run(&["check", &name]).exits(0);
            if text.contains(" test ") {
                sandbox.run(&["test", &name]).exits(0);
            }
            count += 1;
        }
    }
    assert!(count >= 3);
}

/// Serves the page's list, saves its policy, and types its `console` blocks. `…` ends a line early.
#[cfg(unix)]
#[test]
fn the_tutorial_prints_what_it_shows() {
    let page = std::fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let (sandbox, web, mut typed) = (Sandbox::new(), Web::start(), 0);
    let page = page.replace(LIST_URL, &web.url("/hosts"));
    for (language, text) in blocks(&page) {
        match language {
            "text" => web.serve("/hosts", &format!("{text}\n")),
            "zkmb" => sandbox.write("home.zkmb", format!("{text}\n")),
            "console" => {
                for step in text["$ ".len()..].split("\n$ ") {
                    let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                    let run = sandbox
                        .shell(command)
                        .exits(shown.starts_with("deny").into());
                    let matches = |(shown, printed): (&str, &str)| match shown.strip_suffix('…') {
                        Some(start) => printed.starts_with(start),
                        None => printed == shown,
                    };
                    assert!(
                        shown.lines().count() == run.stdout.lines().count()
                            && shown.lines().zip(run.stdout.lines()).all(matches),
                        "{command} printed:\n{}",
                        run.stdout
                    );
                    typed += 1;
                }
            }
            // The end-to-end tests start the programs that stay running.
            "sh" => {
                let ends = |line: &&str| line.starts_with("zkmbc") && !line.ends_with('&');
                for line in text.lines().take_while(ends) {
                    sandbox
                        .shell(line.split(" --reload").next().unwrap())
                        .exits(0);
                }
            }
            _ => {}
        }
    }
    assert!(typed > 0);
    assert_eq!(typed, page.matches("\n$ ").count());
}

#[test]
fn the_command_reference_names_every_command_and_flag() {
    let page = std::fs::read_to_string(repository().join("docs/cli.md")).unwrap();
    let sandbox = Sandbox::new();
    let help = sandbox.run(&["-h"]).exits(0).stdout;
    let listing = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<&str> = listing
        .map_while(|line| line.split_whitespace().next())
        .collect();
    assert!(commands.len() > 15);
    let mut missing = Vec::new();
    for command in commands.into_iter().filter(|&command| command != "help") {
        let section = page
            .split("\n### ")
            .find(|section| section.lines().next() == Some(command));
        let section = section.unwrap_or_else(|| panic!("docs/cli.md has no section for {command}"));
        let help = sandbox.run(&[command, "-h"]).exits(0).stdout;
        let options = help
            .lines()
            .filter(|line| line.trim_start().starts_with('-'));
        let flags =
            options.filter_map(|line| line.split_whitespace().find(|word| word.starts_with("--")));
        let absent = flags.filter(|flag| {
            *flag != "--help" && !section.contains(flag.split(['.', '[']).next().unwrap())
        });
        missing.extend(absent.map(|flag| format!("{command} {flag}")));
    }
    assert!(missing.is_empty(), "docs/cli.md lacks {missing:?}");
}
