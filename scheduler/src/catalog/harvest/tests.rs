use jiff::civil::{Date, date};
use jiff::{Timestamp, ToSpan};
use outrider_arxiv::calendar::day_of;
use outrider_arxiv::{Listing, Page};
use outrider_paper::{Paper, Window};

use super::state::{Read, State, Want};

fn want(days: u32, categories: &[&str]) -> Want {
    Want {
        days,
        categories: categories
            .iter()
            .map(|name| name.parse().unwrap())
            .collect(),
        checked_since: None,
    }
}

fn noon(day: Date) -> Timestamp {
    format!("{day}T12:00Z").parse().unwrap()
}

/// Harvests from an arXiv that lists a paper on each of `listed`, and returns what it was asked.
fn harvest(state: &mut State, want: &Want, now: Timestamp, listed: &[Date]) -> Vec<Listing> {
    state.add_want(want);
    let mut asked = Vec::new();
    while let Some(pass) = state.next_pass(now) {
        let days = pass.listing.from..=pass.listing.until.unwrap_or(day_of(now));
        let papers = listed
            .iter()
            .filter(|day| days.contains(day))
            .map(|day| Paper {
                published: Some(*day),
                ..Paper::new("2501.00001".parse().unwrap(), "", "")
            });
        let page = Page {
            papers: papers.collect(),
            ..Page::default()
        };
        state.note_page(&pass, &Read::of(&page, now));
        asked.push(pass.listing);
        assert!(asked.len() < 20, "{asked:?}");
    }
    asked
}

fn shown(asked: Vec<Listing>) -> Vec<String> {
    let show = |listing: Listing| {
        let until = listing.until.map(|day| day.to_string()).unwrap_or_default();
        format!("{} {}..{until}", listing.category, listing.from)
    };
    asked.into_iter().map(show).collect()
}

const FRIDAY: Date = date(2026, 9, 25);

#[test]
fn after_a_weekend_or_a_holiday_today_is_the_newest_listing() {
    let only_friday = Window {
        from: FRIDAY,
        to: FRIDAY,
    };
    for (later, expected) in [
        (2, &["cs.LG 2026-09-25.."][..]),
        (3, &["cs.LG 2026-09-28..", "cs.LG 2026-09-21..2026-09-27"]),
    ] {
        let (mut state, now) = (State::default(), noon(FRIDAY + later.days()));
        assert_eq!(
            shown(harvest(&mut state, &want(1, &["cs.LG"]), now, &[FRIDAY])),
            expected
        );
        assert_eq!(state.window(1, now), only_friday);
    }
}

#[test]
fn only_what_is_missing_is_asked_for() {
    let mut state = State::default();
    let listed: Vec<_> = FRIDAY.series(1.day()).take(200).collect();
    let mut asked = |want, later: i32| {
        shown(harvest(
            &mut state,
            &want,
            noon(FRIDAY + later.days()),
            &listed,
        ))
    };
    assert_eq!(asked(want(7, &["cs.LG"]), 0), ["cs.LG 2026-09-19.."]);
    assert!(asked(want(7, &["cs.LG"]), 0).is_empty());
    assert_eq!(
        asked(want(10, &["cs.LG"]), 0),
        ["cs.LG 2026-09-16..2026-09-18"]
    );
    assert_eq!(
        asked(want(7, &["cs.LG", "cs.RO"]), 0),
        ["cs.RO 2026-09-19.."]
    );
    assert_eq!(asked(want(1, &["cs.LG"]), 4), ["cs.LG 2026-09-24.."]);
    assert!(asked(want(14, &["cs.LG"]), 4).is_empty());
    assert_eq!(asked(want(1, &["cs.LG"]), 102), ["cs.LG 2027-01-05.."]);
    assert_eq!(
        asked(want(2, &["cs.LG"]), 102),
        ["cs.LG 2027-01-04..2027-01-04"]
    );
}

#[test]
fn a_stored_state_of_the_first_format_resumes() {
    let stored = r#"{"covered": {"cs.AI": {"from": "2026-09-19", "checked_at": "2026-09-25T11:00:00Z"}},
        "newest_listing": "2026-09-25", "want": {"days": 7, "categories": ["cs.AI", "cs.LG"]}, "records": 9,
        "pass": {"listing": {"category": "cs.LG", "from": "2026-09-19"}, "started_at": "2026-09-25T11:00:00Z",
        "pages": 1, "token": "t"}, "tasks": []}"#;
    let mut state: State = serde_json::from_str(stored).unwrap();
    assert_eq!(
        state.next_pass(noon(FRIDAY)).unwrap().token.as_deref(),
        Some("t")
    );
    assert_eq!(
        state.next_pass(noon(FRIDAY + 3.days())).unwrap().token,
        None
    );
}

proptest::proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn every_day_of_a_window_was_asked_for_once_it_was_listed(
        steps in proptest::collection::vec((0..50i32, 1..40u32), 1..6),
        has_listing in proptest::collection::vec(proptest::bool::weighted(0.3), 300),
    ) {
        let days = (FRIDAY - 45.days()).series(1.day()).zip(has_listing);
        let listed: Vec<_> = days.filter_map(|(day, has)| has.then_some(day)).collect();
        let (mut state, mut today, mut fetched) = (State::default(), FRIDAY, Vec::new());
        for (later, days) in steps {
            today += later.days();
            let asked = harvest(&mut state, &want(days, &["cs.LG"]), noon(today), &listed);
            fetched.extend(asked.iter().map(|asked| asked.from..=asked.until.unwrap_or(today)));
            let window = state.window(days, noon(today));
            for day in window.from.series(1.day()).take_while(|day| *day <= today) {
                assert!(fetched.iter().any(|days| days.contains(&day)), "{day}");
            }
            assert!(!listed.iter().any(|day| window.to < *day && *day <= today));
        }
    }
}
