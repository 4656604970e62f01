//! What reaches the target when all goes well.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use outrider_fake_github::{APP_LOGIN, State, USER_LOGIN};

use crate::assert_has;
use crate::rig::*;

#[tokio::test]
async fn a_brief_becomes_a_draft_pull() {
    let rig = Rig::new(Script::honest()).await;
    let run = rig.run(&[]).await.ended("pr_opened_brief", 0);

    let pull = rig.only_pull();
    assert_eq!(
        (&*pull.title, &*pull.head, &*pull.base),
        ("Say goodbye too", BRANCH, "trunk")
    );
    assert!(pull.draft);
    assert_eq!(
        (&*pull.author, &pull.labels[..]),
        (USER_LOGIN, &["outrider:draft".to_owned()][..])
    );
    assert_has!(
        pull.body,
        "The greeter now says goodbye.",
        BRIEF,
        "| Tests | **unknown** |"
    );
    assert!(
        pull.body
            .lines()
            .last()
            .unwrap()
            .starts_with("Co-Authored-By: ")
    );

    assert_eq!(
        rig.on_github(&["show", &format!("{BRANCH}:greeting.txt")]),
        "hello\ngoodbye"
    );
    assert_eq!(rig.files_changed_on(BRANCH), "greeting.txt");
    assert_eq!(
        rig.on_github(&["rev-parse", &format!("{BRANCH}^")]),
        rig.on_github(&["rev-parse", "trunk"])
    );
    assert_eq!(
        rig.on_github(&[
            "log",
            "-1",
            "--format=%(trailers:key=Outrider-Canary,valueonly)",
            BRANCH
        ])
        .len(),
        16
    );

    assert_eq!(
        (&run["pr_number"], text(&run["branch"])),
        (&pull.number.into(), BRANCH)
    );
    assert!(text(&run["pr_url"]).ends_with("/pull/1"));
    let calls = rig.model.requests().len();
    assert_eq!(
        (&run["input_tokens"], &run["output_tokens"]),
        (&(100 * calls).into(), &(20 * calls).into())
    );
    assert!(run["cost_usd"].as_f64().unwrap() > 0.0);
    assert_eq!(rig.sessions(), (1, 1));
    assert_eq!(containers_of(text(&run["run_id"])), "");
}

#[tokio::test]
async fn an_app_opens_the_pull_on_an_enterprise_server_after_its_token_has_expired() {
    let gate = tokio_util::sync::CancellationToken::new();
    let held = gate.clone();
    let script = Script::honest().then(move |_| {
        outrider_scripted_model::Reply::text("Done.").held_until(held.clone().cancelled_owned())
    });
    let mut rig = Rig::new(script).await;
    rig.set("GITHUB_API_URL", "");
    rig.set("GITHUB_APP_ID", rig.github.app_id());
    rig.set(
        "GITHUB_APP_PRIVATE_KEY_FILE",
        rig.write("app.pem", rig.github.app_private_key_pem()),
    );
    let url = format!("{}{REPO}.git", rig.github.web_url());
    let running = rig
        .command(&["run", "--repo", &url, "--brief", BRIEF, "--json"])
        .spawn()
        .unwrap();
    rig.until_commands_ran(2).await;
    rig.github.expire_installation_tokens();
    gate.cancel();

    finish(running).await.ended("pr_opened_brief", 0);
    assert_eq!(rig.only_pull().author, APP_LOGIN);
    assert_eq!(
        rig.on_github(&["log", "-1", "--format=%an", BRANCH]),
        APP_LOGIN
    );
    assert!(
        rig.github
            .requests()
            .iter()
            .all(|request| request.path.starts_with("/api/") || request.path.contains(".git/"))
    );
}

#[tokio::test]
async fn publish_branch_opens_nothing_and_never_takes_an_existing_name() {
    let rig = Rig::with_repo(Script::honest(), |repo| {
        drop(repo.git(&["branch", BRANCH, "HEAD^"]))
    })
    .await;
    let theirs = rig.on_github(&["rev-parse", BRANCH]);
    let run = rig
        .run(&["--publish", "branch"])
        .await
        .ended("branch_pushed_no_pr", 0);
    assert_eq!(run["branch"], format!("{BRANCH}-v2"));
    assert_eq!(rig.on_github(&["rev-parse", BRANCH]), theirs);
    assert_eq!(rig.github.pulls(REPO), []);
    let kept = rig
        .outrider(&["runs", "artifact", text(&run["run_id"]), "pull-request.md"])
        .await;
    assert_has!(kept.stdout, "# Say goodbye too", "## Self-review");
}

