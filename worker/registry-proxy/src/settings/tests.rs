use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

type Pairs<'a> = &'a [(&'a str, &'a str)];

/// A line for each registry: its name, address and credentials, as far as it has them.
fn read(kind: Kind, files: Pairs, variables: Pairs) -> Result<Vec<String>> {
    let home = tempfile::tempdir()?;
    for (name, text) in files {
        let path = home.path().join(name);
        fs::create_dir_all(path.parent().unwrap())?;
        fs::write(path, text)?;
    }
    let set = |settings: Settings, (name, value): &(&str, &str)| settings.with(name, value);
    let settings = variables.iter().fold(Settings::in_home(home.path()), set);
    let describe = |registry: Registry| {
        let credentials = registry.authorization.as_ref();
        let credentials = credentials.map(|value| value.to_str().unwrap());
        let parts = [registry.name(), Some(registry.url.as_str()), credentials];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    Ok(settings
        .registries(kind)?
        .into_iter()
        .map(describe)
        .collect())
}

#[test]
fn the_public_registries_are_the_default_and_get_no_credentials() {
    let files = [
        (
            ".cargo/credentials.toml",
            "[registry]\ntoken = 'to publish'",
        ),
        (".netrc", "default login me password secret"),
    ];
    for (kind, url) in [
        (Kind::Pypi, "https://pypi.org/simple/"),
        (Kind::Cargo, "https://index.crates.io/"),
        (Kind::Npm, "https://registry.npmjs.org/"),
        (Kind::Go, "https://proxy.golang.org/"),
        (Kind::Conda, "https://conda.anaconda.org/conda-forge/"),
    ] {
        assert_eq!(read(kind, &files, &[]).unwrap(), [url]);
    }
}

#[test]
fn pip_and_uv_are_followed() {
    let pip = "\u{feff}[global]\r\nindex_url = https://a:b%40@main.invalid/simple\r\n\
               extra-index-url =\r\n  https://one.invalid\r\n  /srv/wheels\r\n  https://two.invalid\r\n";
    let files = [
        (
            "etc/pip.conf",
            "[global]\nindex-url = https://weaker.invalid",
        ),
        (".config/pip/pip.conf", pip),
        (
            ".config/uv/uv.toml",
            "[[index]]\nname = 'our-own'\nurl = 'https://uv.invalid'",
        ),
        (
            ".netrc",
            "machine x password y\nmachine two.invalid\n  login a\n  password c",
        ),
    ];
    let variables = [("UV_INDEX_OUR_OWN_PASSWORD", "d")];
    assert_eq!(
        read(Kind::Pypi, &files, &variables).unwrap(),
        [
            "https://main.invalid/simple/ Basic YTpiQA==",
            "https://uv.invalid/ Basic OmQ=",
            "https://one.invalid/",
            "https://two.invalid/ Basic YTpj",
        ]
    );
    let variables = [("PIP_INDEX_URL", "https://variable.invalid")];
    let registries = read(Kind::Pypi, &files, &variables).unwrap();
    assert_eq!(registries[0], "https://variable.invalid/");
}

#[test]
fn cargos_replacements_are_followed() {
    let config = "[source.crates-io]\nreplace-with = 'first'\n\
                  [source.first]\nreplace-with = 'our-mirror'\n\
                  [registries]\nour-mirror.index = 'sparse+https://mirror.invalid/index/'\n\
                  old.index = 'https://git.invalid/index.git'";
    let files = [
        (".cargo/config.toml", config),
        (
            ".cargo/credentials.toml",
            "[registries.our-mirror]\ntoken = 'Bearer t'",
        ),
    ];
    let mirror = "https://mirror.invalid/index/ Bearer t";
    assert_eq!(
        read(Kind::Cargo, &files, &[]).unwrap(),
        [mirror.into(), format!("our-mirror {mirror}")]
    );
}

#[test]
fn npms_scopes_each_get_their_own_credentials() {
    let npmrc = "; ours\nregistry = \"https://npm.invalid/all\"\n\
                 @acme:registry=https://npm.invalid/teams/acme/\n\
                 @open:registry=https://npm.invalid.open.invalid/\n\
                 //npm.invalid/:_authToken=${TOKEN}\n\
                 //npm.invalid/teams/:username=a\n//npm.invalid/teams/:_password=Yw==\n";
    assert_eq!(
        read(Kind::Npm, &[(".npmrc", npmrc)], &[("TOKEN", "t")]).unwrap(),
        [
            "https://npm.invalid/all/ Bearer t",
            "@acme https://npm.invalid/teams/acme/ Basic YTpj",
            "@open https://npm.invalid.open.invalid/",
        ]
    );
}

#[test]
fn go_and_conda_are_followed() {
    let go = "GOPROXY=a.invalid|https://b.invalid/go,direct,off,https://c.invalid";
    assert_eq!(
        read(Kind::Go, &[(".config/go/env", go)], &[]).unwrap(),
        ["https://a.invalid/", "https://b.invalid/go/"]
    );
    for condarc in [
        "channel_alias: https://conda.invalid/",
        "custom_channels:\n  conda-forge: https://conda.invalid",
        "channels: [defaults, 'https://conda.invalid/conda-forge']",
    ] {
        let registries = read(Kind::Conda, &[(".condarc", condarc)], &[]).unwrap();
        assert_eq!(registries, ["https://conda.invalid/conda-forge/"]);
    }
}

#[test]
fn a_mirror_that_cannot_be_followed_is_an_error_that_quotes_no_secret() {
    let vendored = "source.crates-io.replace-with = 'here'\nsource.here.directory = 'hunter2'";
    for (kind, file, words) in [
        (
            Kind::Cargo,
            (".cargo/config.toml", vendored),
            "sparse+https://",
        ),
        (
            Kind::Cargo,
            (".cargo/credentials.toml", "token = hunter2"),
            "credentials.toml has a",
        ),
        (
            Kind::Npm,
            (".npmrc", "registry=ftp://a:hunter2@b.invalid"),
            "only http",
        ),
    ] {
        let error = format!("{:#}", read(kind, &[file], &[]).unwrap_err());
        assert!(
            error.contains(words) && !error.contains("hunter2"),
            "{error}"
        );
    }
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn another_hosts_login_is_never_taken(
        netrc in r"(machine other\.invalid |default |login a |password b |login machine |# machine pypi\.org\n|\n){0,12}"
    ) {
        let registries = read(Kind::Pypi, &[(".netrc", &netrc)], &[]).unwrap();
        prop_assert_eq!(registries, ["https://pypi.org/simple/"]);
    }
}
