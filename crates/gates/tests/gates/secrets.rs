use outrider_gates::{Blocklist, MAX_BLOB_BYTES, Policy, SecretScanner, Verdict, judge};

use crate::support::*;

#[test]
fn secrets_are_found_in_text_binaries_names_and_link_targets() {
    let token = github_token(1);
    let utf16: Vec<_> = format!("\u{feff}{token}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let head = [
        file("a.py", format!("import os\n\nTOKEN = '{token}'\n")),
        file("b.bin", [b"\x80\0\xffl", token.as_bytes(), b"\0"].concat()),
        file("c.txt", utf16),
        symlink("d", &format!("/run/{token}")),
        file(format!("e/{token}/f"), ""),
    ];
    let gate = Repo::new(&[], &head).judge("").secrets;
    assert_eq!(
        paths_of(&gate),
        ["a.py", "b.bin", "c.txt", "d", "e/[name withheld]"]
    );
    assert_eq!(
        (gate.findings[0].rule.as_str(), gate.findings[0].line),
        ("github_token", Some(3))
    );
}

#[test]
fn a_secret_that_the_base_had_is_not_the_changes() {
    let [edited, moved, renamed, removed, folder] = [1, 2, 3, 4, 5].map(github_token);
    let base = [
        file("edited", &edited),
        file("from", &moved),
        file("old-name", &renamed),
        file("removed", &removed),
        file(format!("{folder}/a"), ""),
    ];
    let head = [
        file("edited", format!("# new\nGITHUB_TOKEN = \"{edited}\"\r\n")),
        file("to", format!("{moved}\nand more\n")),
        file("new-name", &renamed),
        file(format!("{folder}/a"), ""),
        file(format!("{folder}/b"), ""),
    ];
    assert_eq!(
        Repo::new(&base, &head).judge("").secrets.verdict,
        Verdict::Pass
    );
}

#[test]
fn an_old_secret_excuses_neither_a_new_one_nor_a_copy() {
    let [old, new] = [1, 2].map(github_token);
    let head = [
        file("a", format!("{old} {new}")),
        file("copy", format!("{old}\n")),
        file("twin", &old),
    ];
    let gate = Repo::new(&[file("a", &old)], &head).judge("").secrets;
    assert_eq!(paths_of(&gate), ["a", "copy", "twin"]);
}

#[test]
fn no_gate_shows_a_path_that_holds_a_secret() {
    let (token, literal) = (github_token(1), random(HEX, 12, 2));
    let head = [&token, &literal].map(|secret| file(format!(".github/workflows/{secret}.sh"), ""));
    let policy = Policy {
        blocklist: Blocklist::parse(&format!("*{literal}*, *.sh")).unwrap(),
        ..Policy::default()
    };
    let scanner = SecretScanner::new([literal.clone()]);
    let report = judge(&mut Repo::new(&[], &head).change(), &policy, &scanner).unwrap();
    for gate in [&report.paths, &report.risky_surface, &report.secrets] {
        assert_eq!(gate.verdict, Verdict::Trip);
    }
    let shown = format!("{report:?} {scanner:?}");
    assert!(!shown.contains(&token[4..]) && !shown.contains(&literal));
}

#[test]
fn an_oversized_blob_is_unknown_and_hides_nothing_after_it() {
    let huge = file("a.bin", vec![0; MAX_BLOB_BYTES as usize + 1]);
    let leak = file("b", github_token(1));
    let repo = Repo::new(std::slice::from_ref(&leak), &[huge, leak.clone()]);
    assert_eq!(repo.judge("").secrets.verdict, Verdict::Unknown);

    let empty_tree = repo.git(&["mktree"], b"");
    let mut change = outrider_gates::Change::read(repo.path(), &empty_tree, "head").unwrap();
    let gate = outrider_gates::secrets::check(&mut change, &SecretScanner::new([])).unwrap();
    assert_eq!(
        (paths_of(&gate), gate.verdict),
        (vec!["a.bin", "b"], Verdict::Trip)
    );
}
