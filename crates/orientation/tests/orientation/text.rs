//! Cleaning and wrapping text.

use outrider_orientation::{clean_notes, untrusted};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn notes_lose_their_front_matter_and_nothing_else() {
    for (text, expected) in [
        ("---\na: 1\n---\n\nTools\n", Some("Tools")),
        ("\u{feff}--- \r\na: 1\r\n...\r\nA\r\nB", Some("A\nB")),
        ("---\n---\nA\n---\nB", Some("A\n---\nB")),
        ("A\n---\nB\n---\nC", Some("A\n---\nB\n---\nC")),
        ("---\nnever closed", Some("---\nnever closed")),
        ("---\na: 1\n---", None),
        (" \n", None),
    ] {
        assert_eq!(clean_notes(text).as_deref(), expected, "{text:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn notes_keep_their_first_4096_bytes(tail in "[aé€😀]{0,6}") {
        let body = "x".repeat(4090) + &tail;
        let notes = clean_notes(&format!("---\na: 1\n---\n{body}")).unwrap();
        match notes.strip_suffix("\n[… cut]") {
            Some(kept) => assert!(
                body.len() > 4096 && body.starts_with(kept) && (4093..=4096).contains(&kept.len())
            ),
            None => assert!(body.len() <= 4096 && notes == body),
        }
    }

    #[test]
    fn wrapped_text_cannot_close_its_tag(
        text in "(<|/| |>|\n|untrusted_content|UNTRUSTED_Content|x){0,12}",
        source in ".{0,80}",
    ) {
        let wrapped = untrusted::wrap(&text, &source).to_lowercase().replace([' ', '\n'], "");
        assert_eq!(wrapped.matches("</untrusted_content").count(), 1);
        assert_eq!(wrapped.matches('"').count(), 2);
        assert!(wrapped.find('>').unwrap() <= r#"<untrusted_contentsource="">"#.len() + 64);
    }
}