#[tokio::test]
async fn a_branch_name_that_a_closed_pull_once_had_gets_a_new_pull() {
    let rig = Rig::new(Script::honest()).await;
    let older = rig
        .github
        .seed_pull(REPO, USER_LOGIN, BRANCH, "An earlier run", "");
    rig.github
        .edit(REPO, older, |pull| pull.state = State::Closed);
    assert_eq!(
        rig.run(&[]).await.ended("pr_opened_brief", 0)["pr_number"],
        older + 1
    );
}

fn add_spike(repo: &GitRepo) {
    repo.git(&["switch", "--create", "spike"]);
    repo.commit(&[("requirements.txt", "earlier work\n")]);
    repo.git(&["tag", "--annotate", "--message=Spike", "v0.1"]);
    repo.git(&["switch", "trunk"]);
}

#[tokio::test]
async fn start_from_ref_builds_on_a_branch_tag_or_commit_and_gates_only_what_is_added() {
    let rig = Rig::with_repo(Script::honest(), add_spike).await;
    let spike = rig.on_github(&["rev-parse", "spike"]);
    for name in ["spike", "v0.1", &spike, &spike[..9]] {
        let flags = [
            "--start-from-ref",
            name,
            "--guardrails-blocklist",
            "requirements.txt",
        ];
        let run = rig.run(&flags).await.ended("pr_opened_brief", 0);
        let branch = text(&run["branch"]);
        assert_eq!(rig.on_github(&["rev-parse", &format!("{branch}^")]), spike);
        assert_eq!(
            rig.files_changed_on(branch),
            "greeting.txt\nrequirements.txt"
        );
    }
    assert!(
        rig.github
            .pulls(REPO)
            .iter()
            .all(|pull| pull.base == "trunk")
    );
}

#[tokio::test]
async fn adding_nothing_is_allowed_only_on_top_of_earlier_work() {
    let rig = Rig::with_repo(Script::of(&[ACK]), add_spike).await;
    rig.run(&["--start-from-ref", "trunk"])
        .await
        .ended("claude_failed", 1);
    rig.run(&["--start-from-ref", "spike"])
        .await
        .ended("pr_opened_brief", 0);
    assert_eq!(rig.files_changed_on(BRANCH), "requirements.txt");
}

