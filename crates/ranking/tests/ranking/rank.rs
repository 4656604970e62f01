use jiff::civil::date;
use outrider_paper::{Paper, Ranked, Taste, Window};
use outrider_profile::{Citation, Profile};
use outrider_ranking::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::{filled, id, numbers, paper};

const MARCH: Window = Window {
    from: date(2024, 3, 1),
    to: date(2024, 3, 31),
};
const QUANTIZER: &str = "A library for low-bit quantization of model weights and activations.";

fn about(readme: &str) -> Profile {
    let mut profile = Profile::default();
    profile.readme = readme.into();
    profile
}

fn citing(number: usize) -> Citation {
    Citation {
        id: id(number),
        context: String::new(),
        shipped: false,
    }
}

fn rank(index: &Index, profile: &Profile, taste: &Taste) -> Vec<Ranked> {
    index.rank(profile, taste, MARCH, 100).unwrap()
}

fn find(ranked: &[Ranked], number: usize) -> &Ranked {
    ranked
        .iter()
        .find(|one| one.paper.id == id(number))
        .unwrap()
}

/// The papers at `moderate` or above. All others must be noise.
fn recommended(ranked: &[Ranked]) -> Vec<usize> {
    assert!(ranked.is_sorted_by(|a, b| a.relevance >= b.relevance));
    let (good, rest) = ranked.split_at(ranked.partition_point(|one| one.relevance >= 0.6));
    assert!(rest.iter().all(|one| one.relevance < 0.4), "{rest:#?}");
    let mut good = numbers(good.iter().map(|one| &one.paper));
    good.sort();
    good
}

#[test]
fn a_tiny_store_is_split_by_subject_however_a_paper_boasts() {
    let (index, _dir) = filled();
    let ranked = rank(&index, &about(QUANTIZER), &Taste::default());
    assert_eq!(recommended(&ranked), [0, 1, 6, 7]);
    let reason = &find(&ranked, 0).reason;
    assert!(
        reason.starts_with("Shares \"") && reason.contains("\"Low-Bit\""),
        "{reason}"
    );
}

#[test]
fn an_unrelated_repository_gets_only_what_its_interest_asks_for() {
    let (index, _dir) = filled();
    let shop = about("A fast web shop with a simple data model, themes and a checkout page.");
    for profile in [shop, Profile::default()] {
        assert_eq!(
            recommended(&rank(&index, &profile, &Taste::default())),
            [0; 0]
        );
        let context = "We want to forecast demand from our sales.".into();
        let ranked = rank(
            &index,
            &profile,
            &Taste {
                context,
                ..Taste::default()
            },
        );
        assert_eq!(recommended(&ranked), [5]);
        assert!(ranked[0].reason.contains("with the interest"));
    }
}

#[test]
fn weak_matches_fill_the_pool_of_a_research_library_only() {
    let mut state = 1u32;
    let mut random = |count: usize, kinds: u32, shape: &str| -> String {
        let words = (0..count).map(|_| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            shape.replace('N', &((state >> 8) % kinds).to_string())
        });
        words.collect()
    };
    let (word, phrase) = ("wordN, ", "leftN rightN, ");
    let (index, _dir) = filled();
    let papers = (100..1100).map(|number| Paper {
        id: id(number),
        title: random(10, 2000, word),
        r#abstract: random(60, 2000, word)
            + &random(2, 40, phrase)
            + "We propose a simple, faster way.",
        ..paper(0)
    });
    index.apply(papers, "1008").unwrap();
    let pool = |profile: &Profile| {
        let ranked = rank(&index, profile, &Taste::default());
        ranked.partition_point(|one| one.relevance >= 0.6)
    };

    let unrelated = about(&random(500, 3000, word));
    assert_eq!(pool(&unrelated), 0);
    let mut cites = unrelated.clone();
    cites.citations = (20..24).map(citing).collect();
    let fluent = about(&(unrelated.readme + &random(80, 40, phrase)));
    for library in [cites, fluent] {
        assert!((10..60).contains(&pool(&library)), "{}", pool(&library));
    }
}

#[test]
fn a_cited_paper_is_left_out_and_draws_its_like() {
    let (index, _dir) = filled();
    let mut profile = Profile::default();
    profile.citations.push(citing(1));
    let ranked = rank(&index, &profile, &Taste::default());
    assert_eq!((ranked.len(), &ranked[0].paper), (7, &paper(6)));
    let evidence = format!("is like \"{}\", which the repository cites", paper(1).title);
    assert!(ranked[0].reason.contains(&evidence), "{}", ranked[0].reason);
}

