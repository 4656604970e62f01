use outrider_github::{AppKey, Auth, GitHub};
use outrider_proto::{BadInput, bad_input};
use url::Url;

use super::{Found, Keys, Source, url_setting};

const APP_KEY: &str = "GITHUB_APP_PRIVATE_KEY";
const CHOSEN: [&str; 2] = ["OUTRIDER_GITHUB_TOKEN", APP_KEY];
/// Often set for other tools, and for github.com.
const AMBIENT: [&str; 2] = ["GITHUB_TOKEN", "GH_TOKEN"];

impl Keys {
    /// `server` is the web address in the repository's URL, if it had one.
    pub fn github(&self, server: Option<&Url>) -> Result<GitHub, BadInput> {
        let Some(key) = self.find(&[CHOSEN, AMBIENT].concat()) else {
            return Err(bad_input!(
                "There is no GitHub credential. Set GITHUB_TOKEN, or GITHUB_APP_ID and {APP_KEY}_FILE. \
                 A local path as --repo needs none."
            ));
        };
        let auth = match (key.name, key.among.get("GITHUB_APP_ID")) {
            (APP_KEY, Some(id)) => AppKey::new(id, key.value).map(Auth::App),
            (APP_KEY, None) => {
                return Err(bad_input!(
                    "{APP_KEY} is set without GITHUB_APP_ID. Set that too."
                ));
            }
            _ => Ok(Auth::Token(key.value.into())),
        };
        let api = self.api_url(&key, server)?;
        auth.and_then(|auth| GitHub::new(&api, auth))
            .map_err(|error| bad_input!("{}: {error}.", key.name))
    }

    fn api_url(&self, key: &Found, server: Option<&Url>) -> Result<Url, BadInput> {
        let configured = url_setting(key.among, "GITHUB_API_URL")?;
        let usual = configured
            .clone()
            .unwrap_or_else(|| "https://api.github.com".parse().expect("a valid constant"));
        let wanted = match server {
            Some(server) if server.origin() == usual.origin() => usual.clone(),
            Some(server) => api_of(server),
            None => url_setting(&self.run, "GITHUB_API_URL")?.unwrap_or_else(|| usual.clone()),
        };
        let follows_the_run =
            key.source == Source::Run && CHOSEN.contains(&key.name) && configured.is_none();
        if wanted.origin() == usual.origin() {
            Ok(usual)
        } else if follows_the_run {
            Ok(wanted)
        } else {
            Err(bad_input!(
                "{} is meant for {usual}, so it was not sent to {wanted}. If it belongs there, set \
                 GITHUB_API_URL={wanted} beside it.",
                key.name
            ))
        }
    }
}

fn api_of(server: &Url) -> Url {
    let host = server
        .host_str()
        .unwrap_or_default()
        .trim_start_matches("www.");
    let api = if host == "github.com" || host.ends_with(".ghe.com") {
        format!("https://api.{host}").parse()
    } else {
        server.join("/api/v3")
    };
    api.unwrap_or_else(|_| server.clone())
}

#[cfg(test)]
mod tests {
    use super::super::credentials;
    use super::*;

    fn api(keys: &Keys, server: &str) -> Result<String, BadInput> {
        let key = keys.find(&[CHOSEN, AMBIENT].concat()).unwrap();
        keys.api_url(&key, server.parse().ok().as_ref())
            .map(String::from)
    }

    #[test]
    fn a_token_goes_only_to_the_server_that_it_is_meant_for() {
        let of_run = |pairs| Keys {
            run: credentials(pairs),
            ..Keys::default()
        };
        let ambient = of_run(&[("GITHUB_TOKEN", "t")]);
        assert_eq!(api(&ambient, "").unwrap(), "https://api.github.com/");
        assert_eq!(
            api(&ambient, "https://github.com").unwrap(),
            "https://api.github.com/"
        );
        assert!(
            api(&ambient, "https://git.example")
                .unwrap_err()
                .0
                .contains("GITHUB_API_URL=https://git.example/api/v3")
        );

        let enterprise = of_run(&[
            ("GITHUB_TOKEN", "t"),
            ("GITHUB_API_URL", "https://git.example/api/v3"),
        ]);
        assert_eq!(api(&enterprise, "").unwrap(), "https://git.example/api/v3");
        assert_eq!(
            api(&enterprise, "https://git.example").unwrap(),
            "https://git.example/api/v3"
        );
        assert!(api(&enterprise, "https://github.com").is_err());
        assert!(api(&enterprise, "http://git.example").is_err());

        let chosen = of_run(&[("OUTRIDER_GITHUB_TOKEN", "t")]);
        assert_eq!(
            api(&chosen, "https://acme.ghe.com").unwrap(),
            "https://api.acme.ghe.com/"
        );
        assert!(
            api(
                &Keys {
                    worker: chosen.run,
                    ..Keys::default()
                },
                "https://git.example"
            )
            .is_err()
        );
    }
}
