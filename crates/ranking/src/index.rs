//! Opening, filling and reading the index.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use jiff::civil::Date;
use outrider_paper::{ArxivId, Paper};
use serde::{Deserialize, Serialize};
use tantivy::collector::{Count, DocSetCollector, TopDocs};
use tantivy::directory::MmapDirectory;
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy};
use tantivy::query::{AllQuery, Query, TermQuery, TermSetQuery};
use tantivy::schema::{IndexRecordOption, Value};
use tantivy::{
    DocAddress, IndexReader, IndexWriter, Order, ReloadPolicy, Searcher, TantivyDocument,
    TantivyError, Term,
};

use crate::Result;
use crate::schema::{self, Fields};
use crate::text::Analyzer;

const WRITER_BYTES: usize = 48 << 20;
/// A segment of more papers is merged no further, which bounds a write's time and memory.
const FULL_SEGMENT: usize = 10_000;

/// A cache of the paper store. Every call blocks, but a write never holds up a read.
pub struct Index {
    index: tantivy::Index,
    reader: IndexReader,
    /// The same files, mapped only while in use, so that what was read does not stay resident.
    passing: tantivy::Index,
    pub(crate) fields: Fields,
    writing: Mutex<()>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    pub papers: u64,
    pub dated: u64,
    pub withdrawn: u64,
    pub first: Option<Date>,
    pub last: Option<Date>,
    /// A cross-listed paper counts in each of its categories.
    pub by_category: BTreeMap<String, u64>,
}

