//! Finds the Debian mirror among the system's apt sources.

use anyhow::Result;
use tokio::process::Command;

use crate::stdout_of;

/// The sources that may be a Debian mirror, likeliest first.
///
/// apt itself reads the sources, in either format, and needs no package lists for that.
pub(crate) async fn candidates() -> Result<Vec<String>> {
    let sources = stdout_of(Command::new("apt-get").args([
        "indextargets",
        "--no-release-info",
        "--format=$(RELEASE) $(REPO_URI)",
        "Identifier: Packages",
        "Component: main",
    ]))
    .await?;
    let os_release = tokio::fs::read_to_string("/etc/os-release").await?;
    let ranked = rank(&sources, &os_release);
    Ok(ranked.into_iter().flat_map(expand).collect())
}

/// Vendors also publish `CODENAME main`, but only Debian has `-updates` beside it.
fn rank<'a>(sources: &'a str, os_release: &str) -> Vec<&'a str> {
    let codename = os_release
        .lines()
        .find_map(|line| line.strip_prefix("VERSION_CODENAME="));
    let is_release = |suite: &str| {
        Some(suite) == codename
            || ["oldstable", "stable", "testing", "unstable", "sid"].contains(&suite)
    };
    let sources: Vec<_> = sources
        .lines()
        .filter_map(|line| line.split_once(' '))
        .collect();
    let has_updates = |url| {
        sources
            .iter()
            .any(|&(suite, other)| other == url && suite.ends_with("-updates"))
    };
    let mut urls: Vec<_> = sources
        .iter()
        .filter(|(suite, _)| is_release(suite))
        .map(|&(_, url)| url)
        .collect();
    urls.sort_by_key(|&url| (!has_updates(url), !url.ends_with("/debian/"), url));
    urls.dedup();
    urls
}

/// Debian's cloud images name a file of mirrors, which a container could not read.
fn expand(url: &str) -> Vec<String> {
    let Some(path) = url.strip_prefix("mirror+file:") else {
        return vec![url.to_owned()];
    };
    let list = std::fs::read_to_string(path.trim_end_matches('/')).unwrap_or_default();
    list.lines()
        .filter_map(|line| line.split_whitespace().next())
        .filter(|url| !url.starts_with('#'))
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const OS_RELEASE: &str = "ID=debian\nVERSION_CODENAME=bookworm\n";

    #[test]
    fn the_mirror_ranks_above_a_vendor_with_the_same_suite() {
        let sources = "bookworm https://a-vendor.invalid/debian/\n\
                       nodistro https://b-vendor.invalid/\n\
                       bookworm-security https://company.invalid/security/\n\
                       bookworm https://company.invalid/proxy/\n\
                       bookworm https://company.invalid/proxy/\n\
                       bookworm-updates https://company.invalid/proxy/\n";
        assert_eq!(
            rank(sources, OS_RELEASE),
            [
                "https://company.invalid/proxy/",
                "https://a-vendor.invalid/debian/"
            ]
        );
    }

    #[test]
    fn a_mirror_list_is_read() {
        let list = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(
            &list,
            "# nearest first\nhttp://a.invalid/d\tpriority:1\n\nhttp://b.invalid/d\n",
        )
        .unwrap();
        let url = format!("mirror+file:{}/", list.path().display());
        assert_eq!(expand(&url), ["http://a.invalid/d", "http://b.invalid/d"]);
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn each_source_of_this_release_is_offered_once(
            sources in prop::collection::vec(("bookworm(-updates|-security)?", "[a-c](/debian/)?"), 0..12)
        ) {
            let text: String = sources.iter().map(|(suite, url)| format!("{suite} {url}\n")).collect();
            let ranked = rank(&text, OS_RELEASE);
            for (_, url) in &sources {
                let expected = sources.contains(&("bookworm".into(), url.clone()));
                prop_assert_eq!(ranked.iter().filter(|found| *found == url).count(), usize::from(expected));
            }
        }
    }
}
