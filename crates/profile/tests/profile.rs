use std::fmt::Write as _;
use std::io::Write as _;
use std::process::Stdio;

use outrider_profile::Profile;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tempfile::TempDir;

/// A bare repository, whose commits are marked from 1 and made a day apart from 2024-03-01.
#[derive(Default)]
struct Script {
    text: String,
    commits: u64,
}

impl Script {
    fn commit(&mut self, message: &str, files: &[(&str, &str)]) -> &mut Self {
        self.commit_on("main", message, "", files)
    }

    fn commit_on(
        &mut self,
        branch: &str,
        message: &str,
        more: &str,
        files: &[(&str, &str)],
    ) -> &mut Self {
        let time = 1_709_251_200 + self.commits * 86_400;
        self.commits += 1;
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        let (mark, message) = (self.commits, data(message));
        let head = format!("commit refs/heads/{branch}\nmark :{mark}");
        write!(
            self.text,
            "{head}\ncommitter A <a@example.org> {time} +0000\n{message}{more}"
        )
        .unwrap();
        for (path, text) in files {
            write!(self.text, "M 100644 inline {path}\n{}", data(text)).unwrap();
        }
        self
    }

    fn build(&self) -> TempDir {
        let dir = tempfile::tempdir().unwrap();
        git(&dir, &["init", "-q", "--bare"], "");
        git(&dir, &["fast-import", "--quiet"], &self.text);
        dir
    }

    fn profile(&self) -> Profile {
        Profile::of(self.build().path(), "main").unwrap()
    }
}

