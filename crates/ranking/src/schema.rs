//! How a paper is laid out in the index.

use std::hash::BuildHasher;

use jiff::civil::Date;
use outrider_paper::{ArxivId, Paper};
use rustc_hash::FxBuildHasher;
use tantivy::TantivyDocument;
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions,
};

use crate::Result;
use crate::signs::Signs;
use crate::text::{self, Analyzer, Count, Term, Word};

/// Raise it when a paper would be indexed differently, and every index is rebuilt.
const VERSION: u32 = 3;

/// How much is indexed. A column's value must stay under 64 kB.
const MAX_TITLE_BYTES: usize = 1000;
const MAX_ABSTRACT_BYTES: usize = 10_000;

pub(crate) const SERIAL_BITS: u32 = 40;
pub(crate) const DAY: &str = "day";
pub(crate) const ORDER: &str = "order";
pub(crate) const TERMS: &str = "terms";
pub(crate) const SIGNS: &str = "signs";
pub(crate) const GROUPS: &str = "groups";

pub(crate) struct Fields {
    pub(crate) id: Field,
    /// The whole paper, as JSON.
    pub(crate) record: Field,
    /// The title, and the method's name before its colon, each as one hash.
    pub(crate) name: Field,
    pub(crate) title: Field,
    pub(crate) text: Field,
    pub(crate) category: Field,
    pub(crate) withdrawn: Field,
    day: Field,
    /// By day, then by id.
    order: Field,
    /// These three columns hold all that ranking needs, so a window costs the same in any store.
    terms: Field,
    signs: Field,
    /// The hash of each category.
    groups: Field,
}

impl Fields {
    pub(crate) fn with_schema() -> (Self, Schema) {
        let words = TextFieldIndexing::default()
            .set_tokenizer("whitespace")
            .set_index_option(IndexRecordOption::WithFreqs);
        let words = TextOptions::default().set_indexing_options(words);
        // The index holds hashes, so it is of no use once they change.
        let hashes = text::hash("hashes");
        let mut schema = Schema::builder();
        let fields = Self {
            id: schema.add_text_field("id", STRING),
            record: schema.add_bytes_field(&format!("record_{VERSION}_{hashes}"), STORED),
            name: schema.add_u64_field("name", INDEXED),
            title: schema.add_text_field("title", words.clone()),
            text: schema.add_text_field("text", words),
            category: schema.add_text_field("category", STRING),
            withdrawn: schema.add_bool_field("withdrawn", INDEXED),
            day: schema.add_u64_field(DAY, FAST),
            order: schema.add_u64_field(ORDER, FAST),
            terms: schema.add_bytes_field(TERMS, FAST),
            signs: schema.add_u64_field(SIGNS, FAST),
            groups: schema.add_u64_field(GROUPS, FAST),
        };
        (fields, schema.build())
    }

    pub(crate) fn document(
        &self,
        paper: &Paper,
        analyzer: &mut Analyzer,
    ) -> Result<TantivyDocument> {
        let record = serde_json::to_vec(paper)?;
        let mut document = TantivyDocument::with_capacity(3 * record.len() + 200);
        document.add_text(self.id, paper.id.as_str());
        document.add_bytes(self.record, &record);
        document.add_bool(self.withdrawn, paper.withdrawn);
        for category in &paper.categories {
            document.add_text(self.category, category);
            document.add_u64(self.groups, text::hash(category).into());
        }
        let day = paper.published.map(day_number);
        if let Some(day) = day {
            document.add_u64(self.day, day);
        }
        let order = day.unwrap_or(0) << SERIAL_BITS | serial(&paper.id);
        document.add_u64(self.order, order);
        if paper.withdrawn {
            return Ok(document);
        }
        let (title, body) = (
            analyzer.words(text::start(&paper.title, MAX_TITLE_BYTES)),
            analyzer.words(text::start(&paper.r#abstract, MAX_ABSTRACT_BYTES)),
        );
        document.add_u64(self.name, name(&paper.title));
        if let Some((method, _)) = paper.title.split_once(':') {
            document.add_u64(self.name, name(method));
        }
        let title_tokens = tokens(&title);
        document.add_text(self.title, &title_tokens);
        document.add_text(self.text, title_tokens + &tokens(&body));
        document.add_bytes(self.terms, &pack(order, &text::counts(&title, &body)));
        document.add_u64(self.signs, Signs::of(paper).0);
        Ok(document)
    }
}

/// The column is sorted by value, so starting with `order` keeps a window's papers together.
fn pack(order: u64, counts: &[Count]) -> Vec<u8> {
    let mut packed = order.to_be_bytes().to_vec();
    for (term, times) in counts {
        packed.extend(term.to_le_bytes());
        packed.push(u8::try_from(*times).unwrap_or(u8::MAX));
    }
    packed
}

pub(crate) fn unpack(packed: &[u8]) -> impl Iterator<Item = Count> {
    let counts = packed.get(size_of::<u64>()..).unwrap_or_default();
    let counts = counts.as_chunks().0.iter();
    counts.map(|&[a, b, c, d, times]| (Term::from_le_bytes([a, b, c, d]), times.into()))
}

/// The hash of a title without its case and punctuation.
pub(crate) fn name(title: &str) -> u64 {
    let letters = title.chars().filter(|c| c.is_alphanumeric()).take(200);
    FxBuildHasher.hash_one(String::from_iter(letters.flat_map(char::to_lowercase)))
}

/// A term as six printable characters.
pub(crate) fn token(term: Term) -> impl Iterator<Item = char> {
    (0..6).map(move |place| char::from(b'0' + (term >> (place * 6) & 63) as u8))
}

fn tokens(words: &[Word]) -> String {
    let mut tokens = String::with_capacity(words.len() * 7);
    for word in words {
        tokens.extend(token(word.term));
        tokens.push(' ');
    }
    tokens
}

/// Ordered as the days are, above zero and within 24 bits.
pub(crate) fn day_number(day: Date) -> u64 {
    ((i64::from(day.year()) + 10_000) << 9 | i64::from(day.month()) << 5 | i64::from(day.day()))
        as u64
}

pub(crate) fn day_of(number: u64) -> Option<Date> {
    let year = (number >> 9) as i16 - 10_000;
    Date::new(year, (number >> 5 & 15) as i8, (number & 31) as i8).ok()
}

/// The id's digits, then a few bits that tell the old archives apart.
pub(crate) fn serial(id: &ArxivId) -> u64 {
    let digits = id.as_str().bytes().filter(u8::is_ascii_digit);
    let number = digits.fold(0, |number, digit| number * 10 + u64::from(digit - b'0'));
    number << 10 | u64::from(text::hash(id.as_str()) & 1023)
}
