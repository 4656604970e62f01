//! What to keep of two records of one paper.

use outrider_paper::Paper;

/// The higher version holds, and of equals the later record. The other fills its blanks.
pub fn merged(stored: &Paper, given: Paper) -> Paper {
    let (mut kept, other) = match given.version < stored.version {
        true => (stored.clone(), given),
        false => (given, stored.clone()),
    };
    let is_same_version = kept.version == other.version;
    for (own, spare) in [
        (&mut kept.title, other.title),
        (&mut kept.r#abstract, other.r#abstract),
        (&mut kept.authors, other.authors),
        (&mut kept.comments, other.comments),
    ] {
        if own.is_empty() {
            *own = spare;
        }
    }
    // Neither an import nor the query API is sure to know of a cross-list or a withdrawal.
    let is_partial = is_same_version
        && kept
            .categories
            .iter()
            .all(|own| other.categories.contains(own));
    if is_partial || kept.categories.is_empty() {
        kept.categories = other.categories;
    }
    kept.withdrawn |= is_same_version && other.withdrawn;
    // A later change to a record must not make an old paper new.
    let first_seen = kept.version.and(stored.published);
    kept.published = first_seen.or(kept.published).or(other.published);
    kept
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;
    use proptest::option;
    use proptest::prelude::*;

    use super::*;

    fn papers() -> impl Strategy<Value = Paper> {
        let categories = proptest::sample::subsequence(vec!["cs.AI", "cs.LG"], 0..=2);
        let fields = (
            "[ab]",
            "[ab]?",
            categories,
            option::of(1..3i8),
            option::of(1..3u32),
            any::<bool>(),
        );
        fields.prop_map(
            |(title, authors, categories, day, version, withdrawn)| Paper {
                authors,
                categories: categories.into_iter().map(Into::into).collect(),
                published: day.map(|day| date(2025, 1, day)),
                version,
                withdrawn,
                ..Paper::new("2501.00001".parse().unwrap(), title, "Text")
            },
        )
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_record_changes_nothing_the_second_time_and_never_blanks_a_field(stored in papers(), given in papers()) {
            let once = merged(&stored, given.clone());
            assert_eq!(merged(&once, given.clone()), once);
            assert_eq!(merged(&stored, stored.clone()), stored);
            assert_eq!(once.version, stored.version.max(given.version));
            for known in [&stored, &given] {
                assert!(known.authors.is_empty() || !once.authors.is_empty());
                assert!(known.categories.is_empty() || !once.categories.is_empty());
                assert!(known.published.is_none() || once.published.is_some());
            }
            if given.version < stored.version {
                assert_eq!((once.title, once.withdrawn), (stored.title, stored.withdrawn));
            }
        }
    }
}
