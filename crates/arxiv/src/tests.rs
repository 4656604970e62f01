use std::time::Duration;

use jiff::civil::date;
use outrider_paper::{ArxivId, Paper};
use outrider_scripted_arxiv::{Fault, ScriptedArxiv};
use proptest::test_runner::{Config, RngSeed};

use super::*;

async fn served(papers: &[Paper]) -> (ScriptedArxiv, Client) {
    let arxiv = ScriptedArxiv::start().await.unwrap();
    papers.iter().for_each(|paper| arxiv.add(paper.clone()));
    let settings = Settings::read(|name| match name {
        "OUTRIDER_ARXIV_URL" => Some(arxiv.url()),
        "OUTRIDER_ARXIV_OAI_URL" => Some(arxiv.oai_url()),
        _ => None,
    });
    (arxiv, Client::new(&settings.unwrap()).unwrap())
}

fn paper(id: &str) -> Paper {
    Paper {
        categories: vec!["cs.CV".into(), "cs.LG".into()],
        published: Some(date(2025, 6, 9)),
        version: Some(2),
        authors: "A. Ünal, B. Two".into(),
        comments: "Code & data".into(),
        ..Paper::new(id.parse().unwrap(), "On <b> & \"c\"", "If $a < b$ & c.")
    }
}

fn listing() -> Listing {
    Listing {
        category: "cs.LG".parse().unwrap(),
        from: date(2025, 6, 1),
        until: None,
    }
}

fn page_with(id: &str, changed: &str, submitted: &str) -> String {
    format!(
        "<OAI-PMH><ListRecords><record><header status='deleted'/></record><record>\
         <header><datestamp>{changed}</datestamp></header><metadata><arXivRaw><id>{id}</id>\
         <version version='v1'><date>{submitted} 10:00:00 GMT</date></version>\
         <title> Two\n  lines</title></arXivRaw></metadata></record>\
         <resumptionToken expirationDate='x'/></ListRecords></OAI-PMH>"
    )
}

#[tokio::test]
async fn papers_are_read_as_they_were_listed() {
    let mut papers = ["2506.00001", "2506.00002", "hep-th/9901001"].map(paper);
    papers[1].withdrawn = true;
    let (arxiv, client) = served(&papers).await;
    arxiv.set_page_size(2);
    let first = client.list(&listing(), None).await.unwrap();
    let last = client
        .list(&listing(), first.token.as_deref())
        .await
        .unwrap();
    assert_eq!([first.papers, last.papers].concat(), papers);
    assert_eq!(last.token, None);
    assert!(arxiv.requests()[0].user_agent.starts_with("outrider/"));

    let ids = ["hep-th/9901001", "2506.00009"].map(|id| id.parse().unwrap());
    let found = client.look_up(&ids).await.unwrap();
    assert_eq!((&found.papers[..], found.is_whole), (&papers[2..], true));
}

#[test]
fn a_paper_that_was_held_back_is_new_but_an_edited_one_is_not() {
    for (id, published) in [("2506.00001", "2025-06-20"), ("2505.00001", "2025-05-07")] {
        let page = oai::read(&page_with(id, "2025-06-20", "Tue, 6 May 2025")).unwrap();
        assert_eq!(page.papers[0].published.unwrap().to_string(), published);
        assert_eq!(page.papers[0].title, "Two lines");
        assert_eq!((page.unreadable, page.token), (1, None));
    }
}

#[tokio::test]
async fn no_failure_reads_as_no_papers() {
    let (arxiv, client) = served(&[paper("2506.00001")]).await;
    let ids: [ArxivId; 1] = ["2506.00001".parse().unwrap()];
    for fault in [
        Fault::Status(403),
        Fault::Status(404),
        Fault::Status(429),
        Fault::Status(500),
        Fault::Status(503),
        Fault::ErrorUnder200,
        Fault::EmptyPage,
        Fault::CutShort,
        Fault::WebPage,
    ] {
        arxiv.fail_always(Some(fault));
        assert!(client.list(&listing(), None).await.is_err(), "{fault:?}");
        assert!(client.look_up(&ids).await.is_err(), "{fault:?}");
    }
    arxiv.fail_always(Some(Fault::RetryAfter(7)));
    let throttled = Failure::Throttled {
        status: 429,
        retry_after: Some(Duration::from_secs(7)),
    };
    assert_eq!(client.look_up(&ids).await, Err(throttled));

    arxiv.fail_always(None);
    let odd: ArxivId = "nosuch/0101001".parse().unwrap();
    let asked = [ids[0].clone(), odd.clone()];
    assert_eq!(client.look_up(&asked).await, Err(Failure::BadId(odd)));
}

#[test]
fn deep_nesting_is_no_page() {
    let xml = "<a>".repeat(100_000);
    assert!(oai::read(&xml).is_err() && query::read(&xml, &[]).is_err());
}

proptest::proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
    #[test]
    fn a_page_that_is_cut_anywhere_is_a_failure(share in 0.0..1.0f64) {
        let whole = page_with("2506.00001", "2025-06-20", "Tue, 6 May 2025");
        assert!(oai::read(&whole[..(whole.len() as f64 * share) as usize]).is_err());
    }
}
