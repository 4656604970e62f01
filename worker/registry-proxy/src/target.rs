//! Which paths a client may ask for. Each protocol's other routes, such as an account's, stay shut.

use percent_encoding::percent_decode_str;

use crate::Kind;

/// Has room for a sealed link to a signed address.
const MAX_PATH_BYTES: usize = 8 << 10;
/// The route of crate downloads below a Cargo registry's. No index file starts like this.
pub(crate) const CRATE_FILES: &str = "crate-files";

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Target<'a> {
    /// A path below the registry, whose answer is passed on as it is.
    File(String),
    /// A path below the registry, whose answer has links.
    Page(String),
    /// A file by its name on a Python project's page, for a lockfile that names another host.
    Listed {
        project: &'a str,
        file: &'a str,
    },
    CargoConfig,
    Crate {
        name: &'a str,
        version: &'a str,
        checksum: &'a str,
    },
}

/// The decoded parts of a path, if none of them could mean more than a name to any server.
pub(crate) fn segments(path: &str) -> Option<Vec<String>> {
    let decoded = percent_decode_str(path).decode_utf8().ok()?;
    let inner = decoded.strip_prefix('/')?;
    let parts = inner.strip_suffix('/').unwrap_or(inner).split('/');
    let is_name = |part: &str| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-+~@!=".contains(&byte);
        part.bytes().all(is_plain) && part.bytes().any(|byte| byte != b'.')
    };
    (path.len() <= MAX_PATH_BYTES && parts.clone().all(is_name))
        .then(|| parts.map(String::from).collect())
}

pub(crate) fn classify<'a>(kind: Kind, parts: &[&'a str]) -> Option<Target<'a>> {
    let file = || Target::File(parts.join("/"));
    Some(match (kind, parts) {
        (Kind::Pypi, [project]) => Target::Page(format!("{project}/")),
        (Kind::Pypi, &[project, file]) => Target::Listed { project, file },

        (Kind::Cargo, ["config.json"]) => Target::CargoConfig,
        // Parts of a name become folders, so dots in it could lead out of the registry.
        (Kind::Cargo, [CRATE_FILES, name, ..]) if name.contains('.') => return None,
        (Kind::Cargo, &[CRATE_FILES, name, version, checksum]) => Target::Crate {
            name,
            version,
            checksum,
        },
        (Kind::Cargo, [folders @ .., name]) if folders.join("/") == crate_prefix(name) => file(),

        (Kind::Npm, [first, ..]) if first.starts_with(['-', '_']) => return None,
        (Kind::Npm, [name]) => Target::Page((*name).into()),
        (Kind::Npm, [scope, name]) if scope.starts_with('@') => {
            Target::Page(format!("{scope}%2f{name}"))
        }
        (Kind::Npm, [.., name]) if name.ends_with(".tgz") => file(),
        // GitHub's form.
        (Kind::Npm, ["download", scope, _, _, _]) if scope.starts_with('@') => file(),

        (Kind::Go, [_, .., "@v", _] | [_, .., "@latest"]) => file(),

        (Kind::Conda, [_platform, _] | [_platform, "shards", _]) => file(),
        _ => return None,
    })
}

/// The folders of a crate in Cargo's index. `name` is ASCII.
pub(crate) fn crate_prefix(name: &str) -> String {
    match name.len() {
        length @ ..=2 => length.to_string(),
        3 => format!("3/{}", &name[..1]),
        _ => format!("{}/{}", &name[..2], &name[2..4]),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use url::Url;

    use super::*;

    const PIECE: &str = r"(/|/|\.|\.\.|%2e|%2E|%2f|%5c|\\|%25|%00|;|:|\?|#|@|@v|a|ab|x\.tgz|é)";

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 3000,
            ..Config::default()
        })]

        #[test]
        fn no_path_leaves_its_registry(pieces in prop::collection::vec(PIECE, 1..8)) {
            let base = Url::parse("https://registry.invalid/team/").unwrap();
            let parts = segments(&format!("/{}", pieces.concat())).unwrap_or_default();
            let parts: Vec<_> = parts.iter().map(String::as_str).collect();
            for kind in [Kind::Pypi, Kind::Cargo, Kind::Npm, Kind::Go, Kind::Conda] {
                if let Some(Target::File(path) | Target::Page(path)) = classify(kind, &parts) {
                    prop_assert_eq!(String::from(base.join(&path).unwrap()), format!("{base}{path}"));
                }
            }
        }
    }
}
