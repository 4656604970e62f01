//! `papers import` and `rank`, with one season of papers stored and with ten.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use jiff::ToSpan;
use jiff::civil::date;
use outrider_paper::Paper;

use crate::memory::Peaks;
use crate::repos::Repo;
use crate::rig::{Rig, finish, text};
use crate::stack::succeed;
use crate::table::{Samples, Table, Target, Unit};

const ROUNDS: usize = 9;
const MS: Unit = Unit {
    name: "ms",
    decimals: 0,
};

pub async fn measure(rig: &Rig, repos: &[Repo], table: &mut Table) {
    let papers = match std::env::var_os("OUTRIDER_BENCH_PAPERS") {
        Some(file) => read(Path::new(&file)),
        None => generate(),
    };
    let last = papers
        .iter()
        .filter_map(|paper| paper.published)
        .max()
        .unwrap();
    let window = [(last - 29.days()).to_string(), last.to_string()];
    let file = rig.dir.path().join("papers.jsonl");
    succeed(rig, &["down"]).await;
    succeed(rig, &["up"]).await;
    let mut memory = Peaks::at_start(rig);

    for (stored, seasons) in [(papers.len(), 0..1), (10 * papers.len(), 1..10)] {
        let (count, is_first) = (papers.len() * seasons.len(), seasons.start == 0);
        write(
            &file,
            seasons.flat_map(|back| {
                papers
                    .iter()
                    .enumerate()
                    .map(move |(place, paper)| earlier(paper, place, back))
            }),
        );
        let (mut import, mut copy) = (Samples::default(), Samples::default());
        import
            .time(succeed(rig, &["papers", "import", file.to_str().unwrap()]))
            .await;
        copy.time(async { write(&file.with_extension("copy"), read(&file)) })
            .await;
        let target = if is_first {
            Target::Under(15e3)
        } else {
            Target::None
        };
        table.row(
            &format!("import: {count} papers"),
            import.median(),
            copy.median(),
            MS,
            target,
        );
        assert_eq!(
            succeed(rig, &["search", "stats", "--json"]).await.json()["papers"],
            stored
        );

        for repo in &repos[1..] {
            rank(rig, repo, &window, stored, table).await;
        }
    }
    memory.note("the papers");
    memory.report(table, 500.0);
}

/// The floor is one search of the commit's files for citations, which any ranker of this kind must make.
async fn rank(rig: &Rig, repo: &Repo, [from, to]: &[String; 2], stored: usize, table: &mut Table) {
    let git_dir = rig.github.git_dir(&repo.name);
    let git_dir = git_dir.to_str().unwrap();
    let command = [
        "rank",
        "--repo",
        git_dir,
        "--from",
        from,
        "--to",
        to,
        "--top=100",
        "--json",
    ];
    let mut grep = rig.program("git");
    grep.args(["-C", git_dir, "grep", "-IiF", "arxiv", "HEAD"]);
    let (mut ranks, mut greps) = (Samples::default(), Samples::default());
    for _ in 0..ROUNDS {
        let ranked = ranks.time(succeed(rig, &command)).await.json();
        assert!(!text(&ranked["papers"][99]["id"]).is_empty());
        greps
            .time(async { finish(grep.spawn().unwrap()).await })
            .await;
    }
    let label = format!("rank: {}, {stored} papers stored", repo.label);
    table.row(
        &label,
        ranks.median(),
        greps.median(),
        MS,
        Target::Under(300.0),
    );
}

/// The paper as if it had come out `back` years before.
fn earlier(paper: &Paper, place: usize, back: i16) -> Paper {
    let mut paper = paper.clone();
    if back > 0 {
        paper.id = format!("{}01.{place:05}", 14 + back).parse().unwrap();
        paper.published = paper.published.map(|day| day - back.years());
    }
    paper
}

/// As many as arXiv's four main categories of machine learning get in five months, in words of Zipf's law.
fn generate() -> Vec<Paper> {
    let mut state = 1_u64;
    let mut words = |count| {
        let word = |_| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            let rank = 50_000_f64.powf((state >> 40) as f64 / f64::from(1 << 24)) as u32;
            let letter = |place| char::from(b'a' + (rank / 26_u32.pow(place) % 26) as u8);
            format!("{}on ", (0..4).map(letter).collect::<String>())
        };
        (0..count).map(word).collect::<String>()
    };
    let paper = |number: i32| Paper {
        published: Some(date(2025, 6, 1) + (number / 240).days()),
        ..Paper::new(
            format!("2506.{number:05}").parse().unwrap(),
            words(10),
            words(190),
        )
    };
    (0..38_000).map(paper).collect()
}

fn read(file: &Path) -> Vec<Paper> {
    let lines = BufReader::new(File::open(file).unwrap()).lines();
    lines
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect()
}

fn write(file: &Path, papers: impl IntoIterator<Item = Paper>) {
    let mut out = BufWriter::new(fs::File::create(file).unwrap());
    for paper in papers {
        serde_json::to_writer(&mut out, &paper).unwrap();
        writeln!(out).unwrap();
    }
    out.into_inner().unwrap().sync_all().unwrap();
}
