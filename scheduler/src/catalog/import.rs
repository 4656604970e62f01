//! One line of `papers import`.

use jiff::civil::{Date, date};
use outrider_arxiv::{Category, tidy};
use outrider_paper::{ArxivId, Paper};
use outrider_proto::text::one_line;
use serde_json::{Map, Value};

/// arXiv began in this year.
pub const EARLIEST: Date = date(1991, 1, 1);

struct Fields(Map<String, Value>);

/// The error names the cause and the remedy.
pub fn read_line(line: &str, today: Date) -> Result<Paper, String> {
    let fields = match serde_json::from_str(line) {
        Ok(Value::Object(fields)) => Fields(fields),
        _ if line.trim_start().starts_with('[') => {
            return Err(
                "It begins a list. Put one paper on each line, as `jq -c '.[]'` does.".into(),
            );
        }
        Ok(_) => return Err("It is not a JSON object. Put one paper on each line.".into()),
        Err(error) => {
            let said = error.to_string().replace("line 1 ", "");
            return Err(format!(
                "It is not JSON ({said}). Put one whole object on each line."
            ));
        }
    };
    let id = fields.required("id")?;
    let (id, version) = ArxivId::with_version(id).map_err(|bad| bad.to_string())?;
    let categories = fields.list("categories")?.join(" ");
    let categories = categories.split(|c: char| c == ',' || c == ';' || c.is_whitespace());
    let published = Some(fields.text("published")?).filter(|text| !text.is_empty());
    Ok(tidy(Paper {
        categories: categories
            .filter(|name| !name.is_empty())
            .map(spelled)
            .collect(),
        published: published.map(|text| day(text, today)).transpose()?,
        version: fields.typed("version", "a whole number")?.or(version),
        authors: fields.list("authors")?.join(", "),
        comments: fields.text("comments")?.into(),
        withdrawn: fields
            .typed("withdrawn", "true or false")?
            .unwrap_or_default(),
        ..Paper::new(id, fields.required("title")?, fields.required("abstract")?)
    }))
}

/// As arXiv spells it, if it is one of arXiv's.
pub fn spelled(category: &str) -> String {
    category
        .parse::<Category>()
        .map_or_else(|_| category.into(), |known| known.to_string())
}

fn day(text: &str, today: Date) -> Result<Date, String> {
    let day = text.split(['T', ' ']).next().unwrap_or_default();
    let shown = one_line(text, 40);
    match Date::strptime("%Y-%m-%d", day.replace('/', "-")) {
        Ok(day) if day >= EARLIEST && day.yesterday().is_ok_and(|eve| eve <= today) => Ok(day),
        Ok(day) if day > today => Err(format!(
            "`published` is in the future: `{shown}`. Correct it."
        )),
        _ => Err(format!(
            "`published` is `{shown}`. Give a day since 1991 as YYYY-MM-DD."
        )),
    }
}

impl Fields {
    fn get(&self, name: &str) -> &Value {
        let found = self
            .0
            .iter()
            .find(|(key, _)| key.trim().eq_ignore_ascii_case(name));
        found.map_or(&Value::Null, |(_, value)| value)
    }

    fn typed<'a, T: serde::Deserialize<'a>>(
        &'a self,
        name: &str,
        kind: &str,
    ) -> Result<Option<T>, String> {
        let value = self.get(name);
        serde::Deserialize::deserialize(value).map_err(|_| {
            format!(
                "`{name}` is {}. Give {kind}.",
                one_line(&value.to_string(), 40)
            )
        })
    }

    fn text(&self, name: &str) -> Result<&str, String> {
        let text: Option<&str> = self.typed(name, "text in quotes")?;
        Ok(text.unwrap_or_default().trim())
    }

    fn required(&self, name: &str) -> Result<&str, String> {
        match self.text(name)? {
            "" => Err(format!(
                "It has no `{name}`. Each paper needs `id`, `title` and `abstract`."
            )),
            text => Ok(text),
        }
    }

    fn list(&self, name: &str) -> Result<Vec<&str>, String> {
        match self.get(name) {
            Value::String(text) => Ok(vec![text]),
            _ => Ok(self
                .typed(name, "text, or a list of texts")?
                .unwrap_or_default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TODAY: Date = date(2025, 6, 10);

    fn with(fields: &str) -> Result<Paper, String> {
        read_line(
            &format!(r#"{{"id": "2506.00001", "title": "T", "abstract": "A", {fields}}}"#),
            TODAY,
        )
    }

    #[test]
    fn other_spellings_give_the_same_paper() {
        let plain =
            with(r#""categories": ["cs.LG", "stat.ML"], "published": "2025-06-09""#).unwrap();
        assert_eq!(
            (plain.published, plain.categories.len()),
            (Some(date(2025, 6, 9)), 2)
        );
        for fields in [
            r#""categories": "CS.LG, stat.ml", "published": "2025-06-09T17:59:59Z", "score": 1"#,
            r#""Categories": "cs.LG stat.ML", "PUBLISHED": " 2025/6/9", "authors": null"#,
        ] {
            assert_eq!(with(fields).unwrap(), plain, "{fields}");
        }
    }

    #[test]
    fn a_bad_field_is_named_with_its_value() {
        for (fields, said) in [
            (r#""published": "01/02/2025""#, "`01/02/2025`"),
            (r#""published": "25-01-02""#, "`25-01-02`"),
            (r#""published": "2052-01-02""#, "future"),
            (r#""id": 2506.10000"#, "`id` is 2506.1. Give text in quotes"),
            (r#""title": " ""#, "no `title`"),
            (r#""categories": [1]"#, "`categories` is [1]"),
            (
                &format!(r#""deep": {}"#, "[".repeat(100_000)),
                "recursion limit",
            ),
        ] {
            let error = with(fields).unwrap_err();
            assert!(error.contains(said), "{error}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_stored_paper_imports_as_itself(title in r"x\PC{0,20}", authors in r"[\PC\n]{0,20}") {
            let fields = serde_json::json!({"id": "arXiv:2506.00001v2", "title": title, "abstract": "A", "authors": authors});
            let paper = read_line(&fields.to_string(), TODAY).unwrap();
            assert_eq!(read_line(&serde_json::to_string(&paper).unwrap(), TODAY), Ok(paper));
        }
    }
}
