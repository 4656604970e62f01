use super::*;

async fn scan_twice(fake: &FakeHubs, r#abstract: &str, text: Option<&str>) -> Scan {
    let (scanner, paper, arxiv) = (scanner(fake), paper(r#abstract), fake.url());
    let earlier = scanner.scan(&paper, &[]).await;
    let text = text.map(|text| (text, &[][..]));
    sendable(scanner.scan_deeply(&paper, earlier, text, &arxiv)).await
}

#[tokio::test]
async fn a_failed_lookup_is_retried_and_a_known_licence_costs_no_arxiv_request() {
    let fake = FakeHubs::start().await;
    fake.add_repo("a/b", Licence::Spdx("MIT"), "");
    fake.fail(GITHUB, Fault::Status(500), 1);
    let scan = scan_twice(&fake, "github.com/a/b", None).await;
    assert_eq!(scan.verdict.class, Class::Permissive);
    assert_eq!((asked(&fake, GITHUB), asked(&fake, "/abs")), (2, 0));
}

#[tokio::test]
async fn the_abstract_page_is_believed_up_to_its_labs() {
    let fake = FakeHubs::start().await;
    fake.add_repo("a/b", Licence::Spdx("MIT"), "");
    let page = r#"<a href="https://github.com/a/b">this URL</a><div id="labstabs"> hf.co/a/ad"#;
    fake.add_page(&format!("abs/{ID}"), page);
    assert_eq!(slugs(&scan_twice(&fake, "", None).await), ["a/b"]);
}

#[tokio::test]
async fn a_link_in_the_text_counts_only_if_its_readme_speaks_of_the_paper() {
    let fake = FakeHubs::start().await;
    fake.add_repo(
        "big/tools",
        Licence::Spdx("MIT"),
        "Sparse tools for large language models",
    );
    fake.add_repo("a/words", Licence::Spdx("ISC"), "Sparse routing");
    fake.add_repo(
        "a/cites",
        Licence::Spdx("GPL-3.0"),
        &format!("See arXiv:{ID}v2"),
    );
    fake.add_model("big/base", json!("llama3"), "A model with sparse routing");
    for (text, found) in [
        ("github.com/big/tools github.com/a/gone", &[][..]),
        ("github.com/big/tools github.com/a/words", &["a/words"]),
        (
            "hf.co/big/base github.com/a/words github.com/a/cites",
            &["a/cites"],
        ),
    ] {
        let scan = scan_twice(&fake, "", Some(text)).await;
        assert_eq!(slugs(&scan), found);
        assert_eq!(scan.verdict.class == Class::NoCodeLink, found.is_empty());
    }
}

#[tokio::test]
async fn a_long_list_of_links_costs_few_requests_and_the_likeliest_goes_first() {
    let fake = FakeHubs::start().await;
    fake.add_repo("a/QuillNet-v2", Licence::Spdx("MIT"), ID);
    let others: String = (0..1000).map(|n| format!("github.com/a/{n} ")).collect();
    let text = others + "github.com/a/QuillNet-v2";
    let scan = scan_twice(&fake, "github.com/a/unlicensed", Some(&text)).await;
    assert_eq!(slugs(&scan), ["a/unlicensed", "a/QuillNet-v2"]);
    assert_eq!(
        (scan.verdict.class, asked(&fake, GITHUB)),
        (Class::Permissive, 7)
    );
}

#[tokio::test]
async fn three_project_pages_that_share_a_title_word_are_read() {
    let fake = FakeHubs::start().await;
    fake.add_repo("a/b", Licence::Spdx("MIT"), ID);
    let page = |name: &str, body: &str| fake.add_page(&format!("pages/{name}"), body).to_string();
    let unrelated = page("models", "github.com/a/b");
    let empty: Vec<_> = (0..3).map(|n| page(&format!("routing-{n}"), "")).collect();
    let project = page("quillnet", r#"<a href="https://github.com/a/b">Code</a>"#);

    let text = format!("{unrelated} {} {project}", empty.join(" "));
    assert_eq!(
        scan_twice(&fake, "", Some(&text)).await.verdict.class,
        Class::NoCodeLink
    );
    assert_eq!(asked(&fake, "/pages"), 3);
    assert_eq!(
        slugs(&scan_twice(&fake, &format!("See {project}."), Some("")).await),
        ["a/b"]
    );
    fake.add_paper(ID, json!({ "projectPage": unrelated }));
    assert_eq!(slugs(&scan_twice(&fake, "", Some("")).await), ["a/b"]);
}

#[tokio::test]
async fn a_project_page_on_a_private_address_is_not_fetched() {
    let (fake, private) = (
        FakeHubs::start().await,
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    private.set_nonblocking(true).unwrap();
    let port = private.local_addr().unwrap().port();
    let text = format!("http://127.0.0.1:{port}/quillnet https://localhost:{port}/quillnet");
    assert_eq!(
        scan_twice(&fake, "", Some(&text)).await.verdict.class,
        Class::NoCodeLink
    );
    assert!(private.accept().is_err());
}

#[tokio::test]
async fn a_place_that_could_not_be_read_rules_out_no_code() {
    let fake = FakeHubs::start().await;
    assert_eq!(
        scan_twice(&fake, "", None).await.verdict.class,
        Class::LookupFailed
    );
    let text = format!("github.com/a/b {}", fake.add_page("quillnet", ""));
    for place in ["/api/papers", "/abs", GITHUB, "/quillnet"] {
        fake.clear_faults();
        fake.fail(place, Fault::Status(500), usize::MAX);
        let scan = scan_twice(&fake, "", Some(&text)).await;
        assert_eq!(
            (scan.verdict.class, scan.failures.len()),
            (Class::LookupFailed, 1),
            "{place}"
        );
    }
}