#[tokio::test]
async fn a_local_repository_gets_a_branch_and_nothing_else_changes() {
    let mut rig = Rig::new(Script::honest()).await;
    rig.set("GITHUB_TOKEN", "");
    let repo = &rig.source;
    repo.write("staged.txt", "staged\n");
    repo.git(&["add", "staged.txt"]);
    repo.write("greeting.txt", "edited and not committed\n");
    let hook_ran = rig.dir.path().join("hook-ran");
    for hook in [
        "pre-receive",
        "update",
        "post-receive",
        "reference-transaction",
    ] {
        let hook = format!(".git/hooks/{hook}");
        repo.write(&hook, &format!("#!/bin/sh\ntouch {}\n", hook_ran.display()));
        fs::set_permissions(repo.path.join(hook), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let state = || {
        (
            repo.git(&["--no-optional-locks", "status", "--branch", "--porcelain=2"]),
            fs::read(repo.path.join(".git/index")).unwrap(),
        )
    };
    let before = state();

    let run = rig
        .outrider(&["run", "--repo", "widgets", "--brief", BRIEF, "--json"])
        .await
        .ended("branch_pushed_no_pr", 0);
    assert_eq!(
        repo.git(&["show", &format!("{BRANCH}:greeting.txt")]),
        "hello\ngoodbye"
    );
    assert_has!(
        fs::read_to_string(text(&run["pr_text_file"])).unwrap(),
        "# Say goodbye too",
        BRIEF
    );
    assert_eq!(state(), before);
    assert!(!hook_ran.exists());
    assert!(rig.github.requests().is_empty());
}

#[tokio::test]
async fn shallow_and_bare_clones_are_targets_too() {
    let rig = Rig::new(Script::honest()).await;
    let source = format!("file://{}", rig.source.path.display());
    for (name, kind) in [("shallow", "--depth=1"), ("bare.git", "--bare")] {
        git(rig.dir.path(), &["clone", kind, &source, name]);
        rig.outrider(&["run", "--repo", name, "--brief", BRIEF, "--json"])
            .await
            .ended("branch_pushed_no_pr", 0);
        assert_eq!(
            git(
                &rig.dir.path().join(name),
                &["diff", "--name-only", "trunk", BRANCH]
            ),
            "greeting.txt"
        );
    }
}

/// Files that git would convert, quote or lose if it were left to its usual ways.
pub const ODD_EDITS: &str = r#"printf 'one\r\ntwo\n$Id: kept $' > mixed.txt
python -c "open('all.bin','wb').write(bytes(range(256))*9); open(b'latin-\xe9.dat','wb').write(b'\xe9')"
printf '#!/bin/true\n' > tool; chmod +x tool README.md
echo x > 'na"ïve
name ☃.md'; echo x > ./-rf; : > empty; cp README.md copy.md
ln -s ../outside link
rm becomes-folder; mkdir becomes-folder; echo x > becomes-folder/in
rm -r becomes-file; echo x > becomes-file
mv a.swap t; mv b.swap a.swap; mv t b.swap
mkdir __pycache__; echo x > __pycache__/a.pyc; echo x > ignored.log
export GIT_DIR=/tmp/own GIT_WORK_TREE=/workspace; git init -q; echo '* -text -ident' > /tmp/own/info/attributes
git add -A -- . ':!./__pycache__' ':!./.remyx-recommendation'; git write-tree"#;

pub fn add_odd_files(repo: &GitRepo) {
    repo.commit(&[
        ("becomes-folder", "x"),
        ("becomes-file/in", "x"),
        ("a.swap", "a"),
        ("b.swap", "b"),
        ("dos.txt", "a\nb\n"),
    ]);
    repo.commit(&[
        (".gitattributes", "*.txt text eol=crlf ident\n"),
        (".gitignore", "*.log\n"),
    ]);
}

#[tokio::test]
async fn files_keep_their_bytes_modes_and_names() {
    let rig = Rig::with_repo(Script::of(&[ACK, ODD_EDITS]), add_odd_files).await;
    rig.run(&[]).await.ended("pr_opened_brief", 0);
    let agents_tree = rig.command_outputs().remove(1);
    assert_eq!(
        rig.on_github(&["rev-parse", &format!("{BRANCH}^{{tree}}")]),
        agents_tree.trim()
    );
    assert_eq!(
        rig.on_github(&["cat-file", "blob", &format!("{BRANCH}:mixed.txt")]),
        "one\r\ntwo\n$Id: kept $"
    );
    assert_has!(
        rig.on_github(&["diff", "--summary", "trunk", BRANCH]),
        "100644 => 100755 README.md",
        "120000 link",
        r"latin-\351.dat"
    );
    assert!(!rig.files_changed_on(BRANCH).contains("dos.txt"));
}

#[tokio::test]
async fn a_risky_file_gets_the_label_and_a_section() {
    let rig = Rig::new(Script::of(&[ACK, "echo left-pad > requirements.txt"])).await;
    rig.run(&[]).await.ended("pr_opened_brief", 0);
    let pull = rig.only_pull();
    assert_eq!(pull.labels, ["outrider:draft", "risky-surface"]);
    assert_has!(pull.body, "## Review before landing", "`requirements.txt`");
}

#[tokio::test]
async fn the_longest_brief_reaches_the_agent_whole_and_still_fits_the_pull() {
    let rig = Rig::new(Script::honest()).await;
    let brief = format!("{}\nthe very end", "naïve words ".repeat(15_000));
    let file = format!("@{}", rig.write("brief.md", &brief));
    rig.outrider(&["run", "--repo", REPO, "--brief", &file, "--json"])
        .await
        .ended("pr_opened_brief", 0);
    assert!(rig.model.requests()[0].prompt().contains(&brief));
    assert_has!(
        rig.only_pull().body,
        "The brief is cut short here.",
        "<!-- outrider:run="
    );
}

#[tokio::test]
async fn commands_at_once_share_one_stack_and_get_a_pull_each() {
    let rig = Rig::new(Script::honest()).await;
    let runs = futures::future::join_all([(); 3].map(|()| rig.run(&[]))).await;
    runs.iter()
        .for_each(|run| drop(run.ended("pr_opened_brief", 0)));
    assert_eq!(
        runs.iter()
            .filter(|run| run.stderr.contains("Started the local stack"))
            .count(),
        1
    );
    assert_eq!(
        rig.pushed_branches(),
        format!("{BRANCH}\n{BRANCH}-v2\n{BRANCH}-v3")
    );
    assert_eq!(rig.github.pulls(REPO).len(), 3);
}

#[tokio::test]
async fn build_output_stays_out_and_a_branch_in_the_way_is_gone_around() {
    let build = "mkdir -p out/deep; touch out/CACHEDIR.TAG out/deep/app";
    let rig = Rig::with_repo(Script::of(&[ACK, EDIT, build]), |repo| {
        repo.git(&["branch", "remyx-recommendation"]);
    })
    .await;
    let run = rig.run(&[]).await.ended("pr_opened_brief", 0);
    assert_eq!(run["branch"], BRANCH.replace('/', "-"));
    assert_eq!(rig.files_changed_on(text(&run["branch"])), "greeting.txt");
}
