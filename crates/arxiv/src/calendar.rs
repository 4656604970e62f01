//! When arXiv lists a paper, and when its records change.

use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};

const EASTERN_TIME: &str = "EST5EDT,M3.2.0,M11.1.0";
const CUT_OFF_HOUR: i8 = 14;
/// The records change at about 22:30 in New York. This is at least an hour later, all year.
const UPDATED_AFTER_UTC_MIDNIGHT: SignedDuration = SignedDuration::from_mins(4 * 60 + 30);

pub fn day_of(instant: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(instant).date()
}

pub fn days_before(day: Date, days: u32) -> Date {
    day.saturating_sub(SignedDuration::from_hours(24 * i64::from(days)))
}

/// Whether the daily update has come between two instants.
pub fn is_updated_between(earlier: Timestamp, later: Timestamp) -> bool {
    day_of(earlier - UPDATED_AFTER_UTC_MIDNIGHT) < day_of(later - UPDATED_AFTER_UTC_MIDNIGHT)
}

/// The day of the newest listing, if there was no holiday.
pub fn expected_listing(now: Timestamp) -> Date {
    weekday_from(day_of(now - UPDATED_AFTER_UTC_MIDNIGHT), -1)
}

/// The day of the listing that holds a submission, if moderators did not hold it back.
pub(crate) fn listing_of(submitted: Timestamp) -> Date {
    let zone = TimeZone::posix(EASTERN_TIME).expect("a valid constant");
    let local = zone.to_datetime(submitted);
    let is_late = local.hour() >= CUT_OFF_HOUR;
    let cut_off = weekday_from(local.date().saturating_add(i8::from(is_late).days()), 1);
    weekday_from(cut_off.saturating_add(1.day()), 1)
}

fn weekday_from(day: Date, step: i8) -> Date {
    let mut days = day.series(step.days());
    days.find(|day| !matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday))
        .unwrap_or(day)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(instant: &str) -> Timestamp {
        instant.parse().unwrap()
    }

    #[test]
    fn a_submission_is_listed_on_the_weekday_after_its_cut_off() {
        // 2026-09-21 is a Monday.
        for (submitted, listed) in [
            ("2026-09-21T13:59:59-04:00", "2026-09-22"),
            ("2026-09-21T14:00:00-04:00", "2026-09-23"),
            ("2026-09-24T15:00:00-04:00", "2026-09-28"),
            ("2026-09-25T15:00:00-04:00", "2026-09-29"),
            ("2026-09-27T09:00:00-04:00", "2026-09-29"),
            ("2026-12-07T13:30:00-05:00", "2026-12-08"),
        ] {
            assert_eq!(listing_of(at(submitted)).to_string(), listed, "{submitted}");
        }
    }

    #[test]
    fn until_mondays_update_the_newest_listing_is_fridays() {
        let (before, after) = (at("2026-09-28T03:00Z"), at("2026-09-28T05:00Z"));
        assert_eq!(expected_listing(before).to_string(), "2026-09-25");
        assert_eq!(expected_listing(after).to_string(), "2026-09-28");
        assert!(is_updated_between(before, after));
        assert!(!is_updated_between(after, at("2026-09-29T03:00Z")));
    }
}
