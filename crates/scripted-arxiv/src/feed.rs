//! The query API, for lists of ids.

use axum::http::StatusCode;
use outrider_paper::ArxivId;

use crate::Fault;
use crate::record::{Record, element};
use crate::server::{Arguments, World};

const OLD_ARCHIVES: [&str; 8] = [
    "astro-ph", "cmp-lg", "cond-mat", "cs", "hep-th", "math", "physics", "quant-ph",
];

pub fn reply(world: &World, query: &Arguments, fault: Option<Fault>) -> (StatusCode, String) {
    if fault == Some(Fault::ErrorUnder200) {
        return (StatusCode::OK, error("the search failed"));
    }
    let mut records = Vec::new();
    for typed in query
        .get("id_list")
        .into_iter()
        .flat_map(|ids| ids.split(','))
    {
        let archive = typed.split_once('/').map(|(archive, _)| archive);
        match typed.parse::<ArxivId>() {
            Ok(id) if archive.is_none_or(|archive| OLD_ARCHIVES.contains(&archive)) => {
                records.extend(world.records.get(&id));
            }
            _ => {
                let said = format!("incorrect id format for {typed}");
                return (StatusCode::BAD_REQUEST, error(&said));
            }
        }
    }
    let size = match fault {
        Some(Fault::EmptyPage) => 0,
        Some(Fault::ShortPage) => 1,
        _ => query
            .get("max_results")
            .and_then(|n| n.parse().ok())
            .unwrap_or(10),
    };
    let entries: String = records.iter().copied().take(size).map(entry).collect();
    (StatusCode::OK, feed(records.len(), &entries))
}

fn feed(total: usize, entries: &str) -> String {
    format!(
        "<?xml version='1.0' encoding='UTF-8'?>\n<feed xmlns:opensearch=\"http://a9.com/-/spec/opensearch/1.1/\" \
         xmlns:arxiv=\"http://arxiv.org/schemas/atom\" xmlns=\"http://www.w3.org/2005/Atom\">\n\
         <opensearch:totalResults>{total}</opensearch:totalResults>\n{entries}</feed>"
    )
}

fn error(said: &str) -> String {
    let id = format!("https://arxiv.org/api/errors#{}", said.replace(' ', "_"));
    let fields = [
        element("id", &id),
        element("title", "Error"),
        element("summary", said),
    ];
    feed(1, &format!("<entry>{}</entry>", fields.concat()))
}

fn entry(record: &Record) -> String {
    let paper = &record.paper;
    let term =
        |name, term: &str| format!("<{name} term=\"{}\"/>\n", quick_xml::escape::escape(term));
    let author = |name| format!("<author>{}</author>", element("name", name));
    let fields = [
        element(
            "id",
            &format!("http://arxiv.org/abs/{}v{}", paper.id, record.version()),
        ),
        element("title", &paper.title),
        element("updated", &format!("{}T00:00:00Z", record.changed)),
        element("summary", &format!("  {}", paper.r#abstract)),
        paper
            .categories
            .iter()
            .map(|name| term("category", name))
            .collect(),
        term("category", "I.2.6"),
        element("published", &format!("{}T10:00:00Z", record.submitted)),
        element("arxiv:comment", &paper.comments),
        term("arxiv:primary_category", &paper.categories[0]),
        paper.authors.split(", ").map(author).collect(),
    ];
    format!("<entry>{}</entry>\n", fields.concat())
}
