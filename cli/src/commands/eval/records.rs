//! The records on the command line, in the order given, whichever flags spell them.

use std::io::Read;

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command};
use miette::{IntoDiagnostic, WrapErr};
use zkmbc_parsers::example;

/// Far more than a TLS record holds, so that a long record is denied rather than refused.
const FILE_BYTES: u64 = 1 << 20;

/// Each flag, the name of its value, and its help.
const FLAGS: [(&str, &str, &str); 8] = [
    (
        "dot",
        "NAME[:TYPE]",
        "A DNS over TLS query, of type A unless one is given",
    ),
    ("doh", "NAME[:TYPE]", "A DNS over HTTPS query by GET"),
    ("doh-post", "NAME[:TYPE]", "A DNS over HTTPS query by POST"),
    (
        "odoh",
        "TARGET",
        "An Oblivious DoH request for this resolver",
    ),
    (
        "http",
        "LINES",
        "An HTTP request line and header lines, with \\n between them",
    ),
    (
        "answer",
        "BODY",
        "A response with status 200 and this body, after its request",
    ),
    ("hex", "HEX", "A record's plaintext in hexadecimal"),
    (
        "file",
        "FILE",
        "A record's plaintext, byte for byte; `-` is standard input",
    ),
];

pub struct Records(Vec<(&'static str, String)>);

impl Records {
    pub fn read(&self) -> miette::Result<Vec<Vec<u8>>> {
        let read = |(index, (flag, value)): (usize, &(&str, String))| {
            record(flag, value)
                .wrap_err_with(|| format!("cannot make record {} from --{flag}", index + 1))
        };
        self.0.iter().enumerate().map(read).collect()
    }
}

fn record(flag: &str, value: &str) -> miette::Result<Vec<u8>> {
    let arguments: Vec<String> = match flag {
        "file" => {
            return read_file(value)
                .into_diagnostic()
                .wrap_err_with(|| format!("cannot read {value}"));
        }
        "answer" => return example("json", &[value.to_owned()]).into_diagnostic(),
        "hex" => vec![
            value
                .trim_start_matches("0x")
                .replace(|c: char| c.is_whitespace() || c == ':', ""),
        ],
        "http" => value
            .replace("\\r\\n", "\n")
            .replace("\\n", "\n")
            .trim_end()
            .lines()
            .map(str::to_owned)
            .collect(),
        "odoh" => vec![value.to_owned()],
        _ => value.splitn(2, ':').map(str::to_owned).collect(),
    };
    if flag != "http" && value.contains("://") {
        miette::bail!(
            help = "give the name alone, such as example.org",
            "this is a URL"
        );
    }
    example(&flag.replace('-', "_"), &arguments).into_diagnostic()
}

fn read_file(path: &str) -> std::io::Result<Vec<u8>> {
    let stream: Box<dyn Read> = match path {
        "-" => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(path)?),
    };
    let mut bytes = Vec::new();
    if stream.take(FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > FILE_BYTES {
        return Err(std::io::Error::other(
            "it is over 1 MiB, and should hold one record",
        ));
    }
    Ok(bytes)
}

impl clap::Args for Records {
    fn augment_args(command: Command) -> Command {
        let argument = |(flag, value, help): (&'static str, &'static str, &'static str)| {
            let argument = Arg::new(flag).long(flag).value_name(value).help(help);
            argument
                .action(ArgAction::Append)
                .help_heading("Records of one connection, in order")
        };
        let group = ArgGroup::new("records").args(FLAGS.map(|(flag, ..)| flag));
        command
            .args(FLAGS.map(argument))
            .group(group.required(true).multiple(true))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Records {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for (flag, ..) in FLAGS {
            let values = matches.get_many::<String>(flag).into_iter().flatten();
            let places = matches.indices_of(flag).into_iter().flatten();
            given.extend(
                places
                    .zip(values)
                    .map(|(place, value)| (place, (flag, value.clone()))),
            );
        }
        given.sort();
        Ok(Self(given.into_iter().map(|(_, record)| record).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|records| *self = records)
    }
}
