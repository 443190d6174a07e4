//! CSV and its relatives, with one column of names.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::Problem;
use super::layers::LISTED;
use super::lines::{is_comment, parse_address, trim, unquote};
use super::report::{Format, Reason};
use super::rules::{Reading, Rules, parse_name};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// Rows in which to look for the heading, and by which to judge the columns.
const SAMPLE: usize = 50;

/// Headings of the column of names, best first, without spaces and punctuation.
const HEADINGS: [&[&str]; 3] = [
    &["domain", "domains", "domainname", "domainnames", "fqdn"],
    &["blockeddomain", "blockeddomains", "hostname", "hostnames"],
    &["host", "hosts", "qname"],
];
/// Headings that are also top-level domains.
const TOP_LEVEL_HEADINGS: [&str; 5] = ["domains", "host", "name", "site", "website"];

fn heading_rank(cell: &str) -> Option<usize> {
    let letters = cell.chars().filter(|c| !" _-\"'".contains(*c));
    let word = letters.collect::<String>().to_ascii_lowercase();
    HEADINGS.iter().position(|rank| rank.contains(&&*word))
}

fn is_dotted_name(cell: &str) -> bool {
    parse_name(cell).is_ok_and(|(name, _)| name.as_str().contains('.'))
}

/// The heading of a table that has only the column of names.
#[derive(Clone, Copy)]
pub(super) struct LoneHeading {
    line: usize,
    could_be_an_entry: bool,
}

/// Looks among the lines before the first name with a dot.
pub(super) fn lone_heading(text: &str) -> Option<LoneHeading> {
    ((1..).zip(text.lines().map(trim)))
        .filter(|(_, line)| !is_comment(line))
        .take(SAMPLE)
        .take_while(|(_, line)| !line.split_whitespace().map(unquote).any(is_dotted_name))
        .find_map(|(line, text)| {
            let word = unquote(text).to_ascii_lowercase();
            let could_be_an_entry = TOP_LEVEL_HEADINGS.contains(&&*word);
            (could_be_an_entry || heading_rank(text).is_some()).then_some(LoneHeading {
                line,
                could_be_an_entry,
            })
        })
}

impl LoneHeading {
    /// `None` for the lines that this heading says nothing about.
    pub(super) fn reading(self, line: usize) -> Option<Reading> {
        match (line.cmp(&self.line), self.could_be_an_entry) {
            (Ordering::Equal, true) | (Ordering::Less, false) => Some(Err(Reason::Title)),
            (Ordering::Equal, false) => Some(Ok(())),
            _ => None,
        }
    }
}

struct Row<'a> {
    line: usize,
    text: &'a str,
    cells: csv::StringRecord,
}

impl Row<'_> {
    fn cell(&self, column: usize) -> &str {
        unquote(trim(self.cells.get(column).unwrap_or_default()))
    }

    fn columns(&self) -> std::ops::Range<usize> {
        0..self.cells.len()
    }
}

/// The rows that hold anything. The reader counts no line that it skips, so this does.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row<'_>> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .comment(Some(b'#'))
        .from_reader(text.as_bytes());
    let (mut start, mut next_line) = (0, 1);
    std::iter::from_fn(move || {
        let mut cells = csv::StringRecord::new();
        // Valid text in memory gives no errors.
        reader.read_record(&mut cells).ok().filter(|&read| read)?;
        let end = reader.position().byte() as usize;
        let (mut text, mut line) = (text.get(start..end)?, next_line);
        (start, next_line) = (end, line + text.matches('\n').count());
        while text.starts_with(['\n', '#']) {
            text = text.split_once('\n').map_or("", |(_, rest)| rest);
            line += 1;
        }
        let text = trim(text);
        Some(Row { line, text, cells })
    })
    .filter(|row| !row.text.is_empty() && row.columns().any(|i| !row.cell(i).is_empty()))
    .filter(|row| row.cell(0).is_empty() || !is_comment(row.cell(0)) || row.text.starts_with('"'))
}

/// A row that starts with a spreadsheet's error value is data, though it looks like a comment.
fn uncomment_errors(text: &str) -> Cow<'_, str> {
    const ERRORS: [&str; 6] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"];
    let is_error = |line: &str| ERRORS.iter().any(|error| line.starts_with(error));
    if !text.lines().any(is_error) {
        return text.into();
    }
    let lines = text.split_inclusive('\n');
    lines
        .map(|line| &line[usize::from(is_error(line))..])
        .collect()
}

pub(super) struct Layout {
    delimiter: u8,
    column: usize,
    /// The heading's line and text.
    heading: Option<(usize, String)>,
}

