//! Pieces of a domain name, with any characters between them.

/// Where in a name the first piece of a [`Glob`] may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Anywhere,
    Label,
    Name,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glob {
    start: Start,
    pieces: Vec<String>,
    ends: bool,
}

impl Glob {
    /// In `text` a `*` stands for any characters, dots too. If it `ends`, it must reach the name's end.
    /// `None` if a piece has a character other than a small letter, a digit, `-`, `_` and `.`.
    pub fn new(start: Start, text: &str, ends: bool) -> Option<Self> {
        let is_usual = |it: u8| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'*');
        let pieces = text.split('*').filter(|it| !it.is_empty());
        let pieces = Vec::from_iter(pieces.map(str::to_owned));
        let is_open = |has_star: bool| has_star || text.is_empty();
        text.bytes().all(is_usual).then_some(Self {
            start: match is_open(text.starts_with('*')) {
                true => Start::Anywhere,
                false => start,
            },
            ends: ends && !is_open(text.ends_with('*')),
            pieces,
        })
    }

    pub fn start(&self) -> Start {
        self.start
    }

    /// None is empty. With no piece, it matches every name.
    pub fn pieces(&self) -> &[String] {
        &self.pieces
    }

    /// The last piece, if it must end the name.
    pub fn tail(&self) -> Option<&str> {
        self.pieces.last().filter(|_| self.ends).map(String::as_str)
    }

    /// `name` is in lower case, and has no final dot.
    pub fn is_match(&self, name: &[u8]) -> bool {
        let may_start = |at: usize| match self.start {
            Start::Anywhere => true,
            Start::Label => at == 0 || name[at - 1] == b'.',
            Start::Name => at == 0,
        };
        // The earliest place of each piece leaves the most room for the next.
        let place = |from: usize, (index, piece): (usize, &String)| {
            let must_end = self.ends && index + 1 == self.pieces.len();
            let fits = |&at: &usize| {
                name[at..].starts_with(piece.as_bytes())
                    && (index > 0 || may_start(at))
                    && (!must_end || at + piece.len() == name.len())
            };
            Some((from..name.len()).find(fits)? + piece.len())
        };
        self.pieces.iter().enumerate().try_fold(0, place).is_some()
    }
}
