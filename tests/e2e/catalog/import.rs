use std::fs;

use serde_json::json;

use super::*;
use crate::assert_has;
use crate::rig::{Cluster, finish};

fn line(number: u32) -> String {
    serde_json::to_string(&paper(number, 0)).unwrap()
}

#[tokio::test]
async fn an_import_names_each_bad_line_and_keeps_each_good_one() {
    let rig = rig().await;
    let lines = [
        format!("\u{feff}{}", line(1)).into_bytes(),
        Vec::new(),
        b"{\"id\": ".to_vec(),
        line(2).replace("2401.00002", "24.2").into_bytes(),
        b"{\"title\": \"caf\xe9\"}".to_vec(),
        vec![b'x'; 2 << 20],
        line(3)
            .replace("2401.00003", "https://arxiv.org/pdf/2401.00003v2")
            .into_bytes(),
        br#"{"id": "2401.00004", "title": "Undated", "abstract": "On graphs."}"#.to_vec(),
    ];
    rig.write("mixed.jsonl", lines.join(&b"\r\n"[..]));
    let ran = typed(&rig, "papers import mixed.jsonl --json").await;
    assert_eq!(
        (ran.code, &ran.json()["added"], &ran.json()["bad_lines"]),
        (2, &json!(3), &json!(4))
    );
    assert_has!(
        ran.stderr,
        "line 3: It is not JSON",
        "line 4: `24.2`",
        "line 5: It is not UTF-8",
        "line 6: It is over 1 MiB"
    );
    assert_eq!(stored(&rig).await, [1, 3, 4]);
    let ever = json(&rig, "rank -c graphs --from 1991-01-01").await;
    assert_eq!(numbers(&ever).len(), 2);

    let wide = format!("\u{feff}{}\r{}", line(1), line(5));
    let wide = rig.write(
        "wide",
        wide.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    let piped = rig
        .command(&["papers", "import", "-"])
        .stdin(fs::File::open(wide).unwrap())
        .spawn();
    assert_has!(
        finish(piped.unwrap()).await.stdout,
        "1 added, 0 updated, 1 unchanged"
    );

    rig.write("packed.xz", b"\xfd7zXZ\x00\n\x00");
    for (file, said) in [
        ("packed.xz", "not text"),
        ("absent", "No such file"),
        (".", "directory"),
    ] {
        let refused = typed(&rig, &format!("papers import {file}")).await;
        assert_has!(refused.stderr, said);
        assert_eq!(refused.code, 2);
    }
    assert!(rig.arxiv.requests().is_empty());
}

#[tokio::test]
async fn imports_through_two_schedulers_at_once_store_each_paper_once() {
    let mut rig = rig().await;
    let cluster = Cluster::start(&mut rig).await;
    let (_other, address) = cluster.another_scheduler(&rig).await;
    let long = |number| Paper {
        comments: "c".repeat(2_000),
        ..paper(number, 0)
    };
    let papers: Vec<_> = (1..=600).map(long).collect();
    let through_other = format!("papers import papers.jsonl --server {address}");
    tokio::join!(import(&rig, &papers), json(&rig, &through_other));
    assert_eq!(import(&rig, &papers).await["unchanged"], 600);

    let (log, mut entries) = (cluster.store().await.papers, 0);
    for position in 1..=log.end().await.unwrap().position {
        entries += log.read(position).await.unwrap().len();
    }
    assert_eq!(entries, 600);
    assert_eq!(
        json(&rig, &format!("search stats --server {address}")).await["papers"],
        600
    );
}

#[tokio::test]
async fn the_index_is_only_a_cache() {
    let rig = rig().await;
    let delete = |folder| fs::remove_dir_all(rig.home().join(folder)).unwrap();
    json(&rig, "runs list").await;
    assert!(!rig.home().join("cache/papers").exists());
    import(&rig, &[paper(1, 0)]).await;
    delete("cache/papers");
    import(&rig, &[paper(2, 0)]).await;
    assert_eq!(stored(&rig).await, [1, 2]);

    json(&rig, "down").await;
    delete("cache/papers");
    assert_eq!(stored(&rig).await, [1, 2]);

    json(&rig, "down").await;
    delete("nats");
    import(&rig, &[paper(3, 0)]).await;
    assert_eq!(stored(&rig).await, [3]);
}
