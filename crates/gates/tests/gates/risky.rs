use outrider_gates::Verdict;

use crate::support::*;

#[test]
fn risky_files_trip_when_added_or_deleted() {
    let names = "requirements-dev.txt a/requirements/test.txt a/pyproject.toml setup.py Pipfile.lock \
        MANIFEST.in a/b/package.json Cargo.lock go.sum Gemfile Jenkinsfile a/Dockerfile Dockerfile.dev \
        api.Dockerfile docker-compose.prod.yaml a/Makefile a/RUN.SH docs/CODEOWNERS .gitmodules \
        a/.gitattributes a/build.rs a/AGENTS.md claude.md .claude/settings.json .mcp.json \
        .remyx/validation.yaml .github/workflows/a.yml .github/actions/a/index.js .circleci/config.yml \
        .husky/pre-commit .gitlab-ci.yml azure-pipelines.yml .pre-commit-config.yaml";
    let mut expected: Vec<_> = names.split_whitespace().collect();
    expected.sort_unstable();
    assert_eq!(
        paths_of(&Repo::new(&[], &files(names)).judge("").risky_surface),
        expected
    );
    assert_eq!(
        paths_of(&Repo::new(&files(names), &[]).judge("").risky_surface),
        expected
    );
}

#[test]
fn look_alikes_pass() {
    let mut head = files(
        "requirements.md requirements_docs/a.txt my_setup.py docs/dockerfile.md lint/dockerfile.go \
         docs/agents.md rebuild.rs a/.circleci/config.yml a/.gitlab-ci.yml package.json.md LICENSE",
    );
    head.push(executable("tool.py", "#!/usr/bin/env python3\n# bash\n"));
    let gate = Repo::new(&[], &head).judge("").risky_surface;
    assert_eq!((paths_of(&gate), gate.verdict), (vec![], Verdict::Pass));
}

#[test]
fn shell_scripts_and_submodules_are_known_by_content() {
    let repo = Repo::new(
        &[file("bin/gone", "#!/bin/sh\r\n")],
        &[
            executable("bin/new.run", "#! /usr/bin/env -S bash -e\n"),
            gitlink("lib"),
        ],
    );
    assert_eq!(
        paths_of(&repo.judge("").risky_surface),
        ["bin/gone", "bin/new.run", "lib"]
    );
}
