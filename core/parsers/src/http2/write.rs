use super::*;

/// What a record carries for the connection, before its request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Control {
    pub greeting: bool,
    pub acknowledges_settings: bool,
    pub ping_answer: Option<[u8; 8]>,
    pub window_increment: Option<u32>,
}

/// A DoH query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Post {
    pub authority: String,
    pub path: String,
    pub message: Vec<u8>,
    /// Some resolvers insist on `content-length`, and edition 1 denies it.
    pub states_length: bool,
}

impl Post {
    /// Whether its path and authority are short enough for the framing.
    pub fn fits(&self) -> bool {
        self.authority.len().max(self.path.len()) <= MAX_LITERAL
    }

    /// The content of its record, on an odd `stream`.
    pub fn record(&self, stream: u32, control: Control) -> Vec<u8> {
        let frame = |kind: [u8; 2], payload: &[u8]| {
            [
                &(payload.len() as u32).to_be_bytes()[1..],
                &kind,
                &stream.to_be_bytes(),
                payload,
            ]
            .concat()
        };
        let literal =
            |start: &[u8], text: &str| [start, &[text.len() as u8], text.as_bytes()].concat();
        let payloads = [
            control.acknowledges_settings.then(Vec::new),
            control.ping_answer.map(Vec::from),
            control.window_increment.map(|it| it.to_be_bytes().to_vec()),
        ];
        let mut record = if control.greeting {
            GREETING.to_vec()
        } else {
            Vec::new()
        };
        for (header, payload) in CONTROL.iter().zip(payloads) {
            record.extend(
                payload
                    .into_iter()
                    .flat_map(|it| [&header[..], &it].concat()),
            );
        }
        let length = match self.states_length {
            true => literal(BEFORE_LENGTH, &self.message.len().to_string()),
            false => Vec::new(),
        };
        let block = [
            &literal(BEFORE_PATH, &self.path),
            &literal(BEFORE_AUTHORITY, &self.authority),
            CONTENT_TYPE,
            &length,
        ];
        [
            record,
            frame(HEADERS, &block.concat()),
            frame(DATA, &self.message),
        ]
        .concat()
    }
}
