use futures::future::join_all;

use super::*;

#[tokio::test]
async fn each_answer_of_the_hubs_has_its_class() {
    let fake = FakeHubs::start().await;
    fake.add_repo("a/mit", Licence::Spdx("MIT"), "");
    fake.add_repo("a/none", Licence::None, "");
    fake.add_repo(
        "a/nc",
        Licence::Text("Creative Commons Attribution-NonCommercial 4.0"),
        "",
    );
    fake.add_repo("a/own", Licence::Text("Ask us first."), "");
    fake.add_model("a/list", json!(["mit", "cc-by-nc-4.0"]), "");
    fake.add_model("a/other", json!("other"), "");
    fake.add_model("a/odd", json!("mit](x) @everyone"), "");
    fake.add_model("a/none", json!(null), "");
    fake.add_dataset("a/set", json!("cc-by-sa-4.0"), "");
    let scanner = scanner(&fake);
    for (text, class, spdx) in [
        ("no link", Class::NoCodeLink, None),
        ("github.com/a/mit", Class::Permissive, Some("MIT")),
        ("github.com/a/none", Class::Missing, None),
        ("github.com/a/nc", Class::Nc, Some("CC-BY-NC-4.0")),
        ("github.com/a/own", Class::Unknown, None),
        ("hf.co/a/odd", Class::Unknown, None),
        ("hf.co/a/gone", Class::Missing, None),
        (
            "hf.co/datasets/a/set",
            Class::Copyleft,
            Some("CC-BY-SA-4.0"),
        ),
        (
            "github.com/a/mit hf.co/a/list",
            Class::Nc,
            Some("cc-by-nc-4.0"),
        ),
        (
            "github.com/a/mit hf.co/a/other",
            Class::Unknown,
            Some("other"),
        ),
        (
            "github.com/a/mit hf.co/a/none",
            Class::Permissive,
            Some("MIT"),
        ),
    ] {
        let scan = sendable(scanner.scan(&paper(text), &[])).await;
        assert_eq!(
            (scan.verdict.class, scan.verdict.spdx.as_deref()),
            (class, spdx),
            "{text}"
        );
        let stored = serde_json::to_string(&scan).unwrap();
        assert_eq!(serde_json::from_str::<Scan>(&stored).unwrap(), scan);
    }
}

#[tokio::test]
async fn the_index_gives_code_and_its_checkpoints_decide_nothing() {
    let fake = FakeHubs::start().await;
    fake.add_repo("a/gpl", Licence::Spdx("GPL-3.0"), "");
    fake.add_model("fan/copy", json!("mit"), "");
    let linked = json!([{ "id": "fan/copy" }, null]);
    fake.add_paper(
        ID,
        json!({ "githubRepo": "https://github.com/a/gpl", "linkedModels": linked }),
    );
    let hubs = hubs(&fake).with_github_token("token".into());
    let scanner = Scanner::new(Fetcher::new(vec![]), hubs, Class::Copyleft);
    let scan = scanner.scan(&paper(""), &[]).await;
    assert_eq!(
        (scan.verdict.class, scan.verdict.compatibility),
        (Class::Copyleft, 0.7)
    );
    assert_eq!(scan.checkpoints, links_in("hf.co/fan/copy"));
    let signed: Vec<_> = fake
        .requests()
        .into_iter()
        .map(|request| request.authorization)
        .collect();
    assert_eq!(signed, [None, Some("Bearer token".into())]);

    let known = scanner
        .scan(&paper("github.com/a/b"), &links_in("github.com/a/known"))
        .await;
    assert_eq!(slugs(&known), ["a/known"]);
}

#[tokio::test]
async fn a_failed_lookup_is_neither_a_missing_licence_nor_missing_code() {
    let fake = FakeHubs::start().await;
    for fault in [
        Fault::Status(500),
        Fault::Status(403),
        Fault::Garbage,
        Fault::RetryAfter(9),
    ] {
        fake.clear_faults();
        fake.fail("/", fault.clone(), usize::MAX);
        for text in ["", "github.com/a/b", "hf.co/a/b"] {
            let verdict = scanner(&fake).scan(&paper(text), &[]).await.verdict;
            assert_eq!(verdict.class, Class::LookupFailed, "{fault:?} {text}");
        }
    }
}

#[tokio::test]
async fn a_pool_shares_its_lookups() {
    let fake = FakeHubs::start().await;
    fake.add_repo("a/b", Licence::Spdx("MIT"), "");
    let scanner = scanner(&fake);
    let papers = [
        paper("github.com/a/b"),
        paper("github.com/A/B"),
        paper("github.com/a/b.git"),
    ];
    let scans = join_all(papers.iter().map(|paper| scanner.scan(paper, &[]))).await;
    assert!(
        scans
            .iter()
            .all(|scan| scan.verdict.class == Class::Permissive)
    );
    assert_eq!(asked(&fake, GITHUB), 1);
}

#[tokio::test]
async fn lookups_stop_at_a_rate_limit_or_an_outage_of_that_hub() {
    for fault in [Fault::RateLimit, Fault::SecondaryLimit, Fault::Status(502)] {
        let fake = FakeHubs::start().await;
        fake.fail(GITHUB, fault, usize::MAX);
        let scanner = scanner(&fake);
        let papers: Vec<_> = (0..25)
            .map(|n| paper(&format!("github.com/a/{n}")))
            .collect();
        let scans = join_all(papers.iter().map(|paper| scanner.scan(paper, &[]))).await;
        assert!(
            scans
                .iter()
                .all(|scan| scan.verdict.advice.contains("GitHub: the server"))
        );
        assert!(asked(&fake, GITHUB) <= 8);
        assert_eq!(asked(&fake, "/api/papers"), 25);
    }
}

#[tokio::test]
async fn a_brief_has_its_first_five_links_scanned_without_the_target() {
    let fake = FakeHubs::start().await;
    fake.add_model("us/app", json!("mit"), "");
    let brief = "github.com/Us/App/issues/1 hf.co/us/app github.com/a/1 github.com/A/1 \
        hf.co/datasets/a/2 github.com/a/3 github.com/a/4 github.com/a/5";
    let findings = sendable(scanner(&fake).scan_brief(brief, "us/app")).await;
    let slugs: Vec<_> = findings.iter().map(|finding| finding.link.slug()).collect();
    assert_eq!(slugs, ["us/app", "a/1", "a/2", "a/3", "a/4"]);
    assert_eq!(findings[0].verdict.source, Some(Source::HuggingFace));
}
