use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use outrider_gates::{SecretMatch, SecretScanner};
use proptest::prelude::*;

use crate::support::*;

fn kinds(text: &str) -> Vec<&'static str> {
    SecretScanner::new([])
        .scan(text.as_bytes())
        .iter()
        .map(|found| found.kind)
        .collect()
}

fn pem(label: &str, body: &str) -> String {
    format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----")
}

fn credentials(seed: u64) -> Vec<(&'static str, String)> {
    let alnum = |length| random(ALNUM, length, seed);
    let hex = |length| random(HEX, length, seed);
    let url = |length| random(&format!("{ALNUM}-_"), length, seed);
    let jwt = format!("eyJ{}.eyJ{}.{}", alnum(33), alnum(120), url(342));
    let armoured = format!(
        "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{}\n\n{}",
        hex(32),
        alnum(64)
    );
    vec![
        ("anthropic_api_key", format!("sk-ant-api03-{}AA", url(93))),
        ("github_token", format!("ghu_{}", alnum(20))),
        ("github_token", format!("ghs_1234567_{jwt}")),
        (
            "github_pat",
            format!("github_pat_{}_{}", alnum(22), random(ALNUM, 59, !seed)),
        ),
        ("model_api_key", format!("gsk_{}", alnum(52))),
        ("docker_token", format!("dckr_pat_{}", url(27))),
        ("shopify_token", format!("shpat_{}", hex(32))),
        (
            "discord_webhook",
            format!("https://discord.com/api/webhooks/1093/{}", url(68)),
        ),
        ("assigned_credential", format!("apiKey: \"7{}\"", alnum(31))),
        ("assigned_credential", format!("DB_PASSWORD=7{}", alnum(23))),
        ("gitlab_token", format!("glpat-{}", alnum(20))),
        ("remyx_api_key", format!("rmxu_{}", alnum(32))),
        ("openai_api_key", format!("sk-proj-{}", url(156))),
        (
            "openai_api_key",
            format!("sk-{}T3BlbkFJ{}", alnum(20), random(ALNUM, 20, !seed)),
        ),
        ("openrouter_api_key", format!("sk-or-v1-{}", hex(64))),
        ("moonshot_api_key", format!("sk-{}", alnum(48))),
        ("model_api_key", format!("sk-{}", hex(32))),
        ("zai_api_key", format!("{}.{}", hex(32), alnum(16))),
        ("linear_api_key", format!("lin_api_{}", alnum(40))),
        (
            "huggingface_token",
            format!("hf_{}", random(&ALNUM[..52], 34, seed)),
        ),
        (
            "wandb_api_key",
            format!("os.environ[\"WANDB_API_KEY\"] = \"{}\"", hex(40)),
        ),
        ("wandb_api_key", format!("wandb.login(key='{}')", hex(40))),
        ("wandb_api_key", format!("wandb_v1_{}", alnum(77))),
        (
            "aws_access_key",
            format!("AKIA{}", alnum(16).to_uppercase()),
        ),
        (
            "aws_secret_key",
            format!("aws_secret_access_key = {}/+", alnum(38)),
        ),
        (
            "azure_key",
            format!("AccountName=a;AccountKey={}==", alnum(86)),
        ),
        ("google_api_key", format!("AIza{}", url(35))),
        ("google_oauth_secret", format!("GOCSPX-{}", url(28))),
        ("digitalocean_token", format!("dop_v1_{}", hex(64))),
        ("stripe_key", format!("rk_live_{}", alnum(24))),
        (
            "slack_token",
            format!("xoxp-1234567890-1234567890-{}", hex(32)),
        ),
        (
            "slack_webhook",
            format!("https://hooks.slack.com/services/T01/B02/{}", alnum(24)),
        ),
        ("sendgrid_api_key", format!("SG.{}.{}", url(22), url(43))),
        ("npm_token", format!("npm_{}", alnum(36))),
        ("pypi_token", format!("pypi-AgE{}", url(150))),
        ("private_key", pem("PRIVATE KEY", &alnum(64))),
        ("private_key", pem("RSA PRIVATE KEY", &armoured)),
        (
            "private_key",
            pem("PGP PRIVATE KEY BLOCK", &format!("\n{}", alnum(64))),
        ),
        ("jwt", jwt),
        (
            "authorization_header",
            format!("{{\"authorization\": \"Bearer {}\"}}", alnum(16)),
        ),
        ("bearer_token", format!("Bearer {}", url(32))),
        ("env_var_leak", format!("INPUT_GITHUB_TOKEN={}", alnum(16))),
        (
            "env_var_leak",
            format!("const REMYX_API_KEY: &str = \"{}\";", hex(32)),
        ),
        (
            "env_var_leak",
            format!("os.getenv(\"ZAI_API_KEY\", \"{}\")", alnum(24)),
        ),
        (
            "url_password",
            format!("redis://:{}@localhost:6379", alnum(24)),
        ),
        (
            "url_password",
            format!("mysql://app:Qz7{}@db.corp.internal/app", alnum(8)),
        ),
    ]
}

#[test]
fn each_kind_is_found_once_in_plain_text_and_inside_json() {
    for (kind, secret) in (0..20).flat_map(credentials) {
        let json = serde_json::json!({ "text": format!("output\n{secret}\nmore") }).to_string();
        let twice = serde_json::json!({ "result": json }).to_string();
        for text in [format!("\x1b[1m{secret}"), secret, json, twice] {
            assert_eq!(kinds(&text), [kind], "{text}");
        }
    }
}

#[test]
fn a_match_tells_the_line_and_the_length() {
    let text = format!(
        "a\r\n\nGITHUB_TOKEN={}\n{}",
        github_token(1),
        github_token(2)
    );
    let found = |line| SecretMatch {
        kind: "github_token",
        line,
        length: 40,
    };
    assert_eq!(
        SecretScanner::new([]).scan(text.as_bytes()),
        [found(3), found(4)]
    );
}

