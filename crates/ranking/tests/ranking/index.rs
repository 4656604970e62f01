use std::fs;

use jiff::civil::date;
use outrider_paper::Paper;
use outrider_ranking::{Index, Stats};

use crate::{filled, id, numbers, paper};

#[test]
fn papers_and_the_position_are_kept_until_cleared() {
    let (index, dir) = filled();
    let revised = Paper {
        version: Some(2),
        ..paper(2)
    };
    index.apply([paper(2), revised.clone()], "10").unwrap();
    index.apply([], "11").unwrap();
    drop(index);

    let index = Index::open(dir.path()).unwrap();
    assert_eq!(index.position().as_deref(), Some("11"));
    assert_eq!(index.get(&id(2)).unwrap(), Some(revised));
    assert_eq!(index.get(&id(9)).unwrap(), None);
    assert_eq!(index.stats().unwrap().papers, 8);

    index.clear().unwrap();
    assert_eq!(
        (index.position(), index.stats().unwrap()),
        Default::default()
    );
    index.apply([paper(1)], "1").unwrap();
    assert_eq!(numbers(&index.list(&[], 0, 9).unwrap()), [1]);
}

#[test]
fn a_damaged_index_starts_again_from_empty() {
    let flip: fn(&mut Vec<u8>) = |bytes| bytes[20] ^= 1;
    let other_version = |bytes: &mut Vec<u8>| {
        *bytes = String::from_utf8_lossy(bytes)
            .replace("record_", "record_0")
            .into();
    };
    for (name, damage) in [
        (".store", flip),
        (".fast", Vec::clear),
        ("meta.json", Vec::clear),
        ("meta.json", other_version),
    ] {
        let (_, dir) = filled();
        let mut files = fs::read_dir(&dir).unwrap().map(|file| file.unwrap().path());
        let file = files
            .find(|file| file.to_string_lossy().ends_with(name))
            .unwrap();
        let mut bytes = fs::read(&file).unwrap();
        damage(&mut bytes);
        fs::write(file, bytes).unwrap();

        let index = Index::open(dir.path()).unwrap();
        assert_eq!(
            (index.position(), index.stats().unwrap().papers),
            (None, 0),
            "{name}"
        );
        index.apply([paper(0)], "1").unwrap();
    }
}

#[test]
fn a_reader_is_served_during_a_write_and_sees_none_of_it() {
    let (index, _dir) = filled();
    let papers = [20, 21].into_iter().map(|number| {
        assert_eq!(index.stats().unwrap().papers, 8);
        Paper {
            id: id(number),
            ..paper(0)
        }
    });
    index.apply(papers, "10").unwrap();
    assert_eq!(index.stats().unwrap().papers, 10);
}

#[test]
fn lists_and_counts_follow_replacements() {
    let (index, _dir) = filled();
    let undated = Paper {
        published: None,
        ..paper(7)
    };
    let categories = vec!["cs.CL".into(), "cs.AI".into()];
    let withdrawn = Paper {
        withdrawn: true,
        categories,
        ..paper(3)
    };
    index.apply([undated, withdrawn], "10").unwrap();

    let list = |categories: &[String], offset, limit| {
        numbers(&index.list(categories, offset, limit).unwrap())
    };
    assert_eq!(list(&[], 0, usize::MAX), [6, 5, 4, 3, 2, 1, 0, 7]);
    assert_eq!(list(&["cs.CL".into()], 1, 2), [3, 2]);
    assert_eq!([list(&[], usize::MAX, 5), list(&[], 0, 0)], [[0; 0]; 2]);
    let by_category = [("cs.AI", 1), ("cs.CL", 3), ("cs.LG", 5)];
    let expected = Stats {
        papers: 8,
        dated: 7,
        withdrawn: 1,
        first: Some(date(2024, 3, 1)),
        last: Some(date(2024, 3, 7)),
        by_category: by_category
            .map(|(name, papers)| (name.into(), papers))
            .into(),
    };
    assert_eq!(index.stats().unwrap(), expected);
}
