//! Signing in as a GitHub App.

use std::process::Command;
use std::time::Duration;

use outrider_fake_github::{ACTIONS_LOGIN, APP_LOGIN, Fault, Method};
use outrider_github::{AppKey, Auth, Error};
use secrecy::ExposeSecret;

use crate::assert_fails;
use crate::rig::{PULL, REPO, Rig, issue, open_fence, open_issue, open_pull};

fn openssl(args: &[&str]) -> String {
    let output = Command::new("openssl").args(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn a_key_works_in_each_form_that_people_paste() {
    let rig = Rig::start().await;
    let pkcs1 = rig.fake.app_private_key_pem();
    let file = rig.work.dir.path().join("key.pem");
    std::fs::write(&file, &pkcs1).unwrap();
    let pkcs8 = openssl(&["pkcs8", "-topk8", "-nocrypt", "-in", file.to_str().unwrap()]);
    assert_ne!(pkcs1, pkcs8);
    for pem in [pkcs1, pkcs8] {
        for line_break in ["\n", "\r\n", "\\n", "\\r\\n"] {
            let pasted = format!("  {}", pem.replace('\n', line_break));
            let key = AppKey::new(&format!("{}\n", rig.fake.app_id()), &pasted).unwrap();
            rig.sign_in(Auth::App(key)).await.unwrap();
        }
    }
}

#[tokio::test]
async fn an_unusable_key_is_refused_and_a_key_is_never_shown() {
    let rig = Rig::start().await;
    let pem = rig.fake.app_private_key_pem();
    let line = pem.lines().nth(5).unwrap();
    let elliptic = openssl(&["genpkey", "-algorithm", "ed25519"]);
    for bad in [
        "",
        "key.pem",
        &pem[..900],
        &pem.replace(line, ""),
        &pem.replace('\n', " "),
        &elliptic,
    ] {
        assert_fails!(AppKey::new("1", bad), Error::BadAppKey(why) if !why.contains(line));
    }
    assert_fails!(AppKey::new(" ", &pem), Error::BadAppKey(_));
    let shown = format!("{:?}", AppKey::new("1", &pem).unwrap());
    assert_eq!(shown, "AppKey { issuer: Number(1), .. }");
}

#[tokio::test]
async fn another_apps_key_or_id_is_bad_credentials() {
    let rig = Rig::start().await;
    for key in [
        AppKey::new(&rig.fake.app_id(), &openssl(&["genrsa", "2048"])),
        AppKey::new("7", &rig.fake.app_private_key_pem()),
    ] {
        assert_fails!(
            rig.sign_in(Auth::App(key.unwrap())).await,
            Error::BadCredentials(_)
        );
    }
}

#[tokio::test]
async fn a_missing_installation_is_named() {
    let rig = Rig::start().await;
    rig.fake.configure(REPO, |repo| repo.app_installed = false);
    assert_fails!(rig.sign_in(rig.app_auth()).await, Error::AppNotInstalled(repo) if repo == REPO);
}

#[tokio::test]
async fn tokens_reach_one_repository_and_never_workflows() {
    let rig = Rig::start().await;
    rig.fake.add_repo("acme/other", rig.work.dir.path());
    let repo = rig.as_app().await;
    repo.git_token().await.unwrap();
    let tokens = rig.fake.installation_tokens();
    assert_eq!(tokens.len(), 2);
    for token in tokens {
        assert_eq!(token.repository_ids, Some(vec![repo.info.id]));
        let permissions: Vec<_> = token.permissions.keys().collect();
        assert_eq!(permissions, ["contents", "issues", "pull_requests"]);
    }
}

#[tokio::test]
async fn a_transferred_repository_is_not_confused_with_its_namesake() {
    let rig = Rig::start().await;
    rig.fake.add_repo("globex/widgets", rig.work.dir.path());
    rig.fake.rename(REPO, "globex/gadgets");
    let repo = rig.as_app().await;
    open_pull(&repo, PULL).await.unwrap();
    assert_eq!(rig.fake.pulls("globex/gadgets")[0].author, APP_LOGIN);
    let [scout, narrowed] = &rig.fake.installation_tokens()[..] else {
        panic!("expected two tokens");
    };
    assert_eq!(
        scout.permissions,
        [("metadata".into(), "read".into())].into()
    );
    assert_eq!(narrowed.repository_ids, Some(vec![repo.info.id]));
}

#[tokio::test]
async fn missing_permissions_show_before_any_spend() {
    let rig = Rig::start().await;
    rig.fake
        .set_app_permissions(&[("contents", "read"), ("pull_requests", "write")]);
    assert_fails!(
        rig.sign_in(rig.app_auth()).await,
        Error::MissingPermission {
            permission: "contents",
            ..
        }
    );

    rig.fake
        .set_app_permissions(&[("contents", "write"), ("pull_requests", "read")]);
    let repo = rig.as_app().await;
    assert_fails!(
        repo.require_pull_requests(),
        Error::MissingPermission {
            permission: "pull_requests",
            ..
        }
    );
    assert_fails!(open_issue(&repo).await, Error::Forbidden(_));
}

#[tokio::test]
async fn a_token_is_replaced_before_it_expires() {
    let rig = Rig::start().await;
    rig.fake.set_token_lifetime(Duration::from_secs(240));
    let repo = rig.as_app().await;
    rig.fake.set_token_lifetime(Duration::from_secs(3600));
    open_pull(&repo, PULL).await.unwrap();
    assert_eq!(rig.fake.installation_tokens().len(), 2);
    assert_eq!(rig.fake.count(Method::GET, "/pulls"), 1);
}

#[tokio::test]
async fn a_401_gets_one_new_token_and_no_more() {
    let rig = Rig::start().await;
    let repo = rig.as_app().await;
    rig.fake.expire_installation_tokens();
    open_pull(&repo, PULL).await.unwrap();
    assert_eq!(rig.fake.installation_tokens().len(), 2);

    rig.fake.fail(Method::GET, "/issues", 9, Fault::Status(401));
    assert_fails!(open_issue(&repo).await, Error::BadCredentials(_));
    assert_eq!(rig.fake.count(Method::GET, "/issues"), 2);
}

#[tokio::test]
async fn every_minted_token_is_a_held_secret() {
    let rig = Rig::start().await;
    let repo = rig.as_app().await;
    let newest = repo.clone().git_token().await.unwrap();
    let minted = rig.fake.installation_tokens().into_iter();
    let minted: Vec<_> = minted.map(|minted| minted.token).collect();
    assert_eq!(repo.held_secrets(), minted);
    assert_eq!(minted[1], newest.expose_secret());
    assert!(!format!("{repo:?}").contains("ghs_"));
}

#[tokio::test]
async fn an_app_token_minted_elsewhere_still_finds_its_issue() {
    let rig = Rig::start().await;
    let token = rig.as_app().await.git_token().await.unwrap();
    let repo = rig.sign_in(Auth::Token(token)).await.unwrap();
    let bot = repo.bot().await.unwrap();
    assert_eq!(bot.login, ACTIONS_LOGIN);
    for _ in 0..2 {
        repo.open_issue_once(issue(), &bot.login, false, open_fence)
            .await
            .unwrap();
    }
    assert_eq!(rig.fake.issues(REPO).len(), 1);
}
