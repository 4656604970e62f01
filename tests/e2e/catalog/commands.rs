use outrider_paper::Taste;

use super::*;
use crate::assert_has;
use crate::rig::{Cluster, GitRepo, finish};

const README: &str =
    "# Trimmer\n\nA library for speculative decoding, in which a draft model proposes tokens.\n";

/// Papers 1 to 3 are on decoding, and 4 to 6 on proteins. The last of each is three weeks old.
async fn import_library(rig: &Rig) {
    let topics = [
        (
            "Speculative decoding",
            "cs.CL",
            "A draft model proposes tokens for speculative decoding.",
        ),
        (
            "Protein \u{1b}[31mfolding",
            "q-bio.BM",
            "We predict protein folding from amino acids.",
        ),
    ];
    let mut papers: Vec<_> = (7..40).map(|number| paper(number, number % 3)).collect();
    for (first, (title, category, text)) in [1, 4].into_iter().zip(topics) {
        papers.extend((first..).zip([0, 2, 21]).map(|(number, days_ago)| Paper {
            title: format!("{title} {number}"),
            r#abstract: text.into(),
            categories: vec![category.into()],
            ..paper(number, days_ago)
        }));
    }
    import(rig, &papers).await;
}

fn best(listed: &Value, count: usize) -> Vec<u32> {
    let mut best = numbers(listed)[..count].to_vec();
    best.sort();
    best
}

fn trimmer(rig: &Rig) -> GitRepo {
    let repo = GitRepo::empty(rig.dir.path().join("trimmer"));
    repo.commit(&[("README.md", README)]);
    repo
}

async fn refused(rig: &Rig, line: &str, said: &str) {
    let ran = typed(rig, line).await;
    assert_has!(ran.stderr, said);
    assert_eq!(ran.code, 2, "{line}");
}

#[tokio::test]
async fn rank_and_search_use_the_store_alone() {
    let mut rig = rig().await;
    trimmer(&rig);
    let empty = typed(&rig, "rank --repo trimmer --json").await;
    assert_has!(empty.stderr, "no dated paper", "papers refresh");
    assert!(numbers(&empty.json()).is_empty());
    import_library(&rig).await;

    let week = json(&rig, "rank --repo trimmer").await;
    assert_eq!(best(&week, 2), [1, 2]);
    assert!(!numbers(&week).contains(&3));
    assert_eq!(
        best(
            &json(&rig, "rank --repo trimmer --from 2020-01-01").await,
            3
        ),
        [1, 2, 3]
    );
    assert_has!(
        typed(&rig, "rank --repo trimmer --to 2020-01-01")
            .await
            .stderr,
        "No paper from 2019-12-26"
    );
    rig.set("OUTRIDER_TIER_FLOORS", "0,0,0");
    let shown = typed(&rig, "rank --context protein,folding --top 2")
        .await
        .stdout;
    assert_has!(shown, "2401.00004  high", "Protein \u{fffd}[31mfolding 5");
    assert_eq!(shown.lines().count(), 4);
    refused(&rig, "rank --repo .", "not a git repository").await;
    refused(
        &rig,
        "rank -c x --from 2025-02-01 --to 2025-01-01",
        "before it begins",
    )
    .await;
    refused(&rig, "rank -i nobody", "no interest `nobody`").await;

    assert_eq!(
        best(&json(&rig, "search query protein folding").await, 3),
        [4, 5, 6]
    );
    assert!(numbers(&json(&rig, "search query protein -c cs.CL").await).is_empty());
    assert_eq!(
        numbers(&json(&rig, "search query arxiv.org/abs/2401.00005").await),
        [5]
    );
    assert_eq!(
        numbers(&json(&rig, "search list -c CS.cl -o 1").await),
        [2, 3]
    );
    assert_eq!(
        typed(&rig, "search stats -f json").await.json()["by_category"]["cs.CL"],
        3
    );
    assert_has!(
        typed(&rig, "search stats").await.stdout,
        "39 (0 withdrawn)",
        "A harvest is due"
    );
    assert!(
        !typed(&rig, "search info 2401.00004")
            .await
            .stdout
            .contains('\u{1b}')
    );
    refused(&rig, "search info 2401.99999", "not in the paper store").await;
    refused(&rig, "search info 24.1", "`24.1` is not an arXiv id").await;
    assert!(rig.arxiv.requests().is_empty());
}

