mod deep;
mod quick;

use outrider_fake_hubs::{FakeHubs, Fault, GITHUB, Licence};
use outrider_fetch::Fetcher;
use outrider_paper::Paper;
use serde_json::json;

use crate::*;

const ID: &str = "2401.00001";

fn hubs(fake: &FakeHubs) -> Hubs {
    Hubs::new(fake.github_api_url(), fake.url())
}

fn scanner(fake: &FakeHubs) -> Scanner {
    Scanner::new(
        Fetcher::new(vec![fake.url()]),
        hubs(fake),
        Class::Permissive,
    )
}

fn paper(r#abstract: &str) -> Paper {
    Paper::new(
        ID.parse().unwrap(),
        "Quillnet: Sparse Routing for Large Language Models",
        r#abstract,
    )
}

fn slugs(scan: &Scan) -> Vec<&str> {
    scan.links().map(Link::slug).collect()
}

fn asked(fake: &FakeHubs, prefix: &str) -> usize {
    fake.paths()
        .iter()
        .filter(|path| path.starts_with(prefix))
        .count()
}

fn sendable<T: Send>(future: T) -> T {
    future
}

#[tokio::test]
async fn a_link_is_described_in_prose() {
    let fake = FakeHubs::start().await;
    let readme = "---\nlicense: mit\n---\n# Quill\n[![a badge](b.svg)](c) [Docs](d)\n\n\
        Quill **routes** each token to a [few experts](e),\nusing `top_k` gates.\n\n\
        ```sh\npip install quill and then run all of its many tests\n```\n";
    fake.add_repo("lab/quill", Licence::None, readme);
    fake.describe_repo("lab/quill", Some("Sparse\u{1b} routing"), &["moe", "llm"]);
    fake.add_model(
        "lab/long",
        json!(null),
        &"Many words make a long card, as this one shows.\n\n".repeat(500),
    );
    fake.add_repo("lab/bare", Licence::None, "");
    let hubs = hubs(&fake);

    assert_eq!(
        sendable(hubs.describe("https://github.com/lab/quill/"))
            .await
            .unwrap(),
        "lab/quill: Sparse routing\n\nTopics: moe, llm.\n\n\
         Quill routes each token to a few experts, using top_k gates."
    );
    let long = hubs.describe("hf.co/lab/long").await.unwrap();
    assert!((2_900..=3_000).contains(&long.len()) && long.ends_with("shows."));

    fake.fail(&format!("{GITHUB}/repos/lab/down"), Fault::Status(500), 2);
    for (url, cause) in [
        ("github.com/lab", "is not a GitHub repository"),
        ("hf.co/lab/gone", "does not exist"),
        ("github.com/lab/bare", "has no description"),
        ("github.com/lab/down", "HTTP 500"),
    ] {
        let message = hubs.describe(url).await.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
