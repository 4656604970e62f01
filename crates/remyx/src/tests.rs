use outrider_fake_hubs::{FakeHubs, Fault, REMYX, REMYX_KEY, envelope};
use outrider_paper::Ranked;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const ID: &str = "6f1c2a90-0000-4000-8000-000000000001";

async fn engine() -> (FakeHubs, Engine) {
    let fake = FakeHubs::start().await;
    fake.add_interest(ID, "Retrieval", "Dense retrieval");
    let engine = Engine::new(Some(&fake.remyx_url()), REMYX_KEY.into());
    (
        fake,
        engine.with_polling(Duration::from_millis(5), Duration::from_millis(40)),
    )
}

fn ids(papers: &[Candidate]) -> Vec<&str> {
    papers
        .iter()
        .map(|paper| paper.ranked.paper.id.as_str())
        .collect()
}

#[tokio::test]
async fn a_pool_is_read_whole_and_a_bad_record_loses_nothing_else() {
    let (fake, engine) = engine().await;
    let mut full = envelope("2401.00001v2", "Late\n Pooling", "We pool.", 0.9);
    full["reasoning"] = "Fits\u{1b} well".into();
    full["suggested_experiment"] = "Swap the pooler".into();
    full["resource"] = json!({
        "summary": "We pool.", "authors": ["A", { "name": "B" }], "categories": "cs.IR cs.LG",
        "published_at": "2024-01-02T10:00:00Z", "github_url": null, "code_url": "n/a yet",
        "repo_url": "https://github.com/a/b", "model_card_url": "https://hf.co/a/c",
    });
    let bare = json!({ "url": "https://arxiv.org/abs/2401.00002", "resource": 7, "title": [] });
    let again = envelope("2401.00001", "Again", "", 0.1);
    for record in [
        json!(null),
        full,
        json!({ "resource_id": "a/b" }),
        bare,
        again,
    ] {
        fake.recommend(ID, record);
    }
    let pool = engine.recommended(ID, "week", 500).await.unwrap();
    assert_eq!(ids(&pool), ["2401.00001", "2401.00002"]);
    let expected = json!({
        "ranked": {
            "paper": {
                "id": "2401.00001", "title": "Late Pooling", "abstract": "We pool.", "version": 2,
                "categories": ["cs.IR", "cs.LG"], "published": "2024-01-02", "authors": "A, B",
            },
            "relevance": 0.9, "reason": "Fits well",
        },
        "code_url": "https://github.com/a/b", "model_url": "https://hf.co/a/c",
        "suggested_experiment": "Swap the pooler",
    });
    assert_eq!(pool[0], serde_json::from_value(expected).unwrap());
    assert_eq!(pool[1].ranked.relevance, Ranked::NOMINAL);

    let [request] = &fake.requests()[..] else {
        panic!("a full pool needs no refresh")
    };
    assert_eq!(
        (&*request.query["period"], &*request.query["limit"]),
        ("week", "50")
    );
}

#[tokio::test]
async fn an_empty_pool_is_refreshed_once_and_polled_through_an_outage() {
    let (fake, engine) = engine().await;
    let engine = engine.with_polling(Duration::from_millis(5), Duration::from_secs(60));
    let outage_then_paper = async {
        while fake.paths().len() < 3 {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        fake.fail(REMYX, Fault::Status(502), 2);
        fake.recommend(ID, envelope("2401.00001", "A", "", 0.8));
    };
    let (pool, ()) = tokio::join!(engine.recommended(ID, "week", 5), outage_then_paper);
    assert_eq!(ids(&pool.unwrap()), ["2401.00001"]);
    assert_eq!(
        fake.paths()
            .iter()
            .filter(|path| path.ends_with("/refresh"))
            .count(),
        1
    );
}

#[tokio::test]
async fn a_pool_is_empty_only_after_a_refresh_that_was_taken() {
    let (fake, engine) = engine().await;
    assert_eq!(engine.recommended(ID, "week", 5).await, Ok(vec![]));
    fake.recommend_after_refresh(ID, envelope("2401.00001", "A", "", 0.8));
    fake.fail(
        &format!("{REMYX}/papers/recommended/refresh"),
        Fault::Status(500),
        1,
    );
    assert!(matches!(
        engine.recommended(ID, "week", 5).await,
        Err(Error::Outage(_))
    ));
    assert_eq!(engine.recommended(ID, "week", 5).await.unwrap().len(), 1);
}

#[tokio::test]
async fn failures_are_told_apart() {
    let (fake, engine) = engine().await;
    for key in ["wrong", "", "two\nlines"] {
        let engine = Engine::new(Some(&fake.remyx_url()), key.into());
        assert_eq!(engine.recommended(ID, "week", 5).await, Err(Error::BadKey));
    }
    assert_eq!(
        engine.recommended("x&y", "week", 5).await,
        Err(unknown("x&y"))
    );
    for id in ["other", &format!("../{ID}")] {
        assert_eq!(engine.interest(id).await, Err(unknown(id)));
    }
    for fault in [Fault::Status(500), Fault::RetryAfter(1), Fault::Garbage] {
        fake.fail(REMYX, fault, 1);
        assert!(matches!(
            engine.recommended(ID, "week", 5).await,
            Err(Error::Outage(_))
        ));
    }
    fake.fail(REMYX, Fault::Status(400), 1);
    fake.recommend(ID, json!({ "title": "No id" }));
    for _ in 0..2 {
        assert!(matches!(
            engine.recommended(ID, "month", 5).await,
            Err(Error::Unexpected(_))
        ));
    }
}

#[tokio::test]
async fn interests_and_the_catalog_are_read_from_either_form_of_base() {
    let (fake, _) = engine().await;
    let base = fake.url().join(&format!("{REMYX}/")).unwrap();
    let engine = Engine::new(Some(&base), format!("{REMYX_KEY}\r\n").into());
    assert_eq!(
        engine.interest(ID).await.unwrap().context,
        "Dense retrieval"
    );

    fake.add_asset(
        json!({ "arxiv_id": "cs/0112017", "title": "Pooling", "github_url": "github.com/a/b" }),
    );
    fake.add_asset(json!({ "arxiv_id": "2401.00002", "title": "Other" }));
    let hits = engine.search("\"late\" pooling", 5).await.unwrap();
    assert_eq!(ids(&hits), ["cs/0112017"]);
    assert_eq!(hits[0].code_url.as_deref(), Some("github.com/a/b"));
    assert_eq!(
        engine.asset(&hits[0].ranked.paper.id).await,
        Ok(Some(hits[0].clone()))
    );
    assert_eq!(engine.asset(&"2401.00003".parse().unwrap()).await, Ok(None));
}

proptest::proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
    #[test]
    fn no_field_can_lose_a_paper_that_has_an_id(
        key in "title|relevance_score|resource|authors|categories|published_at|code|url",
        value in r#"null|true|-?[1-9][0-9]{0,20}|"(NaN|inf|[a-zé0-9 -]{0,12})"|\[\[\],1,"a"\]|\{"name":1\}"#,
    ) {
        let mut record = envelope("2401.00001", "A", "B", 0.5);
        record[key] = serde_json::from_str(&value).unwrap();
        let ranked = records::candidate(&record).unwrap().ranked;
        assert!((0.0..=1.0).contains(&ranked.relevance) && !ranked.paper.title.is_empty());
    }
}