#[test]
fn placeholders_and_look_alikes_pass() {
    // `|` keeps these from tripping other scanners.
    let texts = "
        gh|p_XXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXX
        gh|p_1234567890abcdefghijklmnopqrstuvwxyz
        gh|p_A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8
        gh|p_16C7e42F292c6912E7710c838347Ae178B4a
        gh|p_ThisValueStandsForYourOwnOne
        gh|s_[A-Za-z0-9_.]{36,}
        sk-|ant-api03-put-the-value-from-the-console
        sk-|ant-test-0f3k2j1h4g5f6d7s8a9q
        sk-|deadbeefdeadbeefdeadbeefdeadbeef
        task-|ant-colony-optimization-v2-baseline
        AK|IAI44QH8DHBEXAMPLE
        aws_secret_|access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY
        xo|xb-0000000000-0000000000-your-bot-value
        hf|_hub_download hf|_AutoModelForSequenceClassification
        GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
        GITHUB_TOKEN=$INSTALLATION_CREDENTIAL_2
        GITHUB_TOKEN = gh.mintV4JWTForApp(id)
        ANTHROPIC_API_KEY = settings.providers.anthropicValue
        const OPENAI_API_KEY = process.env.OPENAI_API_KEY;
        ANTHROPIC_API_KEY=/run/credentials/anthropic
        apiKey = settingsForOAuth2Provider
        password = sha256HexDigestOfInput(text)
        Authorization: Bearer YOUR_ACCESS_VALUE_GOES_IN
        Authorization: Bearer <installation-credential>
        postgres:|//user:password@localhost
        postgres:|//postgres:postgres@db.corp.internal/app
        postgres:|//app:${DB_PW}@db.corp.internal postgres:|//app:$DbPw2024x@db.corp.internal
        amqp:|//app:Winter2024@broker:5672
        https://host.invalid:8443/users/someone@example.com
        ey|JhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.dozjgNryP4J3jVmNHl0w5N_XgL0n3I9PlFUP0THsR8U
    ";
    let hex = |length| random(HEX, length, 1);
    let made = [
        pem("PRIVATE KEY", "..."),
        pem("PRIVATE KEY", &format!("{}...", random(ALNUM, 40, 1))),
        pem("CERTIFICATE", &random(ALNUM, 64, 1)),
        pem("PUBLIC KEY", &random(ALNUM, 64, 1)),
        format!(
            "task-{} {}.{}.js sha256:{}",
            hex(32),
            hex(32),
            hex(16),
            hex(64)
        ),
    ];
    for text in texts
        .replace('|', "")
        .lines()
        .chain(made.iter().map(String::as_str))
    {
        assert_eq!(kinds(text), [""; 0], "{text}");
    }
}

#[test]
fn a_prefix_inside_encoded_data_is_chance() {
    let data = random(ALNUM, 100, 1);
    assert_eq!(
        kinds(&format!(
            "{data}{} {data}-sk-{}",
            github_token(2),
            random(ALNUM, 48, 3)
        )),
        [""; 0]
    );
    assert_eq!(
        kinds(&format!("20260317T094512Z-backup_{}", github_token(2))),
        ["github_token"]
    );
}

#[test]
fn short_literals_are_ignored() {
    let scanner = SecretScanner::new(["", "1234567", "         "].map(str::to_owned));
    assert_eq!(scanner.scan(b"1234567          "), []);
}

#[test]
fn a_literal_is_found_in_wrapped_base64() {
    let literal = random(ALNUM, 100, 1);
    let mut wrapped = STANDARD.encode(format!("{literal}\n"));
    wrapped.insert(76, '\n');
    assert_eq!(
        SecretScanner::new([literal]).scan(wrapped.as_bytes()).len(),
        1
    );
}

/// A quadratic rule would not finish.
#[test]
fn repeated_prefixes_are_read_in_one_pass() {
    let header = "-----BEGIN PRIVATE";
    let fields = format!("{header} KEY-----Comment: ");
    for prefix in [
        "eyJ",
        "-eyJ",
        "sk-",
        "ghs_1_",
        "xoxb-1-",
        "://a:",
        "GH_TOKEN=",
        "Bearer ",
        &fields,
    ] {
        assert_eq!(
            kinds(&prefix.repeat(200_000 / prefix.len())),
            [""; 0],
            "{prefix}"
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_literal_is_found_in_every_encoding(
        literal in r#"[a-z"\\é?>]{4}[ -~\n]{0,20}[a-z~]{4}"#,
        before in "[ -~]{0,5}",
        after in "[ -~]{0,5}",
    ) {
        let scanner = SecretScanner::new([format!("{literal}\n")]);
        let plain = format!("{before}{literal}{after}");
        let json = serde_json::to_string(&plain).unwrap();
        for text in [STANDARD.encode(&plain), URL_SAFE.encode(&plain), hex::encode(&plain), json, plain] {
            let found = scanner.scan(text.as_bytes());
            prop_assert_eq!(found.first().map(|found| found.kind), Some("run_secret"), "{}", text);
        }
    }

    #[test]
    fn a_token_is_found_between_any_bytes(before: Vec<u8>, after: Vec<u8>, seed: u64) {
        let bytes = [&before[..], github_token(seed).as_bytes(), b" ", &after].concat();
        let line = 1 + before.iter().filter(|byte| **byte == b'\n').count() as u32;
        let expected = SecretMatch { kind: "github_token", line, length: 40 };
        prop_assert_eq!(SecretScanner::new([]).scan(&bytes), [expected]);
    }
}
