use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use zkmbc_statement::Hours;

/// Monday, 2027-01-04, 00:00 UTC.
const MONDAY: u64 = 1_799_020_800;

fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(seconds)
}

#[test]
fn spans_start_on_their_days_and_may_pass_midnight() {
    let hour = |day: u64, hour: u64| at(MONDAY + (day * 24 + hour) * 3600);
    for (text, inside, outside) in [
        (
            "Mon-Fri 08:00-15:30 UTC",
            [(0, 8), (4, 15)],
            [(0, 7), (5, 9)],
        ),
        (
            "fri-MON 8:00 – 9:00 UTC",
            [(6, 8), (0, 8)],
            [(1, 8), (0, 9)],
        ),
        (
            "Sunday 22:00-06:00 UTC",
            [(6, 23), (0, 5)],
            [(6, 5), (0, 23)],
        ),
        ("Sat, Sun UTC", [(5, 0), (6, 23)], [(4, 23), (0, 0)]),
        (
            "23:00-24:00 Asia/Tokyo",
            [(0, 14), (6, 14)],
            [(0, 23), (0, 15)],
        ),
    ] {
        let hours: Hours = text.parse().unwrap();
        assert!(
            inside
                .iter()
                .all(|&(day, it)| hours.contains(hour(day, it))),
            "{text}"
        );
        assert!(
            !outside
                .iter()
                .any(|&(day, it)| hours.contains(hour(day, it))),
            "{text}"
        );
    }
}

#[test]
fn the_answer_changes_only_when_it_was_said_that_it_may() {
    // 02:30 is skipped in March, and comes twice in October.
    let hours: Hours = "Sun 02:30-02:45 Europe/Berlin".parse().unwrap();
    let (mut time, mut minutes) = (at(MONDAY), 0);
    while time < at(MONDAY + 52 * 7 * 86_400) {
        let (steady, is_inside) = (hours.steady_for(time), hours.contains(time));
        let steps = (0..steady.as_secs() / 300).map(|it| time + Duration::from_secs(300 * it));
        assert!(
            steps
                .chain([time + steady - Duration::from_millis(1)])
                .all(|it| hours.contains(it) == is_inside)
        );
        minutes += u64::from(is_inside) * steady.as_secs() / 60;
        time += steady;
    }
    assert_eq!(minutes, (52 - 1 + 1) * 15);
}

#[test]
#[cfg(target_os = "linux")]
fn local_time_is_that_of_gnu_date() {
    let times = Vec::from_iter((0..3000).map(|it| MONDAY + it * 10_513));
    // Rules in place of names, so that `date` needs no database.
    for (zone, rule) in [
        ("Europe/Berlin", "CET-1CEST,M3.5.0,M10.5.0/3"),
        (
            "Australia/Lord_Howe",
            "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0",
        ),
    ] {
        let mut date = Command::new("date");
        date.env("TZ", rule).args(["-f", "-", "+%u %H:%M"]);
        let mut date = date
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let input = String::from_iter(times.iter().map(|it| format!("@{it}\n")));
        date.stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        let lines = String::from_utf8(date.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(lines.lines().count(), times.len());
        let hours: Hours = format!("Mon-Fri 08:00-15:30 {zone}").parse().unwrap();
        for (line, &time) in lines.lines().zip(&times) {
            let expected = &line[..1] <= "5" && ("08:00".."15:30").contains(&&line[2..]);
            assert_eq!(hours.contains(at(time)), expected, "{zone} {line}");
        }
    }
}
