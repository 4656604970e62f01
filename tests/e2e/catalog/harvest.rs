use std::time::Instant;

use outrider_paper::Window;
use outrider_scripted_arxiv::Fault;

use super::*;
use crate::assert_has;
use crate::rig::{Cluster, until};

fn days_ago(days: u32) -> jiff::civil::Date {
    days_before(ScriptedArxiv::today(), days)
}

fn in_categories(number: u32, categories: &[&str]) -> Paper {
    Paper {
        categories: categories.iter().map(|name| name.to_string()).collect(),
        ..paper(number, 0)
    }
}

#[tokio::test]
async fn a_harvest_fetches_its_window_and_then_only_what_is_missing() {
    let mut rig = rig().await;
    rig.arxiv.add(paper(1, 0));
    rig.arxiv.add(paper(2, 6));
    rig.arxiv.add(paper(3, 20));
    rig.arxiv.add(in_categories(4, &["math.OC", "cs.LG"]));
    rig.arxiv.add(in_categories(5, &["cs.RO"]));
    let mut cluster = Cluster::start(&mut rig).await;
    let store = cluster.store().await;
    assert!(stored(&rig).await.is_empty() && rig.arxiv.requests().is_empty());

    let first = store.catalog.cover(7).await.unwrap();
    assert!(matches!(first, Coverage::Harvesting { .. }), "{first:?}");
    let week = Window {
        from: days_ago(6),
        to: days_ago(0),
    };
    assert_eq!(covered(&store, 7).await, Coverage::Ready(week));
    assert_eq!(stored(&rig).await, [1, 2, 4]);
    assert_eq!(store.catalog.cover(7).await.unwrap(), Coverage::Ready(week));
    assert_eq!(asked(&rig, "set"), ["cs:cs:LG"]);

    covered(&store, 30).await;
    assert_eq!(stored(&rig).await, [1, 2, 3, 4]);
    assert_eq!(asked(&rig, "from")[1], days_ago(29).to_string());
    assert!(asked(&rig, "until")[1] < asked(&rig, "from")[0]);

    cluster.scheduler.kill().await.unwrap();
    assert_has!(
        format!("{:#}", store.catalog.cover(7).await.unwrap_err()),
        "unreachable",
        "no scheduler"
    );
    rig.set("OUTRIDER_ARXIV_CATEGORIES", "cs.LG, cs.RO");
    let _wider = cluster.another_scheduler(&rig).await;
    covered(&store, 7).await;
    assert_eq!(asked(&rig, "set")[2..], ["cs:cs:RO"]);
    assert_eq!(store.catalog.get(&[id(5), id(9)]).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_refresh_brings_versions_and_withdrawals_and_stores_nothing_twice() {
    let mut rig = rig().await;
    let full = Paper {
        authors: "A. Author".into(),
        ..paper(1, 3)
    };
    for paper in [full.clone(), paper(2, 3), paper(3, 0)] {
        rig.arxiv.add(paper);
    }
    let cluster = Cluster::start(&mut rig).await;
    let log = cluster.store().await.papers;
    let refreshed = typed(&rig, "papers refresh -w").await;
    assert_has!(refreshed.stderr, "Harvesting");
    assert_has!(refreshed.stdout, "completed", "Records read: 3");
    let size = log.end().await.unwrap().position;

    json(&rig, "papers refresh -w").await;
    assert!(asked(&rig, "from")[1] >= days_ago(2).to_string());
    let barer = Paper::new(id(1), "An older title", "Text.");
    assert_eq!(import(&rig, &[barer]).await["unchanged"], 1);
    assert_eq!(log.end().await.unwrap().position, size);

    rig.arxiv.add(Paper {
        version: Some(2),
        title: "Revised study".into(),
        ..full
    });
    rig.arxiv.add(Paper {
        withdrawn: true,
        ..paper(2, 3)
    });
    let task = json(&rig, "papers refresh -w").await;
    let revised = json(&rig, "search info arXiv:2401.00001v1").await;
    assert_has!(revised, r#""version":2"#, "Revised study", "A. Author");
    assert_eq!(revised["published"], days_ago(3).to_string());
    assert_has!(
        typed(&rig, "search info 2401.00002").await.stdout,
        "v2 (withdrawn)"
    );
    assert!(!numbers(&json(&rig, "rank -c graphs").await).contains(&2));
    assert_eq!(numbers(&json(&rig, "search query graphs").await).len(), 2);
    let status = format!("papers refresh-status {}", text(&task["task_id"]));
    assert_eq!(json(&rig, &status).await, task);
}

#[tokio::test]
async fn another_scheduler_resumes_a_harvest_after_a_kill() {
    let mut rig = rig().await;
    (1..=3).for_each(|number| rig.arxiv.add(paper(number, 0)));
    rig.arxiv.set_page_size(1);
    rig.arxiv
        .fail_next([None, Some(Fault::Stall(Duration::from_mins(5)))]);
    let mut cluster = Cluster::start(&mut rig).await;
    json(&rig, "papers refresh").await;
    until(|| rig.arxiv.requests().len() == 2).await;
    let (_other, address) = cluster.another_scheduler(&rig).await;
    rig.set("OUTRIDER_SERVER", address);
    assert_has!(
        json(&rig, "papers refresh-status").await,
        "running",
        "page 2"
    );
    assert_eq!(rig.arxiv.requests().len(), 2);

    cluster.scheduler.kill().await.unwrap();
    until(|| rig.arxiv.requests().len() == 4).await;
    covered(&cluster.store().await, 7).await;
    assert_eq!(stored(&rig).await, [1, 2, 3]);
    let tokens = asked(&rig, "resumptionToken");
    assert!(
        tokens.len() == 4 && !tokens[1].is_empty() && tokens[1] == tokens[2],
        "{tokens:?}"
    );
}

#[tokio::test]
async fn two_schedulers_share_one_pace_and_a_harvest_starves_no_look_up() {
    const INTERVAL: Duration = Duration::from_millis(100);
    let mut rig = rig().await;
    rig.set("OUTRIDER_ARXIV_INTERVAL_MS", INTERVAL.as_millis());
    (1..=12).for_each(|number| rig.arxiv.add(paper(number, 0)));
    (21..=24).for_each(|number| rig.arxiv.add(paper(number, 400)));
    rig.arxiv.set_page_size(1);
    rig.arxiv
        .fail_always(Some(Fault::Stall(Duration::from_millis(20))));
    let cluster = Cluster::start(&mut rig).await;
    let _other = cluster.another_scheduler(&rig).await;
    let store = cluster.store().await;
    let look_up = async |number| store.catalog.resolve(&[id(number)]).await.unwrap().len();
    let look_ups = async {
        until(|| !rig.arxiv.requests().is_empty()).await;
        futures::future::join_all((21..=24).map(look_up)).await
    };
    assert_eq!(tokio::join!(covered(&store, 7), look_ups).1, [1; 4]);

    let requests = rig.arxiv.requests();
    assert_eq!((requests.len(), &requests[15].path[..]), (16, "/oai"));
    for pair in requests.windows(2) {
        assert!(
            pair[1].began >= pair[0].ended.unwrap() + INTERVAL,
            "{pair:#?}"
        );
    }
    assert_eq!(stored(&rig).await.len(), 16);
}

#[tokio::test]
async fn a_turn_outlasts_its_lease_and_a_waiter_who_leaves_holds_nobody_up() {
    let mut rig = rig().await;
    let cluster = Cluster::start(&mut rig).await;
    let store = cluster.store().await;
    let held = store.harvests.lead().await.unwrap();
    let past_the_lease = store.queue.lease() + Duration::from_millis(500);
    assert!(
        tokio::time::timeout(past_the_lease, store.harvests.lead())
            .await
            .is_err()
    );
    let released = Instant::now();
    drop(held);
    soon(store.harvests.lead()).await.unwrap();
    assert!(released.elapsed() < store.queue.lease() / 2);

    let turn = store.arxiv_turns.take().await.unwrap();
    turn.finish(Some(Duration::from_mins(10))).await;
    assert_has!(
        store.arxiv_turns.take().await.err().unwrap(),
        "none is sent until"
    );
}

#[tokio::test]
async fn ids_are_resolved_in_one_request_and_only_once() {
    let mut rig = rig().await;
    let long = |number| Paper {
        r#abstract: "graph ".repeat(1_500),
        ..paper(number, 400)
    };
    (1..=199).for_each(|number| rig.arxiv.add(long(number)));
    let cluster = Cluster::start(&mut rig).await;
    let catalog = cluster.store().await.catalog;
    let ids: Vec<_> = (1..=200).map(id).collect();
    // Together they are more than one NATS message holds.
    let found = catalog.resolve(&ids).await.unwrap();
    assert!(found.iter().map(|paper| &paper.id).eq(&ids[..199]));
    assert_eq!(catalog.resolve(&ids[..199]).await.unwrap(), found);
    assert_eq!(rig.arxiv.requests().len(), 1);
    assert_eq!(catalog.search("graph", 3).await.unwrap().len(), 3);

    (201..=202).for_each(|number| rig.arxiv.add(paper(number, 400)));
    rig.arxiv
        .fail_next([None, Some(Fault::EmptyPage), Some(Fault::ShortPage)]);
    let awkward = [id(201), "nosuch/0101001".parse().unwrap(), id(202)];
    assert_eq!(catalog.resolve(&awkward).await.unwrap().len(), 2);

    rig.arxiv.fail_always(Some(Fault::Status(429)));
    assert_has!(
        catalog.resolve(&[id(203)]).await.unwrap_err(),
        "unavailable",
        "HTTP 429"
    );
}
