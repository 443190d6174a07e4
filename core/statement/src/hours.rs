//! Hours of the week on a local clock, such as `Mon-Fri 08:00-15:30 Europe/Berlin`.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use serde::{Deserialize, Serialize};

const DAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];
const DAY: u32 = 24 * 3600;
const WEEK: u32 = 7 * DAY;
const MAX_TEXT: usize = 200;

/// They follow the zone's clock: an hour that it repeats counts twice, and one that it skips not at all.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Hours {
    /// As written, with single spaces.
    text: String,
    /// In seconds since the week began.
    starts: Vec<u32>,
    length: u32,
    zone: TimeZone,
}

/// Why a text is not [`Hours`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HoursError {
    #[error("hours have days or a span of time, and then a time zone")]
    Form,
    #[error("{0:?} is not a day, or a range such as Mon-Fri")]
    Days(String),
    #[error("{0:?} is not a span of time on a 24-hour clock, such as 08:00-15:30")]
    Span(String),
    #[error("{0:?} starts and ends at the same time")]
    Empty(String),
    #[error("{0:?} is not a time zone, such as Europe/Berlin or UTC")]
    Zone(String),
}

impl Hours {
    pub fn contains(&self, time: SystemTime) -> bool {
        let now = self.second_of_week(timestamp(time));
        (self.starts.iter()).any(|start| (now + WEEK - start) % WEEK < self.length)
    }

    /// For how long [`Self::contains`] surely keeps its answer.
    pub fn steady_for(&self, time: SystemTime) -> Duration {
        let time = timestamp(time);
        let now = self.second_of_week(time);
        let edges = self.starts.iter().flat_map(|&it| [it, it + self.length]);
        let seconds = edges.map(|edge| (edge + WEEK - now - 1) % WEEK + 1).min();
        let to_edge = Duration::from_secs(seconds.unwrap_or(WEEK).into())
            - Duration::from_nanos(time.subsec_nanosecond().unsigned_abs().into());
        let shifts = self.zone.following(time).take(1);
        let to_shift = shifts.map(|it| it.timestamp().duration_since(time).unsigned_abs());
        to_shift.fold(to_edge, Duration::min)
    }

    fn second_of_week(&self, time: Timestamp) -> u32 {
        let local = self.zone.to_datetime(time);
        let parts = [
            local.weekday().to_monday_zero_offset(),
            local.hour(),
            local.minute(),
            local.second(),
        ];
        let [day, hour, minute, second] = parts.map(|it| u32::from(it.unsigned_abs()));
        day * DAY + hour * 3600 + minute * 60 + second
    }
}

fn timestamp(time: SystemTime) -> Timestamp {
    Timestamp::try_from(time).unwrap_or_default()
}

impl FromStr for Hours {
    type Err = HoursError;

    fn from_str(text: &str) -> Result<Self, HoursError> {
        if text.len() > MAX_TEXT {
            return Err(HoursError::Form);
        }
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        let tight =
            (text.replace('–', "-").replace(" -", "-").replace("- ", "-")).replace(", ", ",");
        let is_span = |word: &str| word.starts_with(|it: char| it.is_ascii_digit());
        let (days, span, zone) = match Vec::from_iter(tight.split(' '))[..] {
            [.., last] if is_span(last) => return Err(HoursError::Form),
            [span, zone] if is_span(span) => ("Mon-Sun", span, zone),
            [days, zone] => (days, "00:00-24:00", zone),
            [days, span, zone] => (days, span, zone),
            _ => return Err(HoursError::Form),
        };
        let ranges = days
            .split(',')
            .map(|it| day_range(it).ok_or_else(|| HoursError::Days(it.into())));
        let days = ranges.collect::<Result<Vec<_>, _>>()?.concat();
        let (start, end) = (span.split_once('-'))
            .and_then(|(start, end)| {
                Some((
                    time_of_day(start).filter(|&it| it < DAY)?,
                    time_of_day(end)?,
                ))
            })
            .ok_or_else(|| HoursError::Span(span.into()))?;
        if start == end {
            return Err(HoursError::Empty(span.into()));
        }
        // A client reads the name too, and its system may know fewer zones.
        let known = TimeZone::get(zone)
            .or_else(|_| TimeZoneDatabase::bundled().get(zone))
            .ok()
            .filter(|it| !it.is_unknown());
        Ok(Self {
            starts: days.iter().map(|day| day * DAY + start).collect(),
            length: (end + DAY - start - 1) % DAY + 1,
            zone: known.ok_or_else(|| HoursError::Zone(zone.into()))?,
            text,
        })
    }
}

/// `Fri-Mon` goes over the weekend.
fn day_range(text: &str) -> Option<Vec<u32>> {
    let day = |word: &str| {
        let is_it = |name: &&str| {
            word.len() >= 3
                && name
                    .get(..word.len())
                    .is_some_and(|it| it.eq_ignore_ascii_case(word))
        };
        DAYS.iter().position(is_it).map(|it| it as u32)
    };
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let (first, last) = (day(first)?, day(last)?);
    Some(Vec::from_iter(
        (0..=(last + 7 - first) % 7).map(|it| (first + it) % 7),
    ))
}

fn time_of_day(text: &str) -> Option<u32> {
    let (hour, minute) = text.split_once(':').filter(|it| it.1.len() == 2)?;
    let (hour, minute): (u8, u8) = (hour.parse().ok()?, minute.parse().ok()?);
    Some(u32::from(hour) * 3600 + u32::from(minute) * 60).filter(|&it| minute < 60 && it <= DAY)
}

impl TryFrom<String> for Hours {
    type Error = HoursError;

    fn try_from(text: String) -> Result<Self, HoursError> {
        text.parse()
    }
}

impl From<Hours> for String {
    fn from(hours: Hours) -> Self {
        hours.text
    }
}

impl fmt::Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Hours {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Hours {}

impl std::hash::Hash for Hours {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}
