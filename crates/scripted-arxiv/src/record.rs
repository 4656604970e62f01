use jiff::ToSpan;
use jiff::civil::{Date, date};
use outrider_paper::Paper;

const LONG_AGO: Date = date(2015, 6, 2);

pub struct Record {
    pub paper: Paper,
    pub submitted: Date,
    pub changed: Date,
}

impl Record {
    pub fn new(mut paper: Paper) -> Self {
        if paper.categories.is_empty() {
            paper.categories.push("cs.LG".into());
        }
        let listed = paper.published.unwrap_or(LONG_AGO);
        let mut earlier = listed.series(-1.day()).skip(1);
        let weekday = earlier.find(|day| day.weekday().to_monday_one_offset() <= 5);
        Self {
            paper,
            submitted: weekday.unwrap_or(listed),
            changed: listed,
        }
    }

    /// A withdrawal is a version of its own.
    pub fn version(&self) -> u32 {
        let least = 1 + u32::from(self.paper.withdrawn);
        self.paper.version.unwrap_or(least)
    }

    pub fn sets(&self) -> impl Iterator<Item = String> {
        const GROUPS: [&str; 7] = ["cs", "econ", "eess", "math", "q-bio", "q-fin", "stat"];
        self.paper.categories.iter().map(|category| {
            let archive = category.split('.').next();
            let group = archive.filter(|archive| GROUPS.contains(archive));
            format!(
                "{}:{}",
                group.unwrap_or("physics"),
                category.replace('.', ":")
            )
        })
    }
}

pub fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>\n", quick_xml::escape::escape(text))
}
