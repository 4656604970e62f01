use outrider_gates::{Verdict, paths};

use crate::support::*;

#[test]
fn workflow_edits_are_found_in_any_case_and_form() {
    for (entry, path) in [
        (
            file(".github/workflows/a/b.yml", ""),
            ".github/workflows/a/b.yml",
        ),
        (
            file(".GitHub/WORKFLOWS/ci.yml", ""),
            ".GitHub/WORKFLOWS/ci.yml",
        ),
        (file(".github", ""), ".github"),
        (symlink(".github", "elsewhere"), ".github"),
        (gitlink(".github/workflows"), ".github/workflows"),
    ] {
        let gate = Repo::new(&[], &[entry]).judge("").paths;
        assert_eq!(paths_of(&gate), [path]);
        assert_eq!(
            (gate.verdict, gate.findings[0].rule.as_str()),
            (Verdict::Trip, paths::WORKFLOW)
        );
    }
}

#[test]
fn look_alikes_of_the_workflows_folder_pass() {
    let head =
        files(".github/workflows.md .github/workflows-old/a docs/.github/workflows/a workflows/a");
    assert_eq!(
        Repo::new(&[file(".github", "")], &head)
            .judge("")
            .paths
            .verdict,
        Verdict::Pass
    );
}

#[test]
fn symlinks_are_resolved_through_the_head_tree() {
    let base = [
        file(".github/workflows/ci.yml", ""),
        symlink("old", ".github/ISSUE_TEMPLATE"),
    ];
    let links = [
        symlink("a/absolute", "/workspace/.github/workflows/ci.yml"),
        symlink("a/chained", "dangling"),
        symlink("a/dangling", "./../.github//workflows/new.yml"),
        symlink("a/outside", "../../checkout/.github/workflows"),
        symlink("a/parent", "../.github"),
        symlink("a/through", "../old/../workflows"),
        symlink("b/cycle", "cycle"),
        symlink("b/nested", ".github/workflows"),
        symlink("b/passing", "../.github/workflows/../../README.md"),
        symlink("b/root", ".."),
        symlink("b/system", "/usr/bin/python3"),
    ];
    assert_eq!(
        paths_of(
            &Repo::new(&base, &[&base[..], &links].concat())
                .judge("")
                .paths
        ),
        [
            "a/absolute",
            "a/chained",
            "a/dangling",
            "a/outside",
            "a/parent",
            "a/through"
        ]
    );
}

#[test]
fn the_blocklist_covers_deletions_links_and_submodules() {
    let repo = Repo::new(
        &files("keys/old"),
        &[
            symlink("folder", "keys"),
            symlink("inside", "keys/a"),
            file("moved", "text\n"),
            gitlink("vendor"),
        ],
    );
    let gate = repo.judge("keys/**, vendor/").paths;
    assert_eq!(paths_of(&gate), ["folder", "inside", "keys/old", "vendor"]);
    assert!(
        gate.findings
            .iter()
            .all(|finding| finding.rule == paths::BLOCKLIST)
    );
}

#[test]
fn undoing_the_workflow_edits_leaves_the_rest() {
    let repo = Repo::new(
        &[
            file(".github/workflows/ci.yml", "old"),
            executable(".github/workflows/run", "old"),
        ],
        &[
            symlink(".github", "x"),
            file("a.py", ""),
            symlink("link", ".github/workflows"),
        ],
    );
    let mut index_info = Vec::new();
    for edit in paths::workflow_edits(&mut repo.change()).unwrap() {
        let entry = edit.old.map_or(format!("0 {}", "0".repeat(40)), |old| {
            format!("{} {}", old.mode.octal(), old.oid)
        });
        index_info.extend([entry.as_bytes(), b"\t", &edit.path, b"\0"].concat());
    }
    repo.git(&["read-tree", "head"], b"");
    repo.git(&["update-index", "-z", "--index-info"], &index_info);
    let tree = repo.git(&["write-tree"], b"");
    assert_eq!(
        repo.git(&["diff-tree", "-r", "--name-only", "base", &tree], b""),
        "a.py"
    );
}