impl Index {
    /// Starts from empty if `dir` is damaged or of another version. `dir` must hold nothing else.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        let dir = dir.as_ref();
        Self::open_intact(dir).or_else(|error| {
            tracing::warn!("rebuilding the paper index: {error}");
            fs::remove_dir_all(dir)?;
            Self::open_intact(dir)
        })
    }

    fn open_intact(dir: &Path) -> Result<Self> {
        fs::create_dir_all(dir)?;
        let (fields, schema) = Fields::with_schema();
        let directory = || MmapDirectory::open(dir).map_err(TantivyError::from);
        let passing = tantivy::Index::open_or_create(directory()?, schema)?;
        if let Some(file) = passing.validate_checksum()?.iter().next() {
            return Err(std::io::Error::other(format!("{} is damaged", file.display())).into());
        }
        let index = tantivy::Index::open(directory()?)?;
        Ok(Self {
            reader: reader(&index)?,
            passing,
            index,
            fields,
            writing: Mutex::default(),
        })
    }

    /// What the last [`apply`](Self::apply) was given.
    pub fn position(&self) -> Option<String> {
        self.index.load_metas().ok()?.payload
    }

    /// Adds or replaces `papers` and records `position`, all or nothing.
    pub fn apply(&self, papers: impl IntoIterator<Item = Paper>, position: &str) -> Result<()> {
        self.write(Some(position), |writer| {
            let mut analyzer = Analyzer::new();
            for paper in papers {
                writer.delete_term(self.id_term(&paper.id));
                writer.add_document(self.fields.document(&paper, &mut analyzer)?)?;
            }
            Ok(())
        })
    }

    /// Forgets every paper, and the position.
    pub fn clear(&self) -> Result<()> {
        self.write(None, |writer| {
            Ok(writer.delete_all_documents().map(drop)?)
        })
    }

    fn write(
        &self,
        position: Option<&str>,
        change: impl FnOnce(&IndexWriter) -> Result<()>,
    ) -> Result<()> {
        let _alone = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        let options = IndexWriterOptions::builder()
            .memory_budget_per_thread(WRITER_BYTES)
            .num_merge_threads(1);
        let mut writer = self.index.writer_with_options(options.build())?;
        let mut merges = LogMergePolicy::default();
        merges.set_max_docs_before_merge(FULL_SEGMENT);
        writer.set_merge_policy(Box::new(merges));
        change(&writer)?;
        let mut commit = writer.prepare_commit()?;
        if let Some(position) = position {
            commit.set_payload(position);
        }
        commit.commit()?;
        writer.wait_merging_threads()?;
        Ok(self.reader.reload()?)
    }

    pub fn get(&self, id: &ArxivId) -> Result<Option<Paper>> {
        self.find(&self.reader.searcher(), id)
    }

    /// Newest first, undated papers last. No categories means all of them.
    pub fn list(&self, categories: &[String], offset: usize, limit: usize) -> Result<Vec<Paper>> {
        let searcher = self.reader.searcher();
        let limit = limit.min((searcher.num_docs() as usize).saturating_sub(offset));
        if limit == 0 {
            return Ok(Vec::new());
        }
        let page = TopDocs::with_limit(limit).and_offset(offset);
        let page = page.order_by_u64_field(schema::ORDER, Order::Desc);
        let found = searcher.search(&self.in_categories(categories), &page)?;
        found
            .iter()
            .map(|(_, at)| self.paper(&searcher, *at))
            .collect()
    }

    pub fn stats(&self) -> Result<Stats> {
        let searcher = self.reader.searcher();
        let count = |term| Ok::<_, TantivyError>(searcher.search(&exactly(term), &Count)? as u64);
        let mut stats = Stats {
            papers: searcher.num_docs(),
            withdrawn: count(Term::from_field_bool(self.fields.withdrawn, true))?,
            ..Stats::default()
        };
        let (mut days, mut categories) = (BTreeSet::new(), BTreeSet::new());
        for segment in searcher.segment_readers() {
            let column = segment.fast_fields().u64(schema::DAY)?;
            for day in segment.doc_ids_alive().filter_map(|doc| column.first(doc)) {
                stats.dated += 1;
                days.insert(day);
            }
            let inverted = segment.inverted_index(self.fields.category)?;
            let mut names = inverted.terms().stream()?;
            while let Some((name, _)) = names.next() {
                categories.insert(String::from_utf8_lossy(name).into_owned());
            }
        }
        stats.first = days.first().copied().and_then(schema::day_of);
        stats.last = days.last().copied().and_then(schema::day_of);
        for category in categories {
            let papers = count(Term::from_field_text(self.fields.category, &category))?;
            stats
                .by_category
                .extend((papers > 0).then_some((category, papers)));
        }
        Ok(stats)
    }

    /// For a call that reads much.
    pub(crate) fn passing_searcher(&self) -> Result<Searcher> {
        Ok(reader(&self.passing)?.searcher())
    }

    pub(crate) fn find(&self, searcher: &Searcher, id: &ArxivId) -> Result<Option<Paper>> {
        let found = searcher.search(&exactly(self.id_term(id)), &DocSetCollector)?;
        found
            .iter()
            .next()
            .map(|at| self.paper(searcher, *at))
            .transpose()
    }

    pub(crate) fn paper(&self, searcher: &Searcher, at: DocAddress) -> Result<Paper> {
        let document: TantivyDocument = searcher.doc(at)?;
        let record = document.get_first(self.fields.record);
        let record = record.and_then(|value| value.as_bytes());
        Ok(serde_json::from_slice(record.unwrap_or_default())?)
    }

    pub(crate) fn in_categories(&self, categories: &[String]) -> Box<dyn Query> {
        let term = |name: &String| Term::from_field_text(self.fields.category, name);
        match categories {
            [] => Box::new(AllQuery),
            _ => Box::new(TermSetQuery::new(categories.iter().map(term))),
        }
    }

    fn id_term(&self, id: &ArxivId) -> Term {
        Term::from_field_text(self.fields.id, id.as_str())
    }
}

fn reader(index: &tantivy::Index) -> tantivy::Result<IndexReader> {
    let builder = index.reader_builder().reload_policy(ReloadPolicy::Manual);
    builder.doc_store_cache_num_blocks(4).try_into()
}

pub(crate) fn exactly(term: Term) -> TermQuery {
    TermQuery::new(term, IndexRecordOption::WithFreqs)
}