#[tokio::test]
async fn interests_are_kept_and_shape_the_digest() {
    let mut rig = rig().await;
    let cluster = Cluster::start(&mut rig).await;
    let store = cluster.store().await;
    import_library(&rig).await;
    let answers = std::fs::File::open(rig.write("answers", "Bio\nprotein folding\n")).unwrap();
    let asking = rig
        .command(&["interests", "create", "-d", "1", "--no-refresh"])
        .stdin(answers)
        .spawn();
    assert_has!(
        finish(asking.unwrap()).await.stdout,
        "Bio",
        "active, 1 a day"
    );
    let other = json(
        &rig,
        "interests create -n llm.* -c speculative,decoding --inactive --no-refresh",
    )
    .await;
    refused(
        &rig,
        "interests create -n BIO -c x --no-refresh",
        "already an interest",
    )
    .await;
    refused(
        &rig,
        "interests update -i llm.* -n bio",
        "already an interest",
    )
    .await;
    refused(&rig, "interests create -n x", "Give --context").await;
    assert_eq!(
        json(&rig, &format!("interests get -i {}", text(&other["id"]))).await,
        other
    );

    let digest = json(&rig, "papers digest").await;
    assert_eq!(digest["interests"].as_array().unwrap().len(), 1);
    assert_eq!(numbers(&digest["interests"][0]), [4]);
    assert_eq!(
        json(&rig, "interests toggle -i LLM.*").await["active"],
        true
    );
    assert_has!(
        typed(&rig, "papers digest -p week -n 2").await.stdout,
        "Bio (",
        "llm.* (",
        "2401.00005",
        "2401.00002"
    );
    assert_eq!(
        best(&json(&rig, "papers list -n 6").await, 6),
        [1, 2, 3, 4, 5, 6]
    );
    json(
        &rig,
        "interests update -i bio -n Decoding -c speculative,decoding -d 3",
    )
    .await;
    assert_eq!(
        best(&json(&rig, "papers list -i decoding -p week").await, 2),
        [1, 2]
    );

    let interest = store.interests.find("Decoding").await.unwrap().unwrap();
    store
        .interests
        .note_direction(interest.id, &[id(3)], &[id(6)])
        .await
        .unwrap();
    assert_has!(
        typed(&rig, "interests get -i decoding").await.stdout,
        "Merged   2401.00003",
        "3 a day"
    );

    refused(&rig, "interests delete -i decoding", "Give --yes").await;
    json(&rig, "interests delete -i decoding -y").await;
    refused(&rig, "interests get -i bio", "no interest").await;
    assert_eq!(
        typed(&rig, "interests list").await.stdout.lines().count(),
        1
    );
    assert!(rig.arxiv.requests().is_empty());

    rig.arxiv.add(paper(50, 0));
    json(&rig, "interests create -n Decoding -c graphs -w").await;
    assert!(stored(&rig).await.contains(&50));
}

#[tokio::test]
async fn an_interest_is_made_from_a_repository_or_a_link() {
    let mut rig = rig().await;
    let cluster = Cluster::start(&mut rig).await;
    let store = cluster.store().await;
    rig.github.add_repo("acme/trimmer", &trimmer(&rig).path);
    import_library(&rig).await;
    let local = json(&rig, "interests from-repo ./trimmer -n local --no-refresh").await;
    assert_has!(local["context"], "speculative decoding");
    let hosted = json(&rig, "interests from-repo acme/trimmer --no-refresh").await;
    assert_eq!(
        (text(&hosted["name"]), &hosted["context"]),
        ("trimmer", &local["context"])
    );
    assert_eq!(typed(&rig, "interests from-repo acme/absent").await.code, 1);
    assert_eq!(best(&json(&rig, "rank -i trimmer").await, 2), [1, 2]);

    let profile = store
        .interests
        .find("trimmer")
        .await
        .unwrap()
        .unwrap()
        .profile
        .unwrap();
    let window = outrider_paper::Window {
        from: paper(0, 1).published.unwrap(),
        to: ScriptedArxiv::today(),
    };
    let ranked = store
        .catalog
        .rank(&profile, &Taste::default(), window, 200)
        .await
        .unwrap();
    assert_eq!(ranked[0].paper.id, id(1));

    let about = r#"{"full_name": "acme/folder", "description": "Predicts protein folding."}"#;
    rig.arxiv
        .put_file("/repos/acme/folder", "application/json", about);
    let linked = json(
        &rig,
        "interests create -n a -c https://github.com/acme/folder --no-refresh",
    )
    .await;
    assert_has!(linked["context"], "Predicts protein folding.");
    refused(
        &rig,
        "interests create -n b -c https://github.com/acme/absent",
        "does not exist",
    )
    .await;
}
