//! `channel`: the ciphers, and how much of a connection is proved.

use std::ops::RangeInclusive;

use zkmbc_statement::{Channel, Cipher, Coverage, Feature, Plan, Protocol};

use super::Checker;
use crate::diagnostic::{Span, nearest, suggest};
use crate::limits;
use crate::policy::Policy;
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

/// That of a policy with no `channel`. A DNS query with the longest name is padded to 512 bytes.
pub(super) fn default_for(protocol: Option<Protocol>) -> Channel {
    let max_record = match protocol {
        Some(Protocol::Dot) => 2 + 512,
        Some(Protocol::Doh) => 1024,
        Some(Protocol::Http) | None => limits::MAX_RECORD,
    };
    Channel::new(Cipher::ALL.into(), max_record, Coverage::EveryRecord)
}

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
        let max_flight = self.max_flight(named("opening"), named("max_flight"));
        let max_request = named("max_request").map_or(Some(None), |it| {
            self.length(it, max_record?..=limits::MAX_REQUEST as u64)
                .map(Some)
        });
        let max_response = named("max_response").map_or(Some(None), |it| {
            self.length(it, 16..=limits::MAX_RESPONSE as u64).map(Some)
        });
        let channel = Channel {
            early_data: named("early_data").is_some(),
            max_flight: max_flight?,
            max_request: max_request?,
            max_response: max_response?,
            ..Channel::new(ciphers?, max_record? as usize, coverage?)
        };
        let place = |feature| {
            let setting = match feature {
                Feature::Baseline => named("opening"),
                Feature::MaxRequest => named("max_request"),
                Feature::MaxResponse => named("max_response"),
                Feature::EarlyData => named("early_data"),
                Feature::FirstRecord
                | Feature::ContentRules
                | Feature::PrivateList
                | Feature::Trial
                | Feature::Logging
                | Feature::Http2
                | Feature::Audit => None,
            };
            setting.map_or(keyword, |it| it.name).span()
        };
        if let Some(conflict) = Plan::new(&channel, None, [], 0).conflict() {
            let [first, second] = conflict.features;
            let help = format!("remove {}, or {}", first.name(), second.name());
            return self.error(place(second), conflict.to_string(), help);
        }
        if let Some(setting) = named("early_data").filter(|_| channel.ciphers != [Cipher::EARLY]) {
            self.warn(
                setting.name.span(),
                "early data goes only under aes256, so other connections will have none",
                "a server may read it under its ticket's cipher, whatever is offered; write `cipher aes256`",
            );
        }
        Some(channel)
    }

    pub(super) fn warn_of_whole_records(&mut self, policy: &Policy) {
        let is_plain_http = policy
            .extracts
            .iter()
            .all(|it| it.field.protocol.name == "http");
        if let Some((line, what)) = policy
            .obstacle()
            .filter(|_| policy.may_stream && is_plain_http)
        {
            self.warn(
                self.source.span_of_line(line),
                format!(
                    "with {what}, a request may have only {} bytes",
                    limits::MAX_RECORD
                ),
                "remove it to take requests of any length, or write a `channel`",
            );
        }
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

    /// Fails if a check's `feature` conflicts with the channel.
    pub(super) fn require_room_for(
        &mut self,
        feature: Feature,
        span: Span,
        help: &str,
    ) -> Option<()> {
        match Plan::new(self.channel.as_ref()?, None, [], 0).conflict_with(feature) {
            Some(conflict) => {
                let help = format!("remove {}, or {help}", conflict.features[0].name());
                self.error(span, conflict.to_string(), help)
            }
            None => Some(()),
        }
    }

    fn length(&mut self, setting: &Setting, range: RangeInclusive<u64>) -> Option<usize> {
        let (value, name) = (self.single(setting)?, format!("`{}`", setting.name.text));
        Some(self.number_in(value, range, &name)? as usize)
    }

    /// `Some(None)` for the shortcut opening.
    fn max_flight(
        &mut self,
        opening: Option<&Setting>,
        limit: Option<&Setting>,
    ) -> Option<Option<usize>> {
        let kind = opening.map_or(Some(None), |it| self.single(it).map(Some))?;
        if let Some(unknown) = kind.filter(|it| !OPENINGS.contains(&it.text)) {
            return self.error(
                unknown.span(),
                format!("unknown opening `{}`", unknown.text),
                suggest(unknown.text, &OPENINGS),
            );
        }
        match (kind.is_some_and(|it| it.text == "baseline"), limit) {
            (false, None) => Some(None),
            (false, Some(limit)) => self.error(
                limit.name.span(),
                "only the baseline opening has a `max_flight`",
                "remove it: the shortcut opening takes a handshake of any length",
            ),
            (true, None) => Some(Some(DEFAULT_FLIGHT)),
            (true, Some(limit)) => self.length(limit, 1..=limits::MAX_FLIGHT as u64).map(Some),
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
