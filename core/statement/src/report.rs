//! What a proof tells the middlebox beyond "allowed": a trial's verdict, and fields for its log.

use zkmbc_r1cs::Inputs;

use crate::{Error, Plan, REVEALED_LEN, Reveal, Spelling, input};

/// Most policies have none, which is the default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Only under `mode monitor`. The proof then shows just that the request is one well-formed request.
    pub is_denied: bool,
    /// One for each of [`Channel::logged`](crate::Channel::logged).
    pub values: Vec<LoggedValue>,
}

/// The start of a field as its circuit [spells](Spelling) it, and then zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedValue(pub [u8; REVEALED_LEN]);

impl LoggedValue {
    pub fn start_of(spelt: &[u8]) -> Self {
        Self(std::array::from_fn(|at| {
            spelt.get(at).copied().unwrap_or(0)
        }))
    }

    /// Printable ASCII, in which no two values look alike. `...` stands where one may have been cut.
    pub fn text(&self, reveal: &Reveal) -> String {
        let length = self
            .0
            .iter()
            .rposition(|&it| it != 0)
            .map_or(0, |it| it + 1);
        let (bytes, cut) = (
            &self.0[..length],
            if length == REVEALED_LEN { "..." } else { "" },
        );
        match reveal.spelling {
            Spelling::Text => format!("{}{cut}", bytes.escape_ascii()),
            Spelling::Number => {
                u64::from_be_bytes(std::array::from_fn(|at| self.0[at])).to_string()
            }
            Spelling::Name => {
                let name = Vec::from_iter(
                    bytes
                        .strip_suffix(b".")
                        .unwrap_or(bytes)
                        .iter()
                        .rev()
                        .copied(),
                );
                format!("{cut}{}", name.escape_ascii())
            }
        }
    }
}

impl Report {
    /// Fails if it says more or less than the plan's circuits bind.
    pub(crate) fn require_fit(&self, plan: &Plan) -> Result<(), Error> {
        let channel = plan.channel();
        let has_verdict = channel.is_trial && !plan.streams();
        match self.values.len() == channel.logged.len() && (has_verdict || !self.is_denied) {
            true => Ok(()),
            false => Err(Error::Shown),
        }
    }

    pub(crate) fn added_to(&self, inputs: Inputs) -> Inputs {
        let packed = input::pack(&self.bytes());
        self.with_verdict(inputs).with(input::LOGGED, packed)
    }

    pub(crate) fn added_to_bits(&self, inputs: Inputs) -> Inputs {
        self.with_verdict(inputs)
            .with_bytes(input::LOGGED, &self.bytes())
    }

    fn with_verdict(&self, inputs: Inputs) -> Inputs {
        inputs.with(input::IS_DENIED, [u64::from(self.is_denied)])
    }

    fn bytes(&self) -> Vec<u8> {
        self.values.iter().flat_map(|it| it.0).collect()
    }
}
