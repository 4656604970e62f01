use outrider_fake_hubs::{FakeHubs, Fault};

use super::*;
use crate::latex::tests::{gzip, paper};

const ID: &str = "cs/0112017v2";

/// Takes a PDF's bytes for its text.
struct Reader {
    works: bool,
}

impl PdfReader for Reader {
    async fn read(&self, pdf: Vec<u8>) -> anyhow::Result<String> {
        anyhow::ensure!(self.works, "no container");
        Ok(String::from_utf8(pdf)?)
    }
}

fn prose(words: usize) -> String {
    format!("{}https://a.test/code.", "word ".repeat(words))
}

fn page(words: usize) -> String {
    format!(
        r#"<article class="ltx_document">{}</article>"#,
        prose(words)
    )
}

async fn arxiv(routes: &[(&str, Vec<u8>)]) -> FakeHubs {
    let arxiv = FakeHubs::start().await;
    for (route, body) in routes {
        arxiv.add_page(&format!("{route}/{ID}"), body.clone());
    }
    arxiv
}

async fn fetch(arxiv: &FakeHubs, works: bool) -> Result<FullText, Missing> {
    fn sendable<T: Send>(future: T) -> T {
        future
    }
    let (base, (id, version)) = (arxiv.url(), ArxivId::with_version(ID).unwrap());
    let fetcher = Fetcher::new(vec![base.clone()]);
    sendable(full_text(&fetcher, &base, &id, version, &Reader { works })).await
}

#[tokio::test]
async fn the_first_source_with_a_solid_text_wins() {
    let html = |words| ("html", page(words).into_bytes());
    let latex = ("src", gzip(paper("", &prose(700)).as_bytes()));
    let pdf = |route| {
        (
            route,
            format!("%PDF-1.5\u{1b}\n{}", prose(700)).into_bytes(),
        )
    };
    for (routes, source, requests) in [
        (vec![html(700), latex.clone(), pdf("pdf")], Source::Html, 1),
        (vec![html(100), latex.clone(), pdf("pdf")], Source::Latex, 2),
        (vec![pdf("src")], Source::Pdf, 2),
        (
            vec![html(1), ("src", gzip(b"nothing")), pdf("pdf")],
            Source::Pdf,
            3,
        ),
        (vec![html(100)], Source::Html, 3),
    ] {
        let arxiv = arxiv(&routes).await;
        let found = fetch(&arxiv, true).await.unwrap();
        assert_eq!((found.source, arxiv.paths().len()), (source, requests));
        assert_eq!(found.links, ["https://a.test/code"]);
        assert!(!found.text.contains('\u{1b}'));
    }
}

#[tokio::test]
async fn no_text_is_told_from_no_text_now() {
    let empty = arxiv(&[("pdf", b"%PDF-1.5".into())]).await;
    empty.fail("/src", Fault::Status(403), 1);
    let Err(Missing::None(causes)) = fetch(&empty, true).await else {
        panic!("a lasting failure")
    };
    assert!(causes.contains("LaTeX source: it is not public; PDF: it holds almost no text"));
    assert!(matches!(
        fetch(&empty, false).await,
        Err(Missing::Unavailable(_))
    ));

    // A thin text must not be kept for good while a better one may exist.
    let thin = arxiv(&[("html", page(100).into())]).await;
    for (route, fault) in [("/src", Fault::Status(500)), ("/pdf", Fault::Garbage)] {
        thin.fail(route, fault, 1);
        assert!(matches!(
            fetch(&thin, true).await,
            Err(Missing::Unavailable(_))
        ));
    }
}

#[tokio::test]
async fn a_throttled_arxiv_is_left_alone_and_a_broken_route_is_not_the_end() {
    let arxiv = arxiv(&[("src", paper("", &prose(700)).into())]).await;
    for fault in [Fault::RetryAfter(5), Fault::Status(503), Fault::Status(403)] {
        arxiv.fail("/html", fault, 1);
        assert!(matches!(
            fetch(&arxiv, true).await,
            Err(Missing::Unavailable(_))
        ));
    }
    assert_eq!(arxiv.paths().len(), 3);
    arxiv.fail("/html", Fault::Status(500), 1);
    assert_eq!(fetch(&arxiv, true).await.unwrap().source, Source::Latex);
}
