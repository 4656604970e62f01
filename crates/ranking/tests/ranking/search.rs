use outrider_paper::Paper;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::{filled, numbers, paper};

#[test]
fn a_title_or_a_name_finds_its_paper_first() {
    let (index, _dir) = filled();
    let search = |text: &str| numbers(&index.search(text, &[], 5).unwrap());
    assert_eq!(search("gridquant"), [0, 7]);
    assert_eq!(search("Grid-Quant"), [0]);
    assert_eq!(search("forecasts of GROCERIES"), [5]);
    for number in 0..8 {
        assert_eq!(search(&paper(number).title)[0], number);
    }
}

#[test]
fn a_weak_match_a_withdrawn_paper_and_another_category_are_no_hits() {
    let (index, _dir) = filled();
    index
        .apply(
            [Paper {
                withdrawn: true,
                ..paper(5)
            }],
            "9",
        )
        .unwrap();
    for text in [
        "",
        "the of",
        "*",
        "sourdough starter model",
        &paper(5).title,
    ] {
        assert_eq!(index.search(text, &[], 5).unwrap(), [], "{text}");
    }
    let search =
        |category: &str| numbers(&index.search("draft tokens", &[category.into()], 5).unwrap());
    assert_eq!((search("cs.CL"), search("cs.CV")), (vec![2], vec![]));
}

#[test]
fn no_character_is_query_syntax() {
    let (index, _dir) = filled();
    let config = Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 64,
        ..Config::default()
    };
    let texts =
        "[[:punct:]→]{0,4}speculative (AND|OR|NOT) [[:punct:]]{0,4}decoding[[:punct:]]{0,4}";
    let run = TestRunner::new(config).run(&texts, |text| {
        assert_eq!(numbers(&index.search(&text, &[], usize::MAX).unwrap()), [2]);
        Ok(())
    });
    run.unwrap();
}
