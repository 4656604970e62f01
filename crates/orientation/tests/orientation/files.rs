//! Which files are read, and how much of them.

use std::os::unix::fs::symlink;

use outrider_orientation::{Extras, gather, render};

use crate::rig::{Work, assert_shows};

#[test]
fn only_the_given_commit_is_read() {
    let work = Work::with(&[("AGENTS.md", "first text")]);
    work.commit();
    work.write("AGENTS.md", "second text");
    work.commit();
    work.write("AGENTS.md", "unsaved text");
    let repository = gather(&work.path(".git"), "HEAD~").unwrap();
    let page = render(&repository, &Extras::default());
    assert_shows(&page, &["first text"], &["second text", "unsaved text"]);
}

#[test]
fn an_unknown_commit_is_an_error_that_names_it() {
    let work = Work::with(&[]);
    work.commit();
    for commit in ["nowhere", "--help", "HEAD\nHEAD", ""] {
        let error = gather(&work.path(".git"), commit).unwrap_err();
        assert!(error.to_string().contains(&format!("{commit:?}")));
    }
}

#[test]
fn links_are_followed_only_inside_the_commit() {
    let outside = Work::with(&[("key", "private text")]);
    let work = Work::with(&[("AGENTS.md", "shared text"), ("docs/rules", "linked text")]);
    for (link, target) in [
        ("REVIEW.md", outside.path("key")),
        ("CLAUDE.md", "AGENTS.md".into()),
        (".cursorrules", ".git/config".into()),
        ("CONTRIBUTING.md", "CONTRIBUTING.md".into()),
        ("CONTEXT.md", "docs/rules".into()),
        ("Makefile", "../key".into()),
        ("tox.ini", "docs".into()),
        ("mypy.ini", "AGENTS.md/x".into()),
    ] {
        symlink(target, work.path(link)).unwrap();
    }
    work.write("ruff.toml", "read last");
    let page = work.page();
    assert_shows(&page, &["linked text", "read last"], &["private text"]);
    assert_eq!(page.matches("shared text").count(), 1);
    assert_eq!(page.matches("File: ").count(), 3);
}

#[test]
fn huge_files_are_cut_and_binary_ones_left_out() {
    let work = Work::with(&[("AGENTS.md", "after the huge one"), ("CONTEXT.md", "a\0b")]);
    work.write("REVIEW.md", "§".repeat(5000));
    work.write("CLAUDE.md", "é\n".repeat(1 << 20));
    work.write("tox.ini", "¶\n".repeat(100));
    for name in ["a", "b", "c", "d"] {
        let path = format!(".github/PULL_REQUEST_TEMPLATE/{name}.md");
        work.write(&path, "ü".repeat(3000));
    }
    let page = work.page();
    let counts = ['§', 'é', '¶', 'ü'].map(|c| page.matches(c).count());
    assert_eq!(counts, [4000, 1500, 60, 3 * 2000]);
    assert_eq!(page.matches("[… cut]").count(), 6);
    assert_shows(&page, &["or more", "after the huge"], &["CONTEXT.md"]);
}

#[test]
fn files_as_people_save_them_give_the_clean_page() {
    let text = "# Rules\n\nBe brief.\n";
    let clean = Work::with(&[("AGENTS.md", text)]).page();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [wide, windows.into_bytes()] {
        let work = Work::with(&[]);
        work.write("agents.md", bytes);
        assert_eq!(work.page().replace("agents.md", "AGENTS.md"), clean);
    }
}

#[test]
fn the_first_file_that_says_anything_is_used() {
    let work = Work::with(&[
        ("REVIEW.md", " \n"),
        (".github/REVIEW.md", "Second choice"),
        ("ENVIRONMENTS.md", "---\ntype: tools\n---\n"),
        ("ENVIRONMENT.md", "Use the index."),
    ]);
    assert_shows(&work.page(), &["Second choice"], &[]);
    assert_eq!(work.commit().environment_notes().unwrap(), "Use the index.");
    work.write("REVIEW.md", "First choice");
    work.write("ENVIRONMENTS.md", "Use search.");
    assert_shows(&work.page(), &["First choice"], &["Second choice"]);
    assert_eq!(work.commit().environment_notes().unwrap(), "Use search.");
}