#[test]
fn a_newer_citation_counts_for_more() {
    let (index, _dir) = filled();
    let (decoding, demand) = (
        "draft tokens for speculative decoding",
        "forecast demand from sales",
    );
    for (newer, older, best) in [(decoding, demand, 2), (demand, decoding, 5)] {
        let mut profile = Profile::default();
        for (id, context) in [("2402.00001", newer), ("2102.00001", older)] {
            let (id, context) = (id.parse().unwrap(), context.into());
            profile.citations.push(Citation {
                id,
                context,
                shipped: false,
            });
        }
        assert_eq!(
            rank(&index, &profile, &Taste::default())[0].paper.id,
            id(best)
        );
    }
}

#[test]
fn merged_and_closed_pull_requests_reweight_the_next_ranking() {
    let (index, _dir) = filled();
    let after = |merged: &[usize], closed: &[usize]| {
        let [merged, closed] = [merged, closed].map(|all| all.iter().copied().map(id).collect());
        rank(
            &index,
            &about(QUANTIZER),
            &Taste {
                merged,
                closed,
                ..Taste::default()
            },
        )
    };
    let relevance = |ranked: &[Ranked], number| find(ranked, number).relevance;
    // Paper 6 follows paper 1, and paper 7 follows paper 0.
    let (before, rotation, rounding) = (after(&[], &[]), after(&[1], &[0]), after(&[0], &[1]));
    assert!(relevance(&rotation, 6) > relevance(&before, 6));
    assert!(relevance(&rounding, 6) < relevance(&before, 6));
    assert!(relevance(&rotation, 6) > relevance(&rotation, 7));
    assert!(relevance(&rounding, 6) < relevance(&rounding, 7));
    assert!(find(&rotation, 6).reason.contains("whose PR was merged"));
    assert!(find(&rounding, 6).reason.contains("whose PR was closed"));

    // The latest verdict counts most, and the filters must still get to see its paper.
    assert!(relevance(&after(&[1, 2], &[]), 6) > relevance(&after(&[2, 1], &[]), 6));
    assert_eq!(relevance(&after(&[], &[1]), 1), relevance(&before, 1));
}

#[test]
fn a_usable_method_outranks_a_survey_of_the_same_subject() {
    let (index, _dir) = filled();
    let comments = "A simple method. Code is at https://example.org/draft".into();
    let released = Paper {
        id: id(20),
        comments,
        ..paper(2)
    };
    let survey = Paper {
        id: id(21),
        title: format!("{}: A Survey", paper(2).title),
        ..paper(2)
    };
    index.apply([released, survey], "10").unwrap();
    let ranked = rank(&index, &about("Speculative decoding."), &Taste::default());
    assert_eq!(
        numbers(ranked[..3].iter().map(|one| &one.paper)),
        [20, 2, 21]
    );
}

#[test]
fn only_the_window_counts_however_the_index_was_filled() {
    let mut profile = about(QUANTIZER);
    profile.citations.push(citing(20));
    let expected = rank(&filled().0, &profile, &Taste::default());

    let dir = tempfile::tempdir().unwrap();
    let index = Index::open(dir.path()).unwrap();
    assert_eq!(rank(&index, &profile, &Taste::default()), []);
    let outside = [
        Paper {
            id: id(20),
            published: Some(date(2024, 4, 1)),
            ..paper(2)
        },
        Paper {
            id: id(21),
            published: Some(date(2024, 2, 29)),
            ..paper(0)
        },
        Paper {
            id: id(22),
            published: None,
            ..paper(0)
        },
        Paper {
            id: id(23),
            withdrawn: true,
            ..paper(0)
        },
        Paper {
            id: id(3),
            ..paper(0)
        },
    ];
    index.apply(outside, "5").unwrap();
    index.apply((0..8).rev().map(paper), "13").unwrap();
    assert_eq!(rank(&index, &profile, &Taste::default()), expected);
}

#[test]
fn any_text_gives_a_relevance_and_a_reason_on_one_line() {
    let (index, _dir) = filled();
    let config = Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 12,
        ..Config::default()
    };
    let text = "(\\PC{0,4}|İß|[\n\u{1b} -]|draft){0,12}";
    let run = TestRunner::new(config).run(&(text, text), |(title, body)| {
        let odd = Paper {
            title: title.clone(),
            r#abstract: body.clone(),
            ..paper(0)
        };
        index.apply([odd], "9").unwrap();
        let mut profile = about(&title);
        profile.work.push(body.clone());
        for one in rank(
            &index,
            &profile,
            &Taste {
                context: body,
                ..Taste::default()
            },
        ) {
            assert!((0.0..=1.0).contains(&one.relevance));
            assert!(one.reason.ends_with('.') && !one.reason.contains(char::is_control));
        }
        Ok(())
    });
    run.unwrap();
}