fn git(dir: &TempDir, args: &[&str], input: &str) -> String {
    let mut git = outrider_git::command(dir.path());
    let mut git = git
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    git.stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = git.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn cited(profile: &Profile) -> Vec<String> {
    profile.cited().iter().map(ToString::to_string).collect()
}

#[test]
fn prose_names_and_headings_are_read() {
    let readme = "\u{feff}# Shrink\r\n\r\n[![CI](https://example.org/a.svg)](https://example.org)\r\n\r\n\
        <b>Shrink</b> makes [large models](docs/a.md) fit on small machines.\r\n\r\n```sh\r\n# no\r\npip install shrink\r\n```\r\n";
    let files = [
        ("ReadMe.md", readme),
        ("docs/README.md", "## Learned rounding"),
        (
            "shrink/kv_cache.py",
            "class KVCacheQuantizer: pass\nclass LoRALayer: pass",
        ),
        ("vendor/other.py", "class Foreign: pass  # arXiv:2401.00001"),
    ];
    let profile = Script::default()
        .commit("Add a quantizer (#7)", &files)
        .profile();
    assert_eq!(
        profile.readme,
        "Shrink\nShrink makes large models fit on small machines."
    );
    assert_eq!(profile.headings, ["Shrink", "Learned rounding"]);
    assert_eq!(
        profile.names,
        ["shrink", "kv cache", "kv cache quantizer", "lora layer"]
    );
    assert_eq!(profile.cited(), []);
    let summary = "Themes: Shrink makes large models fit on small machines.\n\
        Architecture: Python code, mostly in shrink.\nRecent work: Add a quantizer.";
    assert_eq!(profile.summary(), summary);
}

#[test]
fn citations_are_found_in_each_form_with_the_shipped_and_the_newest_first() {
    let bibtex = "@misc{a,\n  title = {{Draft} Trees},\n  author = {B},\n  eprint={2305.00002},\n}\n\
        @article{b,\n  volume = {abs/2201.00003}\n}";
    let code = "# Learned rounding, https://arxiv.org/pdf/2402.00001v2.pdf\nVERSION = 2401.12345";
    let links = "arXiv:cs/9901001 arXiv:2101.00004 https://huggingface.co/papers/2102.00005\n\
        arXiv preprint 2001.00006";
    let profile = Script::default()
        .commit(
            "Start",
            &[("refs.bib", bibtex), ("a.py", code), ("docs/a.rst", links)],
        )
        .commit("Add sketches\n\nOutrider-Paper: arXiv:1801.00007", &[])
        .profile();
    let expected =
        "1801.00007 2402.00001 2305.00002 2201.00003 2102.00005 2101.00004 2001.00006 cs/9901001";
    assert_eq!(cited(&profile).join(" "), expected);
    assert!(profile.citations[0].shipped && !profile.citations[1].shipped);
    assert!(profile.citations[1].context.starts_with("Learned rounding"));
    assert_eq!(profile.citations[2].context, "Draft Trees,");
}

#[test]
fn the_main_line_is_grouped_into_chains_and_nothing_later_is_seen() {
    let repository = Script::default()
        .commit("Add LoRA layers", &[])
        .commit("Fix a typo", &[])
        .commit_on("side", "Try things out", "from :2\n", &[])
        .commit_on(
            "side",
            "Count with sketches\n\nOutrider-Paper: arXiv:2401.00001",
            "",
            &[],
        )
        .commit_on(
            "main",
            "Merge pull request #2 from a/side\n\nCount with sketches",
            "merge :4\n",
            &[],
        )
        .commit("Support rank \u{1b}schedules in LoRA (#3)", &[])
        .commit(
            "Add LoRA dropout, arXiv:2402.00002",
            &[("a.md", "arXiv:2402.00003")],
        )
        .build();
    let profile = Profile::of(repository.path(), "main~1").unwrap();
    let lines: Vec<_> = profile.history().iter().map(ToString::to_string).collect();
    let expected = [
        "LoRA, 2 changes: Add LoRA layers (2024-03-01) -> Support rank schedules in LoRA (2024-03-06)",
        "Count with sketches (2024-03-04, arXiv:2401.00001)",
    ];
    assert_eq!(lines, expected);
    assert_eq!(cited(&profile), ["2401.00001"]);
}

#[test]
fn a_missing_file_is_passed_over_and_a_missing_commit_is_named() {
    let repository = Script::default().build();
    let blob = git(
        &repository,
        &["hash-object", "-w", "--stdin"],
        "arXiv:2401.00001",
    );
    let listing = format!(
        "100644 blob {}\tREADME.md\n100644 blob {blob}\tb.md\n",
        "1".repeat(blob.len())
    );
    let tree = git(&repository, &["mktree", "--missing"], &listing);
    let commit = [
        "-c",
        "user.name=A",
        "-c",
        "user.email=a@example.org",
        "commit-tree",
        &tree,
    ];
    let commit = git(&repository, &commit, "Start");
    assert_eq!(
        cited(&Profile::of(repository.path(), &commit).unwrap()),
        ["2401.00001"]
    );
    for name in ["absent", "--all", &tree] {
        let message = Profile::of(repository.path(), name)
            .unwrap_err()
            .to_string();
        assert!(
            message.starts_with(&format!("git cannot read \"{name}\"")),
            "{message}"
        );
    }
}

#[test]
fn a_profile_stays_small_and_reads_back() {
    let words = |n: usize| {
        (0..12)
            .map(|k| format!("\"wörd{n}x{k}\" "))
            .collect::<String>()
    };
    let lines = |line: &dyn Fn(usize) -> String| (0..1200).map(line).collect::<String>();
    let readme = lines(&|n| format!("# {0}\n\n{0} arXiv:2401.{n:05}\n\n", words(n)));
    let code = lines(&|n| format!("class Name{n}{}: pass\n", "Long".repeat(12)));
    let mut script = Script::default();
    script.commit(
        "Start",
        &[("README.md", &readme), ("b.md", &readme), ("a.py", &code)],
    );
    for n in 0..250 {
        script.commit(
            &format!("{n} {}\n\nOutrider-Paper: arXiv:2301.{n:05}", words(n / 5)),
            &[],
        );
    }
    let profile = script.profile();
    let json = serde_json::to_string(&profile).unwrap();
    assert!((150_000..300_000).contains(&json.len()), "{}", json.len());
    assert_eq!(serde_json::from_str::<Profile>(&json).unwrap(), profile);
    let newer = serde_json::from_str::<Profile>(&json.replace("\"format\":1", "\"format\":2"));
    assert!(newer.unwrap_err().to_string().contains("newer format 2"));
}

#[test]
fn any_text_is_profiled_without_control_characters() {
    let config = Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 24,
        ..Config::default()
    };
    let texts = "(\\PC{0,40}|é{90}|[\n\r\u{1b}#<]|```|arXiv:2401.00001|title=|class A|,\n){0,40}";
    let run = TestRunner::new(config).run(&texts, |text| {
        let profile = Script::default()
            .commit(&text, &[("README", &text), ("a.py", &text)])
            .profile();
        assert_eq!(
            profile.cited().is_empty(),
            outrider_paper::ArxivId::cited_in(&text).next().is_none()
        );
        assert!(
            !profile
                .summary()
                .contains(|c: char| c.is_control() && c != '\n')
        );
        Ok(())
    });
    run.unwrap();
}
