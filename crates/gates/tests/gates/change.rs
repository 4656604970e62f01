use outrider_gates::{Change, Error, Mode, Report, SecretScanner, Verdict, secrets};

use crate::support::*;

#[test]
fn lists_every_kind_of_entry_with_its_exact_path() {
    let odd = b"caf\xe9 \n\"x\"";
    let repo = Repo::new(
        &[file("gone", "1"), file("mode", "2"), file("same", "3")],
        &[
            file(odd, "4"),
            symlink("link", "same"),
            executable("mode", "2"),
            file("same", "3"),
            gitlink("sub"),
        ],
    );
    let files = repo.change().files();
    let listed: Vec<_> = files
        .iter()
        .map(|f| {
            (
                f.path.as_slice(),
                f.old.as_ref().map(|e| e.mode),
                f.new.as_ref().map(|e| e.mode),
            )
        })
        .collect();
    assert_eq!(
        listed,
        [
            (&odd[..], None, Some(Mode::File)),
            (b"gone", Some(Mode::File), None),
            (b"link", None, Some(Mode::Symlink)),
            (b"mode", Some(Mode::File), Some(Mode::Executable)),
            (b"sub", None, Some(Mode::Gitlink)),
        ]
    );
}

#[test]
fn any_tree_ish_is_a_revision() {
    let repo = Repo::new(&[file("src/a", "1")], &[file("src/a", "2")]);
    let tree = repo.git(&["rev-parse", "head^{tree}"], b"");
    let first_path = |base, head| {
        Change::read(repo.path(), base, head).unwrap().files()[0]
            .path
            .clone()
    };
    assert_eq!(first_path("base", &tree), "src/a");
    assert_eq!(first_path("base:src", "head:src"), "a");
}

#[test]
fn a_revision_is_never_an_option_or_a_second_request() {
    let repo = Repo::new(&[file("a", "1")], &[]);
    for revision in [
        "--output=x",
        "-p",
        "",
        "nowhere",
        "base\nhead",
        "base:a",
        "a 1",
    ] {
        let error = Change::read(repo.path(), revision, "head").err();
        assert!(
            matches!(error, Some(Error::UnknownRevision(_))),
            "{revision:?}: {error:?}"
        );
    }
}

#[test]
fn a_folder_that_is_no_repository_is_reported_in_gits_words() {
    let folder = tempfile::tempdir().unwrap();
    let error = Change::read(folder.path(), "base", "head").err().unwrap();
    assert!(
        error.to_string().contains("not a git repository"),
        "{error}"
    );
}

#[test]
fn a_missing_blob_is_a_named_error() {
    let repo = Repo::new(&[], &[]);
    let oid = "2".repeat(40);
    let tree = repo.git(
        &["mktree", "--missing"],
        format!("100644 blob {oid}\ta\n").as_bytes(),
    );
    let mut change = Change::read(repo.path(), "base", &tree).unwrap();
    let error = secrets::check(&mut change, &SecretScanner::new([])).unwrap_err();
    assert!(matches!(error, Error::MissingObject(missing) if missing == oid));
}

#[test]
fn the_last_of_ten_thousand_files_is_judged() {
    let mut head: Vec<_> = (0..10_000)
        .map(|n| file(format!("d{}/{n}.py", n % 100), n.to_string()))
        .collect();
    head.push(file("z.py", github_token(1)));
    assert_eq!(paths_of(&Repo::new(&[], &head).judge("").secrets), ["z.py"]);
}

#[test]
fn a_report_survives_json() {
    let report = Repo::new(&[], &files("Makefile")).judge("");
    let json = serde_json::to_value(&report).unwrap();
    assert_eq!(json["risky_surface"]["verdict"], "trip");
    assert_eq!(report.paths.verdict, Verdict::Pass);
    assert_eq!(serde_json::from_value::<Report>(json).unwrap(), report);
}
