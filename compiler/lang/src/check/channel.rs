//! `channel`: the ciphers, and how much of a connection is proved.

use zkmbc_statement::{Channel, Cipher, Coverage};

use super::Checker;
use crate::diagnostic::{Span, nearest, suggest};
use crate::limits;
use crate::syntax::Token;
use crate::syntax::ast::Setting;

pub(crate) const SETTINGS: [&str; 9] = [
    "cipher",
    "max_record",
    "prove",
    "max_request",
    "early_data",
    "opening",
    "max_flight",
    "max_response",
    "server",
];
const OPENINGS: [&str; 2] = ["shortcut", "baseline"];
/// Room for a chain of two RSA certificates.
const DEFAULT_FLIGHT: usize = 3000;
const COVERAGES: [Coverage; 2] = [Coverage::EveryRecord, Coverage::FirstRecord];

impl Checker<'_> {
    pub(super) fn channel(&mut self, keyword: Token, settings: &[Setting]) -> Option<Channel> {
        for (index, setting) in settings.iter().enumerate() {
            let name = setting.name;
            if !SETTINGS.contains(&name.text) {
                self.report(
                    name.span(),
                    format!("unknown setting `{}`", name.text),
                    suggest(name.text, &SETTINGS),
                );
            } else if settings[..index]
                .iter()
                .any(|earlier| earlier.name.text == name.text)
            {
                let help = match name.text {
                    "cipher" => "list the ciphers together: `cipher aes128, chacha20`",
                    _ => "keep one of the two",
                };
                self.report(name.span(), format!("`{}` is set twice", name.text), help);
            }
        }
        let ciphers = self.required(keyword, settings, "cipher", "aes128, chacha20");
        let ciphers = ciphers.and_then(|setting| self.ciphers(setting));
        let max_record = self
            .required(keyword, settings, "max_record", "255")
            .and_then(|setting| {
                let value = self.single(setting)?;
                self.number_in(value, 1..=limits::MAX_RECORD as u64, "`max_record`")
            });
        let named = |name| settings.iter().find(|setting| setting.name.text == name);
        let coverage = named("prove").map_or(Some(Coverage::default()), |it| self.coverage(it));
        let max_flight =
            self.max_flight(named("opening"), named("max_flight"), named("early_data"));
        let max_request = named("max_request").map_or(Some(None), |it| {
            self.max_request(it, max_record?, coverage?).map(Some)
        });
        let channel = Channel {
            early_data: named("early_data").is_some(),
            max_flight: max_flight?,
            max_request: max_request?,
            ..Channel::new(ciphers?, max_record? as usize, coverage?)
        };
        if let Some(setting) = named("early_data").filter(|_| channel.ciphers != [Cipher::EARLY]) {
            self.warn(
                setting.name.span(),
                "early data goes only under aes256, so other connections will have none",
                "a server may read it under its ticket's cipher, whatever is offered; write `cipher aes256`",
            );
        }
        let max_response = named("max_response")
            .map_or(Some(None), |it| self.max_response(it, &channel).map(Some))?;
        Some(Channel {
            max_response,
            ..channel
        })
    }

    /// Where `server reverse_proxy` stands, if it does.
    pub(super) fn reverse_proxy(&mut self, settings: &[Setting]) -> Option<Span> {
        let setting = settings.iter().find(|it| it.name.text == "server")?;
        let value = self.single(setting)?;
        if value.text != "reverse_proxy" {
            return self.error(
                value.span(),
                format!("unknown kind of server `{}`", value.text),
                suggest(value.text, &["reverse_proxy"]),
            );
        }
        Some(setting.name.start..value.end())
    }

    fn max_response(&mut self, setting: &Setting, channel: &Channel) -> Option<usize> {
        let partial =
            (channel.coverage == Coverage::FirstRecord).then(|| "prove first_record".to_owned());
        if let Some(other) = channel.extras().into_iter().chain(partial).next() {
            return self.error(
                setting.name.span(),
                format!("`max_response` does not go with `{other}`"),
                "an attested request is one whole record, after a shortcut opening",
            );
        }
        let value = self.single(setting)?;
        Some(self.number_in(value, 16..=limits::MAX_RESPONSE as u64, "`max_response`")? as usize)
    }

    /// Fails unless the channel proves each record by itself and in order, as `what` needs.
    pub(super) fn require_plain_channel(
        &mut self,
        what: &str,
        span: Span,
        help: &str,
    ) -> Option<()> {
        let channel = self.channel.as_ref()?;
        let used = [
            (channel.max_request.is_some(), "max_request"),
            (channel.early_data, "early_data"),
            (channel.max_response.is_some(), "max_response"),
        ];
        match used.into_iter().find(|it| it.0) {
            Some((_, setting)) => self.error(
                span,
                format!("{what} does not go with `{setting}`"),
                format!("remove `{setting}`, or {help}"),
            ),
            None => Some(()),
        }
    }

    fn max_request(
        &mut self,
        setting: &Setting,
        max_record: u64,
        coverage: Coverage,
    ) -> Option<usize> {
        if coverage == Coverage::FirstRecord {
            return self.error(
                setting.name.span(),
                "`max_request` needs every record to be proved",
                "remove it, or remove `prove first_record`",
            );
        }
        let value = self.single(setting)?;
        Some(self.number_in(
            value,
            max_record..=limits::MAX_REQUEST as u64,
            "`max_request`",
        )? as usize)
    }

    /// `Some(None)` for the shortcut opening.
    fn max_flight(
        &mut self,
        opening: Option<&Setting>,
        limit: Option<&Setting>,
        early_data: Option<&Setting>,
    ) -> Option<Option<usize>> {
        let kind = opening.map_or(Some(None), |it| self.single(it).map(Some))?;
        if let Some(unknown) = kind.filter(|it| !OPENINGS.contains(&it.text)) {
            return self.error(
                unknown.span(),
                format!("unknown opening `{}`", unknown.text),
                suggest(unknown.text, &OPENINGS),
            );
        }
        match (
            kind.is_some_and(|it| it.text == "baseline"),
            limit,
            early_data,
        ) {
            (false, None, _) => Some(None),
            (false, Some(limit), _) => self.error(
                limit.name.span(),
                "only the baseline opening has a `max_flight`",
                "remove it: the shortcut opening takes a handshake of any length",
            ),
            (true, _, Some(early)) => self.error(
                early.name.span(),
                "early data needs a resumed session, which the baseline opening cannot prove",
                "remove `early_data`, or `opening baseline`",
            ),
            (true, None, None) => Some(Some(DEFAULT_FLIGHT)),
            (true, Some(limit), None) => {
                let value = self.single(limit)?;
                Some(Some(
                    self.number_in(value, 1..=limits::MAX_FLIGHT as u64, "`max_flight`")? as usize,
                ))
            }
        }
    }

    fn required<'s, 't>(
        &mut self,
        keyword: Token,
        settings: &'s [Setting<'t>],
        name: &str,
        example: &str,
    ) -> Option<&'s Setting<'t>> {
        if !settings
            .iter()
            .any(|setting| nearest(setting.name.text, &SETTINGS) == Some(name))
        {
            let help = format!("add a line such as `{name} {example}`");
            self.report(
                keyword.span(),
                format!("this channel has no `{name}`"),
                help,
            );
        }
        settings.iter().find(|setting| setting.name.text == name)
    }

    fn single<'t>(&mut self, setting: &Setting<'t>) -> Option<Token<'t>> {
        match setting.values[..] {
            [_, extra, ..] => self.error(
                extra.span(),
                format!("`{}` takes one value", setting.name.text),
                "remove the others",
            ),
            _ => setting.values.first().copied(),
        }
    }

    /// In a fixed order, so that the order of the text does not change the bundle's circuits.
    fn ciphers(&mut self, setting: &Setting) -> Option<Vec<Cipher>> {
        let mut ciphers = self.each(&setting.values, |this, value| {
            Cipher::from_name(value.text).or_else(|| {
                let names = Cipher::ALL.map(Cipher::name);
                this.error(
                    value.span(),
                    format!("unsupported cipher `{}`", value.text),
                    suggest(value.text, &names),
                )
            })
        })?;
        ciphers.sort();
        ciphers.dedup();
        Some(ciphers)
    }

    fn coverage(&mut self, setting: &Setting) -> Option<Coverage> {
        let value = self.single(setting)?;
        COVERAGES
            .into_iter()
            .find(|coverage| coverage.name() == value.text)
            .or_else(|| {
                let help = suggest(value.text, &COVERAGES.map(Coverage::name));
                self.error(value.span(), format!("cannot prove `{}`", value.text), help)
            })
    }
}
