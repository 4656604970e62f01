//! The code gates, on the tables in `cases/`. A table is a base tree and then its cases:
//!
//! ```text
//! == GATE VERDICT: why    a case, which may list several gates, separated by commas
//! -- PATH                 writes the file, from the lines that follow
//! ++ PATH                 appends to it
//! ~~ PATH                 replaces text in it: each line that follows is `OLD => NEW`
//! xx PATH                 deletes it
//! ```
//!
//! With `<` in front, as in `<-- PATH`, the edit is part of the case's base tree.

use std::collections::BTreeMap;

use outrider_gates::{Policy, Verdict};

use crate::support::*;

type Files = BTreeMap<String, String>;

fn apply(script: &str, base: &mut Files, head: &mut Files) {
    let mut edits: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in script.lines() {
        let is_header = ["-- ", "++ ", "~~ ", "xx "]
            .iter()
            .any(|mark| line.trim_start_matches('<').starts_with(mark));
        match edits.last_mut() {
            Some((_, lines)) if !is_header => lines.push(line),
            _ => edits.push((line, Vec::new())),
        }
    }
    for (header, lines) in edits {
        let (mark, path) = header.trim_start_matches('<').split_once(' ').unwrap();
        for files in [
            Some(&mut *head),
            header.starts_with('<').then_some(&mut *base),
        ]
        .into_iter()
        .flatten()
        {
            let text = files.entry(path.to_owned()).or_default();
            match mark {
                "--" => *text = lines.join("\n") + "\n",
                "++" => *text += &(lines.join("\n") + "\n"),
                "~~" => {
                    for (old, new) in lines.iter().filter_map(|line| line.split_once(" =>")) {
                        let [old, new] = [old, new.strip_prefix(' ').unwrap_or(new)]
                            .map(|text| text.replace("\\n", "\n"));
                        assert!(text.contains(&old), "{path} lacks {old:?}");
                        *text = text.replacen(&old, &new, 1);
                    }
                }
                _ => drop(files.remove(path)),
            }
        }
    }
}

fn check(table: &str) {
    let mut parts = table.split("\n== ");
    let mut common = Files::new();
    apply(parts.next().unwrap(), &mut Files::new(), &mut common);
    let mut wrong = Vec::new();
    for case in parts {
        let (title, script) = case.split_once('\n').unwrap();
        let (mut base, mut head) = (common.clone(), common.clone());
        apply(script, &mut base, &mut head);
        let [base, head] = [base, head].map(|files| {
            files
                .iter()
                .map(|(path, text)| file(path, text))
                .collect::<Vec<_>>()
        });
        let policy = Policy {
            tests_count_as_use: title.contains("(soft)"),
            ..Policy::default()
        };
        let report = Repo::new(&base, &head).judge_under(&policy);
        for expectation in title.split(':').next().unwrap().split(", ") {
            let (name, expected) = expectation.split_once(' ').unwrap();
            let (_, verdict, findings) = report
                .gates()
                .into_iter()
                .find(|gate| gate.0 == name)
                .unwrap();
            let is_explained = (verdict == Verdict::Pass) == findings.is_empty()
                && findings.iter().all(|finding| finding.line.is_some());
            if format!("{verdict:?}").to_lowercase() != expected || !is_explained {
                wrong.push(format!(
                    "{title}\n    {name} is {verdict:?}: {:?}",
                    findings.first().map(ToString::to_string)
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn python() {
    check(include_str!("cases/python.txt"));
}

#[test]
fn rust() {
    check(include_str!("cases/rust.txt"));
}

#[test]
fn typescript() {
    check(include_str!("cases/typescript.txt"));
}

#[test]
fn go() {
    check(include_str!("cases/go.txt"));
}
