//! `ListRecords` in the format `arXivRaw`. Errors are HTTP 200 too.

use jiff::civil::{Date, date};
use jiff::{Timestamp, ToSpan};
use url::form_urlencoded;

use crate::record::{Record, element};
use crate::server::{Arguments, World};
use crate::{Fault, ScriptedArxiv};

const PAGE_SIZE: usize = 1_300;
const EARLIEST: Date = date(2005, 9, 16);

pub fn reply(world: &World, query: &Arguments, fault: Option<Fault>) -> String {
    let body = list(world, query, fault)
        .unwrap_or_else(|code| format!("<error code='{code}'>The request has no answer.</error>"));
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<OAI-PMH xmlns=\"http://www.openarchives.org/OAI/2.0/\">\n\
         <responseDate>{:.0}</responseDate>\n<request>http://oaipmh.arxiv.org/oai</request>\n{body}</OAI-PMH>",
        Timestamp::now()
    )
}

fn list(world: &World, query: &Arguments, fault: Option<Fault>) -> Result<String, &'static str> {
    if query.get("verb").is_none_or(|verb| verb != "ListRecords") {
        return Err("badVerb");
    }
    let mut asked = match query.get("resumptionToken") {
        _ if fault == Some(Fault::ErrorUnder200) => return Err("badArgument"),
        Some(_) if query.len() > 2 => return Err("badArgument"),
        Some(token) => resumed(world, token).ok_or("badResumptionToken")?,
        None => query.clone(),
    };
    if asked
        .get("metadataPrefix")
        .is_none_or(|name| name != "arXivRaw")
    {
        return Err("cannotDisseminateFormat");
    }
    let tomorrow = ScriptedArxiv::today() + 1.day();
    let day = |name, default| match asked.get(name).map(|day: &String| day.parse::<Date>()) {
        None => Ok(default),
        Some(Ok(day)) if (EARLIEST..=tomorrow).contains(&day) => Ok(day),
        Some(_) => Err("badArgument"),
    };
    let days = day("from", EARLIEST)?..=day("until", tomorrow)?;
    let set = asked
        .get("set")
        .map(|set| format!("{set}:"))
        .unwrap_or_default();
    let mut records: Vec<_> = world.records.values().collect();
    records.retain(|record| days.contains(&record.changed));
    records.retain(|record| record.sets().any(|own| format!("{own}:").starts_with(&set)));
    records.sort_by_key(|record| record.changed);
    let skip = asked.get("skip").and_then(|n| n.parse().ok()).unwrap_or(0);
    if skip >= records.len() {
        return Err("noRecordsMatch");
    }
    let size = match fault {
        Some(Fault::EmptyPage) => return Ok("<ListRecords></ListRecords>".into()),
        Some(Fault::ShortPage) => 1,
        _ => world.page_size.unwrap_or(PAGE_SIZE),
    };
    let mut xml: String = records[skip..]
        .iter()
        .copied()
        .take(size)
        .map(record)
        .collect();
    if skip + size < records.len() {
        asked.insert("skip".into(), (skip + size).to_string());
        asked.insert("era".into(), world.token_era.to_string());
        let plain = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(asked)
            .finish();
        let token: String = form_urlencoded::byte_serialize(plain.as_bytes()).collect();
        xml += &format!(
            "<resumptionToken expirationDate='{tomorrow}T00:00:00Z'>{token}</resumptionToken>"
        );
    } else if skip > 0 {
        xml += "<resumptionToken/>";
    }
    Ok(format!("<ListRecords>\n{xml}</ListRecords>"))
}

/// A token is a percent-encoded query. One that a client did not encode again arrives decoded.
fn resumed(world: &World, token: &str) -> Option<Arguments> {
    let (plain, _) = form_urlencoded::parse(token.as_bytes()).next()?;
    let asked: Arguments = form_urlencoded::parse(plain.as_bytes())
        .into_owned()
        .collect();
    (*asked.get("era")? == world.token_era.to_string()).then_some(asked)
}

fn record(record: &Record) -> String {
    let paper = &record.paper;
    let sets: String = record.sets().map(|set| element("setSpec", &set)).collect();
    let versions = (1..=record.version()).map(|number| {
        let day = if number == 1 { record.submitted } else { record.changed };
        let is_withdrawal = paper.withdrawn && number == record.version();
        format!(
            "<version version=\"v{number}\"><date>{} 10:00:00 GMT</date><size>1kb</size>{}</version>\n",
            day.strftime("%a, %d %b %Y"),
            element("source_type", if is_withdrawal { "I" } else { "D" })
        )
    });
    let fields = [
        element("id", paper.id.as_str()),
        versions.collect(),
        element("title", &paper.title),
        element("authors", &paper.authors),
        element("categories", &paper.categories.join(" ")),
        element("comments", &paper.comments),
        element("abstract", &format!("  {}\n", paper.r#abstract)),
    ];
    format!(
        "<record><header><identifier>oai:arXiv.org:{}</identifier><datestamp>{}</datestamp>{sets}</header>\n\
         <metadata><arXivRaw xmlns=\"http://arxiv.org/OAI/arXivRaw/\">{}</arXivRaw></metadata></record>\n",
        paper.id,
        record.changed,
        fields.concat()
    )
}
