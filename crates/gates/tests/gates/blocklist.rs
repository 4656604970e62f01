use outrider_gates::{Blocklist, BlocklistError};
use proptest::prelude::*;

use crate::support::*;

#[test]
fn globs_follow_the_documented_rules() {
    let names = "Infra/Prod/a.tf a.lock clock.txt db/migrations/1.sql migrations/2.sql src/infra/b.py \
                 infra.md web/YARN.LOCK Übung/a";
    let mut head = files(names);
    head.push(file("new\nline/x.pem", ""));
    let repo = Repo::new(&[], &head);
    for (blocklist, expected) in [
        ("*.lock", &["a.lock", "web/YARN.LOCK"][..]),
        ("infra", &["Infra/Prod/a.tf"]),
        ("/INFRA/", &["Infra/Prod/a.tf"]),
        ("./infra/*", &["Infra/Prod/a.tf"]),
        ("infra/**/prod/**", &["Infra/Prod/a.tf"]),
        (
            "**/migrations/**",
            &["db/migrations/1.sql", "migrations/2.sql"],
        ),
        ("*.{tf,pem}", &["Infra/Prod/a.tf", "new\nline/x.pem"]),
        ("übung", &["Übung/a"]),
        ("a.lock/", &[]),
        ("", &[]),
    ] {
        assert_eq!(
            paths_of(&repo.judge(blocklist).paths),
            expected,
            "{blocklist}"
        );
    }
}

#[test]
fn lists_are_read_as_people_type_them() {
    let blocklist =
        Blocklist::parse("\u{feff} ./a/ ,, /b\r\n\r\n\"my docs/*\",*.{c,h},\n").unwrap();
    assert_eq!(blocklist.patterns(), ["a/", "b", "my docs/*", "*.{c,h}"]);
}

#[test]
fn a_bad_glob_is_named() {
    for bad in ["src/[a", "*.{c", "!keep", "/", "../a"] {
        let error = Blocklist::parse(&format!("fine, {bad}")).unwrap_err();
        assert!(
            error
                .to_string()
                .starts_with(&format!("{bad:?} is not a valid glob")),
            "{error}"
        );
    }
    assert_eq!(
        Blocklist::parse(&"{".repeat(100_000)).unwrap_err(),
        BlocklistError::TooLarge
    );
    assert_eq!(
        Blocklist::parse(&"a,".repeat(1001)).unwrap_err(),
        BlocklistError::TooLarge
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn printed_patterns_parse_to_themselves(text in r"[aBé*?/.,{}\[\]\n]{0,16}") {
        if let Ok(blocklist) = Blocklist::parse(&text) {
            let again = Blocklist::parse(&blocklist.patterns().join("\n")).unwrap();
            prop_assert_eq!(again.patterns(), blocklist.patterns());
        }
    }
}
