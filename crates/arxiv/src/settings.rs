use std::collections::BTreeSet;
use std::time::Duration;

use url::Url;

use crate::Category;

const CATEGORIES: &str = "cs.AI,cs.CL,cs.CV,cs.IR,cs.LG,stat.ML";

/// The text names the cause and the remedy.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct BadSetting(pub String);

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub oai_url: Url,
    /// What comes before `api/query`, `abs`, `html`, `src` and `pdf`. It ends in a slash.
    pub url: Url,
    /// What to harvest. There are none when harvesting is off.
    pub categories: BTreeSet<Category>,
    /// The least time from the end of one request to the start of the next.
    pub interval: Duration,
}

impl Settings {
    /// What arXiv's terms ask for.
    pub const INTERVAL: Duration = Duration::from_secs(3);

    pub fn from_env() -> Result<Self, BadSetting> {
        Self::read(|name| std::env::var(name).ok())
    }

    pub(crate) fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, BadSetting> {
        let given = |name: &str| variable(name).filter(|value| !value.trim().is_empty());
        let address = |name: &str, default: &str| {
            let url = Url::parse(given(name).as_deref().unwrap_or(default)).ok();
            url.filter(|url| matches!(url.scheme(), "http" | "https"))
                .ok_or_else(|| BadSetting(format!("{name} must be a URL such as {default}.")))
        };
        let oai_url = address("OUTRIDER_ARXIV_OAI_URL", "https://oaipmh.arxiv.org/oai")?;
        let mut url = address("OUTRIDER_ARXIV_URL", "https://export.arxiv.org")?;
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        let listed = given("OUTRIDER_ARXIV_CATEGORIES");
        let categories = categories(listed.as_deref().unwrap_or(CATEGORIES))
            .map_err(|bad| BadSetting(format!("OUTRIDER_ARXIV_CATEGORIES: {bad}")))?;
        let interval = given("OUTRIDER_ARXIV_INTERVAL_MS").map(|text| interval(&text));
        let interval = interval.transpose()?.unwrap_or(Self::INTERVAL);
        if interval < Self::INTERVAL && (is_arxiv(&oai_url) || is_arxiv(&url)) {
            return Err(BadSetting(
                "arXiv allows one request in 3 seconds. Set OUTRIDER_ARXIV_INTERVAL_MS to 3000 or more, \
                 or point both OUTRIDER_ARXIV_URL and OUTRIDER_ARXIV_OAI_URL at a server of your own."
                    .into(),
            ));
        }
        Ok(Self {
            oai_url,
            url,
            categories,
            interval,
        })
    }
}

fn categories(listed: &str) -> Result<BTreeSet<Category>, BadSetting> {
    if listed.trim().eq_ignore_ascii_case("none") {
        return Ok(BTreeSet::new());
    }
    let names = listed.split(|c: char| c == ',' || c.is_whitespace());
    names
        .filter(|name| !name.is_empty())
        .map(str::parse)
        .collect()
}

fn interval(text: &str) -> Result<Duration, BadSetting> {
    match text.trim().parse() {
        Ok(milliseconds @ 1..=60_000) => Ok(Duration::from_millis(milliseconds)),
        _ => Err(BadSetting(
            "OUTRIDER_ARXIV_INTERVAL_MS must be a whole number from 1 to 60000.".into(),
        )),
    }
}

fn is_arxiv(url: &Url) -> bool {
    let host = url.domain().unwrap_or_default().trim_end_matches('.');
    host == "arxiv.org" || host.ends_with(".arxiv.org")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(given: &[(&str, &str)]) -> Result<Settings, BadSetting> {
        Settings::read(|name| {
            let name = name.strip_prefix("OUTRIDER_ARXIV_")?;
            Some(given.iter().find(|pair| pair.0 == name)?.1.into())
        })
    }

    #[test]
    fn only_servers_of_ones_own_may_be_asked_faster() {
        let fast = ("INTERVAL_MS", "10");
        let (oai, url) = (("OAI_URL", "http://a.test/oai"), ("URL", "http://a.test/x"));
        let own = read(&[fast, oai, url]).unwrap();
        assert_eq!((own.interval.as_millis(), own.url.path()), (10, "/x/"));
        assert!(read(&[fast, oai]).is_err());
        assert!(read(&[fast, url]).is_err());
        assert!(read(&[fast, oai, ("URL", "https://ARXIV.org.")]).is_err());
        assert_eq!(read(&[]).unwrap().interval.as_secs(), 3);
    }

    #[test]
    fn categories_have_a_default_and_can_be_switched_off() {
        for (listed, count) in [(" ", 6), ("None", 0), ("cs.RO, cs.ro hep-th,", 2)] {
            let settings = read(&[("CATEGORIES", listed)]).unwrap();
            assert_eq!(settings.categories.len(), count, "{listed}");
        }
    }
}
