//! Following a path through JSON. Strings are tracked from the body's first byte, so nothing
//! within one counts as a key, a comma or a bracket.

use zkmbc_ir::Term;
use zkmbc_parsers::guard;
use zkmbc_parsers::response::path::{Step, escapes_of, steps};
use zkmbc_statement::Edition;

use crate::ValueTerms;
use crate::scan::{Flags, INDEX, Position, Scan};

struct Json<'a> {
    scan: Scan<'a>,
    /// Bytes of the body before which no string is open.
    bare: Flags<'a>,
    /// Backslashes that start an escape.
    escapes: Flags<'a>,
    edition: Edition,
    /// Spaces and control bytes, which include the zeros after the response.
    blank: Flags<'a>,
    /// How many brackets have been opened and closed before each byte, and at the end.
    brackets: [Vec<Term>; 2],
}

/// The value at `path` in the body whose first byte is flagged.
pub fn value(scan: Scan, body: &Flags, path: &str, edition: Edition) -> ValueTerms {
    let b = scan.b;
    b.stage("json", || {
        let json = Json::new(scan, body, edition);
        let root = json.token_from(body, 0);
        let open = json.inside(&root, 0);
        scan.assert(
            guard::JSON_SHAPE,
            b.and(root.any(), json.has_depth(scan.len() as Position, 0)),
        );
        scan.require(guard::JSON_SHAPE, &root, |at| scan.bits(at, 0xdf, b'['));
        scan.require(guard::JSON_SHAPE, &json.bare, |at| {
            vec![b.any(&[root.at(at), open.at(at), json.blank.at(at)])]
        });
        json.scalar(&(0..).zip(steps(path)).fold(root, |start, (depth, step)| {
            json.member(&start, depth, &step)
        }))
    })
}

/// How many flags are set before each position, and in all.
fn counts(scan: Scan, flags: &Flags) -> Vec<Term> {
    let (b, mut counts) = (scan.b, vec![scan.index(0)]);
    for at in scan.positions() {
        counts.push(b.add(
            counts[at as usize],
            b.zext(b.from_bool(flags.at(at)), INDEX),
        ));
    }
    counts
}

impl<'a> Json<'a> {
    fn new(scan: Scan<'a>, body: &Flags, edition: Edition) -> Self {
        let b = scan.b;
        let in_body = scan.run(false, |at, before| b.or(before, body.at(at)));
        let escapes = scan.run(false, |at, before| b.and(b.not(before), scan.is(at, "\\")));
        let quotes = in_body.and(|at| [vec![escapes.off(at - 1)], scan.text(at, "\"")].concat());
        let in_string = scan.run(false, |at, before| b.xor(before, quotes.at(at)));
        let bare = in_body.and(|at| vec![in_string.off(at - 1)]);
        Self {
            scan,
            blank: scan.flags(|at| b.or(b.all(&scan.bits(at, 0xe0, 0)), scan.is(at, " "))),
            // Braces differ from square brackets in one bit.
            brackets: [b'[', b']']
                .map(|bracket| counts(scan, &bare.and(|at| scan.bits(at, 0xdf, bracket)))),
            bare,
            escapes,
            edition,
        }
    }

    fn has_depth(&self, at: Position, depth: usize) -> Term {
        let (b, [opened, closed]) = (self.scan.b, &self.brackets);
        b.eq(
            b.to_field(opened[at as usize]),
            b.field_add(
                b.to_field(closed[at as usize]),
                b.field((depth as u64).into()),
            ),
        )
    }

    /// Flags the first byte that is not blank, from `skip` bytes after each flag on.
    fn token_from(&self, flags: &Flags, skip: Position) -> Flags<'a> {
        let b = self.scan.b;
        let waiting = self.scan.run(false, |at, before| {
            b.or(flags.at(at - skip), b.and(before, self.blank.at(at - 1)))
        });
        waiting.and(|at| vec![self.blank.off(at)])
    }

    /// Flags what follows the bracket at `start`, which stands at `depth`, up to and with its partner.
    fn inside(&self, start: &Flags, depth: usize) -> Flags<'a> {
        let b = self.scan.b;
        self.scan.run(false, |at, before| {
            b.and(
                b.or(before, start.at(at - 1)),
                b.not(self.has_depth(at, depth)),
            )
        })
    }

    /// From the first byte of an object or an array to that of one of its values.
    fn member(&self, start: &Flags, depth: usize, step: &Step) -> Flags<'a> {
        let (scan, b) = (self.scan, self.scan.b);
        let bracket = if matches!(step, Step::Key(_)) {
            "{"
        } else {
            "["
        };
        scan.require(guard::JSON_PATH, start, |at| scan.text(at, bracket));
        let commas = self.inside(start, depth).and(|at| {
            [
                vec![self.bare.at(at), self.has_depth(at, depth + 1)],
                scan.text(at, ","),
            ]
            .concat()
        });
        let separators = scan.flags(|at| b.or(start.at(at), commas.at(at)));
        let members = self.token_from(&separators, 1);
        let value = match step {
            Step::Index(index) => {
                let before = counts(scan, &separators);
                members
                    .and(|at| vec![b.eq(before[at as usize], scan.index(usize::from(*index) + 1))])
            }
            Step::Key(key) => {
                if self.edition >= Edition::Two {
                    self.forbid_respelling(&members, key);
                }
                let named = members.and(|at| scan.text(at, key));
                scan.assert(guard::JSON_PATH, named.at_most_one());
                let colon = self.token_from(&named, key.len() as Position);
                scan.require(guard::JSON_PATH, &colon, |at| scan.text(at, ":"));
                self.token_from(&colon, 1)
            }
        };
        scan.assert(guard::JSON_PATH, value.any());
        value
    }

    fn forbid_respelling(&self, members: &Flags, key: &str) {
        let (scan, b) = (self.scan, self.scan.b);
        let in_key = scan.run(false, |at, before| {
            b.and(b.or(before, members.at(at - 1)), self.bare.off(at))
        });
        let escapes = in_key.and(|at| vec![self.escapes.at(at)]);
        for escape in escapes_of(key) {
            scan.forbid(guard::JSON_KEY, &escapes, |at| {
                scan.text(at + 1, &escape[1..])
            });
        }
    }

    fn scalar(&self, start: &Flags) -> ValueTerms {
        let (scan, b) = (self.scan, self.scan.b);
        let is_string = start.and(|at| scan.text(at, "\"")).any();
        let first = scan.flags(|at| b.ite(is_string, start.at(at - 1), start.at(at)));
        let ends = |at| {
            let delimits = b.any(&[
                self.blank.at(at),
                scan.is(at, ","),
                b.all(&scan.bits(at, 0xdf, b']')),
            ]);
            b.ite(is_string, scan.is(at, "\""), delimits)
        };
        let inside = scan.run(false, |at, before| {
            b.and(b.or(before, first.at(at)), b.not(ends(at)))
        });
        scan.class(
            guard::JSON_SCALAR,
            &inside,
            |_| true,
            |it| it >= b' ' && it != b'\\',
        );
        scan.class(
            guard::JSON_SCALAR,
            &inside.and(|_| vec![b.not(is_string)]),
            |_| true,
            |it| !b"{[\"".contains(&it),
        );
        scan.assert(guard::JSON_SCALAR, b.or(is_string, inside.any()));
        let end = scan.flags(|at| b.and(b.or(inside.at(at - 1), first.at(at)), inside.off(at)));
        scan.between(first.position(), end.position())
    }
}
