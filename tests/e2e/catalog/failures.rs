use outrider_scripted_arxiv::Fault;

use super::*;
use crate::assert_has;
use crate::rig::Cluster;

#[tokio::test]
async fn a_passing_fault_is_ridden_out_and_a_lasting_one_is_named() {
    let mut rig = rig().await;
    rig.set("OUTRIDER_ARXIV_INTERVAL_MS", 1);
    rig.arxiv.add(paper(1, 0));
    let _cluster = Cluster::start(&mut rig).await;
    for (fault, said, tries) in [
        (Fault::Status(429), "HTTP 429", 3),
        (Fault::Status(503), "HTTP 503", 3),
        (Fault::Status(500), "HTTP 500", 3),
        (Fault::Status(404), "HTTP 404", 1),
        (Fault::ErrorUnder200, "badArgument", 1),
        (Fault::EmptyPage, "no readable record", 3),
        (Fault::CutShort, "no usable answer", 3),
        (Fault::WebPage, "not an OAI-PMH list", 3),
    ] {
        let before = rig.arxiv.requests().len();
        rig.arxiv.fail_always(Some(fault));
        let failed = typed(&rig, "papers refresh -w").await;
        assert_has!(failed.stdout, "failed", "cs.LG", said);
        assert_eq!(
            (failed.code, rig.arxiv.requests().len() - before),
            (1, tries),
            "{fault:?}"
        );
    }
    assert_eq!(typed(&rig, "papers refresh-status").await.code, 1);

    rig.arxiv.fail_always(None);
    rig.arxiv.fail_next([Fault::CutShort, Fault::RetryAfter(1)]);
    json(&rig, "papers refresh -w").await;
    assert_eq!(stored(&rig).await, [1]);
    let requests = rig.arxiv.requests();
    let [.., throttled, last] = &requests[..] else {
        panic!("{requests:?}")
    };
    assert!(last.began >= throttled.ended.unwrap() + Duration::from_secs(1));
}

#[tokio::test]
async fn after_a_403_the_store_is_stale_and_arxiv_is_left_alone() {
    let mut rig = rig().await;
    rig.arxiv.add(paper(1, 0));
    rig.arxiv.fail_next([Fault::Status(403)]);
    let cluster = Cluster::start(&mut rig).await;
    let store = cluster.store().await;
    let Coverage::Stale {
        reason,
        retry_after,
    } = covered(&store, 7).await
    else {
        panic!("the store is empty");
    };
    assert_has!(reason, "behind arXiv", "denied");
    assert!(retry_after > Duration::from_hours(23));
    assert!(store.catalog.resolve(&[id(1)]).await.is_err());
    assert_eq!(typed(&rig, "papers refresh -w").await.code, 1);
    assert_has!(
        typed(&rig, "doctor").await.stdout,
        "warn  papers",
        "none is sent until"
    );
    assert_eq!(rig.arxiv.requests().len(), 1);

    json(&rig, "papers refresh -w --lift-pause").await;
    assert_has!(
        typed(&rig, "doctor").await.stdout,
        "ok    papers",
        "1 stored",
        "current"
    );
}

#[tokio::test]
async fn a_listing_goes_on_after_a_failure_and_starts_again_when_its_token_expires() {
    let mut rig = rig().await;
    (1..=3).for_each(|number| rig.arxiv.add(paper(number, 0)));
    rig.arxiv.set_page_size(1);
    let _cluster = Cluster::start(&mut rig).await;
    let broken = Some(Fault::Status(500));
    rig.arxiv.fail_next([None, broken, broken, broken]);
    assert_eq!(typed(&rig, "papers refresh -w").await.code, 1);
    assert_eq!(stored(&rig).await, [1]);

    rig.arxiv.expire_tokens();
    json(&rig, "papers refresh -w").await;
    let tokens = asked(&rig, "resumptionToken");
    assert_eq!((&tokens[4], &tokens[5][..]), (&tokens[1], ""));
    assert_eq!(stored(&rig).await, [1, 2, 3]);
}

#[tokio::test]
async fn with_harvesting_off_an_old_import_is_stale() {
    let mut rig = rig().await;
    rig.set("OUTRIDER_ARXIV_CATEGORIES", "none");
    let cluster = Cluster::start(&mut rig).await;
    let store = cluster.store().await;
    import(&rig, &[paper(1, 30)]).await;
    assert_has!(
        format!("{:?}", covered(&store, 7).await),
        "Stale",
        "papers import"
    );
    let newest = paper(2, 2);
    import(&rig, std::slice::from_ref(&newest)).await;
    let Coverage::Ready(window) = covered(&store, 1).await else {
        panic!("a recent import")
    };
    assert_eq!([Some(window.from), Some(window.to)], [newest.published; 2]);

    let refused = typed(&rig, "papers refresh").await;
    assert_has!(refused.stderr, "Harvesting is off");
    json(&rig, "interests create -n graphs -c graphs -w").await;
    assert_eq!((refused.code, rig.arxiv.requests().len()), (1, 0));

    rig.set("OUTRIDER_ARXIV_CATEGORIES", "ml");
    let refused = typed(&rig, "scheduler --listen 127.0.0.1:0 --nats unused").await;
    assert_has!(refused.stderr, "OUTRIDER_ARXIV_CATEGORIES", "`ml`");
    assert_eq!(refused.code, 2);
}