impl Layout {
    /// `None` if the text is not a table of several columns.
    pub(super) fn detect(text: &str) -> Result<Option<Self>, Problem> {
        let samples = DELIMITERS.map(|it| (it, rows(text, it).take(SAMPLE).collect::<Vec<_>>()));
        for find in [Self::by_heading, Self::by_content] {
            for (delimiter, sample) in &samples {
                if let Some(layout) = find(*delimiter, sample)? {
                    return Ok(Some(layout));
                }
            }
        }
        Ok(None)
    }

    fn by_heading(delimiter: u8, sample: &[Row]) -> Result<Option<Self>, Problem> {
        for row in sample.iter().filter(|row| row.cells.len() > 1) {
            if row.columns().any(|i| is_dotted_name(row.cell(i))) {
                break;
            }
            let rank = |column: usize| heading_rank(row.cell(column));
            if let Some(best) = row.columns().filter_map(rank).min() {
                let columns: Vec<_> = row.columns().filter(|&i| rank(i) == Some(best)).collect();
                return Self::with(delimiter, &columns, row, Some(row));
            }
        }
        Ok(None)
    }

    fn by_content(delimiter: u8, sample: &[Row]) -> Result<Option<Self>, Problem> {
        // A hosts file with tabs, or names with a remark after `;`, is not a table.
        let is_tabular = |row: &&Row| {
            row.cells.len() > 1
                && !(delimiter == b'\t' && parse_address(row.cell(0)).is_some())
                && !(delimiter == b';' && row.cells.len() == 2 && row.text.contains(" ;"))
                && !(row.cell(1).is_empty() && row.cells.len() == 2)
                && !row.cell(0).contains('#')
                && !row.cell(1).starts_with('#')
        };
        let tabular: Vec<&Row> = sample.iter().filter(is_tabular).collect();
        if 2 * tabular.len() <= sample.len() {
            return Ok(None);
        }
        let holds_names = |&column: &usize| {
            let names = tabular
                .iter()
                .filter(|row| is_dotted_name(row.cell(column)));
            2 * names.count() >= tabular.len()
        };
        let width = tabular.iter().map(|row| row.cells.len()).max();
        let columns: Vec<usize> = (0..width.unwrap_or(0)).filter(holds_names).collect();
        let first = (sample.iter()).position(|row| {
            (columns.first()).is_some_and(|&column| is_dotted_name(row.cell(column)))
        });
        let Some(first) = first else { return Ok(None) };
        let heading = sample[..first].last().filter(|row| {
            let cell = row.cell(columns[0]);
            row.cells.len() > 1 && !cell.is_empty() && !cell.contains(['.', '/'])
        });
        Self::with(delimiter, &columns, &sample[first], heading)
    }

    fn with(
        delimiter: u8,
        columns: &[usize],
        example: &Row,
        heading: Option<&Row>,
    ) -> Result<Option<Self>, Problem> {
        if let [first, second, ..] = columns {
            let problem = format!(
                "columns {} and {} could both hold the names; \
                 add a first row that calls just one of them `domain`, or put one name on each line",
                first + 1,
                second + 1
            );
            return Err(Problem::Line(example.line, problem));
        }
        Ok(columns.first().map(|&column| Self {
            delimiter,
            column,
            heading: heading.map(|row| (row.line, row.cell(column).to_owned())),
        }))
    }

    pub(super) fn read(&self, text: &str, rules: &mut Rules) -> Result<(), Problem> {
        for row in rows(&uncomment_errors(text), self.delimiter) {
            // An open quote would swallow every later row.
            if row.text.contains('\n') && row.text.matches('"').count() % 2 == 1 {
                let problem = "a quote in this row is never closed".to_owned();
                return Err(Problem::Line(row.line, problem));
            }
            let read = |rules: &mut Rules| match (&self.heading, row.cell(self.column)) {
                _ if row.text.len() == 5 && row.text.starts_with("sep=") => Ok(()),
                (Some((line, _)), _) if row.line < *line => Err(Reason::Title),
                // Tables that were joined repeat it.
                (Some((_, heading)), cell) if cell == heading => Ok(()),
                (_, "") => Err(Reason::MissingCell),
                // Among other columns, a bare word is more likely "Total" or "n/a".
                (_, cell) if parse_name(cell).is_ok() && !cell.contains('.') => Err(Reason::Title),
                (_, cell) => rules.add(Format::Csv, cell, LISTED),
            };
            rules.take_line(row.line, row.text, read)?;
        }
        Ok(())
    }
}
