//! The report as an SVG bar chart: proving on the left, verifying on the right.

use super::report::{CircuitReport, Report};
use super::tables::time;

const COLOURS: [&str; 4] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7"];
const LABEL_WIDTH: usize = 190;
const PANEL_WIDTH: usize = 350;
const LONGEST_BAR: f64 = 280.0;
const TOP: usize = 66;
const BAR: usize = 16;
const GAP: usize = 14;

type Panel = (&'static str, fn(&CircuitReport) -> f64);

const PANELS: [Panel; 2] = [
    ("Proving, with witness and check", |circuit| {
        circuit.proving.total_seconds()
    }),
    ("Verifying", |circuit| circuit.verifying.verify_seconds),
];

/// One circuit of one policy, with its result on each backend, by that backend's number.
struct Group<'a> {
    labels: [&'a str; 2],
    bars: Vec<(usize, &'a CircuitReport)>,
}

pub fn render(report: &Report) -> String {
    let (backends, groups) = group(report);
    let mut shapes = Vec::new();
    for (index, backend) in backends.iter().enumerate() {
        let x = LABEL_WIDTH + 110 * index;
        shapes.extend([bar(x, 12, 14.0, index), text(x + 20, 24, backend)]);
    }
    let longest = PANELS.map(|(_, seconds)| {
        groups
            .iter()
            .flat_map(|group| &group.bars)
            .map(|(_, circuit)| seconds(circuit))
            .fold(f64::MIN_POSITIVE, f64::max)
    });
    let left = |panel: usize| LABEL_WIDTH + panel * PANEL_WIDTH;
    shapes.extend(
        PANELS
            .iter()
            .enumerate()
            .map(|(panel, (title, _))| text(left(panel), TOP - 12, title)),
    );

    let mut top = TOP;
    for Group { labels, bars } in &groups {
        shapes.extend(
            labels
                .iter()
                .enumerate()
                .map(|(line, label)| text(12, top + 12 + line * BAR, label)),
        );
        for (row, (backend, circuit)) in bars.iter().enumerate() {
            for (panel, (_, seconds)) in PANELS.iter().enumerate() {
                let (y, seconds) = (top + row * BAR, seconds(circuit));
                let length = (LONGEST_BAR * seconds / longest[panel]).max(1.0);
                shapes.extend([
                    bar(left(panel), y, length, *backend),
                    text(left(panel) + length as usize + 6, y + 12, &time(seconds)),
                ]);
            }
        }
        top += BAR * bars.len().max(labels.len()) + GAP;
    }
    let machine = &report.machine;
    shapes.push(text(
        12,
        top + 8,
        &format!(
            "{}, {} threads. Each panel has its own scale.",
            machine.processor, machine.threads
        ),
    ));

    let (width, height, shapes) = (left(PANELS.len()), top + 22, shapes.join("\n"));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" font-family="sans-serif" font-size="12">
<title>Proving and verifying times by backend</title>
<rect width="{width}" height="{height}" fill="white"/>
{shapes}
</svg>
"#
    )
}

fn group(report: &Report) -> (Vec<&str>, Vec<Group<'_>>) {
    let (mut backends, mut groups) = (Vec::new(), Vec::<Group>::new());
    for policy in &report.policies {
        let backend = backends
            .iter()
            .position(|name| *name == policy.backend)
            .unwrap_or_else(|| {
                backends.push(policy.backend);
                backends.len() - 1
            });
        for circuit in &policy.circuits {
            let labels = [policy.name.as_str(), &circuit.setup.name];
            match groups.iter_mut().find(|group| group.labels == labels) {
                Some(group) => group.bars.push((backend, circuit)),
                None => groups.push(Group {
                    labels,
                    bars: vec![(backend, circuit)],
                }),
            }
        }
    }
    (backends, groups)
}

fn bar(x: usize, y: usize, length: f64, backend: usize) -> String {
    let (height, colour) = (BAR - 2, COLOURS[backend % COLOURS.len()]);
    format!(r#"<rect x="{x}" y="{y}" width="{length:.1}" height="{height}" fill="{colour}"/>"#)
}

fn text(x: usize, y: usize, content: &str) -> String {
    let content = content
        .replace(char::is_control, " ")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    format!(r#"<text x="{x}" y="{y}">{content}</text>"#)
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_in_a_label_stays_text() {
        assert_eq!(
            super::text(1, 2, "<a>&\0"),
            r#"<text x="1" y="2">&lt;a&gt;&amp; </text>"#
        );
    }
}
