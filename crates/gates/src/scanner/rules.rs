//! The kinds of secret. Where two rules match the same text, the earlier one names it.

use bstr::ByteSlice;
use regex::bytes::Captures;

use super::plausible::{is_placeholder, is_random};
use super::rule::{Rule, Start};

const BASE64URL_20: &str = r"(?<body>[\w-]{20,})";
const ALNUM_20: &str = r"(?<body>[[:alnum:]]{20,})";
const ALNUM_32: &str = r"(?<body>[[:alnum:]]{32,})";

/// What follows a variable's name when a value is given to it, in code, configuration or JSON.
const ASSIGNMENT: &str = r#"(?x)
    \\* ["']? [\])]? [\ \t]*
    (?: :[\ \t]* (?:&'static\ |&)? [[:alpha:]]{1,10} [\ \t]* = | := | => | \|\| | \?\? | [:=,] )
    (?: [\s(]* \\* ["'`] | [\ \t]* )
    (?<body> [\w+/.-]{16,} ) (?<call> [(\[] )?
"#;

/// A PEM block's header, up to three fields, then its lines with any quoting between them.
const PRIVATE_KEY: &str = r#"(?x)
    [A-Z0-9\ ]{0,12} PRIVATE\ KEY (?:\ BLOCK)? -----
    (?: (?: \\[nr] | \W )* (?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80} ){0,3}
    (?: \\[nr] | b["'] | [^\w+/] | [+/]+[\s"'] )*
    (?<body> [[:alnum:]+/=]{32,} (?: (?: \\[nr] | b["'] | \W )+ [[:alnum:]+/=]{16,} )* )
"#;

pub const RULES: &[Rule] = &[
    token("anthropic_api_key", &["sk-ant-"], BASE64URL_20),
    token(
        "github_token",
        &["ghs_"],
        r"(?:[0-9]+|Iv[\w.]{8,24}?)_(?<body>[\w.-]{19,}[\w-])",
    ),
    token(
        "github_token",
        &["ghp_", "ghs_", "gho_", "gha_", "ghr_", "ghu_"],
        ALNUM_20,
    ),
    token("github_pat", &["github_pat_"], r"(?<body>\w{20,})"),
    token("gitlab_token", &["glpat-"], BASE64URL_20),
    token("remyx_api_key", &["rmxu_"], BASE64URL_20),
    token("openrouter_api_key", &["sk-or-v1-"], ALNUM_32),
    word(
        "openai_api_key",
        &["sk-proj-", "sk-svcacct-", "sk-admin-"],
        BASE64URL_20,
    ),
    word(
        "openai_api_key",
        &["sk-"],
        r"(?<body>[[:alnum:]]{20}T3BlbkFJ[[:alnum:]]{20,})",
    ),
    word(
        "moonshot_api_key",
        &["sk-", "sk-kimi-"],
        r"(?<body>[[:alnum:]]{48,})",
    ),
    word("model_api_key", &["sk-"], ALNUM_32),
    Rule {
        kind: "zai_api_key",
        prefixes: &["."],
        start: Start::AfterHex(32),
        tail: r"(?<body>[[:alnum:]]{16})\b",
        // Two hashes joined by a dot, as in a bundler's file names, have one letter case.
        is_real: |found| has_both_cases(&found["body"]) && !is_placeholder(&found["body"]),
    },
    token("linear_api_key", &["lin_api_", "lin_oauth_"], ALNUM_32),
    Rule {
        is_real: |found| has_both_cases(&found["body"]) && has_random_body(found),
        ..word(
            "huggingface_token",
            &["hf_", "api_org_"],
            r"(?<body>[[:alnum:]]{34,40})\b",
        )
    },
    word("model_api_key", &["gsk_", "xai-", "r8_", "pplx-"], ALNUM_32),
    token("docker_token", &["dckr_pat_", "dckr_oat_"], BASE64URL_20),
    token("shopify_token", &["shpat_", "shpss_", "shpca_"], ALNUM_32),
    token(
        "discord_webhook",
        &["discord.com/api/webhooks/", "discordapp.com/api/webhooks/"],
        r"[0-9]+/(?<body>[\w-]{60,})",
    ),
    token("wandb_api_key", &["wandb_v1_"], r"(?<body>\w{32,})"),
    Rule {
        // An id is all capitals and digits, so it may well read as one word.
        is_real: |found| !is_placeholder(&found["body"]),
        ..word(
            "aws_access_key",
            &["AKIA", "ASIA"],
            r"(?<body>[A-Z0-9]{16})\b",
        )
    },
    word(
        "google_api_key",
        &["AIza"],
        r"(?<body>[\w-]{35})(?:[^\w-]|$)",
    ),
    token("google_oauth_secret", &["GOCSPX-", "ya29."], BASE64URL_20),
    token(
        "digitalocean_token",
        &["dop_v1_", "doo_v1_", "dor_v1_"],
        ALNUM_32,
    ),
    word("stripe_key", &["sk_live_", "rk_live_", "whsec_"], ALNUM_20),
    token(
        "slack_token",
        &[
            "xoxb-", "xoxp-", "xoxa-", "xoxe-", "xoxr-", "xoxs-", "xapp-",
        ],
        r"(?:[0-9]+-)*(?<body>[[:alnum:]-]{16,})",
    ),
    token(
        "slack_webhook",
        &["hooks.slack.com/services/"],
        r"\w+/\w+/(?<body>[[:alnum:]]{20,})",
    ),
    word(
        "sendgrid_api_key",
        &["SG."],
        r"[\w-]{22}\.(?<body>[\w-]{43})",
    ),
    word("npm_token", &["npm_"], r"(?<body>[[:alnum:]]{36})\b"),
    token("pypi_token", &["pypi-AgE"], r"(?<body>[\w-]{50,})"),
    Rule {
        // The shortest real key, Ed25519, fills 64 characters. Manuals print less, then dots.
        is_real: |found| found["body"].len() >= 64 && has_random_body(found),
        ..token("private_key", &["-----BEGIN "], PRIVATE_KEY)
    },
    Rule {
        is_real: |found| !found["claims"].starts_with(JWT_IO_CLAIMS) && has_random_body(found),
        ..token(
            "jwt",
            &["eyJ"],
            r"[\w-]{5,}(?:\.(?<claims>[\w-]{8,})\.(?<body>[\w-]{8,}))?",
        )
    },
    assignment(
        "wandb_api_key",
        &["WANDB_API_KEY", "WANDB_KEY", "wandb.login(key"],
    ),
    assignment(
        "aws_secret_key",
        &["SECRET_ACCESS_KEY", "SecretAccessKey", "AWS_SECRET_KEY"],
    ),
    assignment(
        "azure_key",
        &["AccountKey", "SharedAccessKey", "AZURE_CLIENT_SECRET"],
    ),
    assignment("npm_token", &[":_authToken"]),
    assignment(
        "env_var_leak",
        &[
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "BACKBOARD_API_KEY",
            "CODEX_API_KEY",
            "GH_TOKEN",
            "GITHUB_TOKEN",
            "HF_TOKEN",
            "LINEAR_API_KEY",
            "MOONSHOT_API_KEY",
            "OPENAI_API_KEY",
            "OPENROUTER_API_KEY",
            "REMYX_API_KEY",
            "ZAI_API_KEY",
        ],
    ),
    Rule {
        is_real: is_generated_credential,
        ..named(
            "assigned_credential",
            &[
                "api_key",
                "apikey",
                "api-key",
                "api_token",
                "apitoken",
                "auth_token",
                "authtoken",
                "access_token",
                "accesstoken",
                "secret_key",
                "secretkey",
                "_secret",
                "clientsecret",
                "password",
            ],
            r#"(?:\\*["']?[ \t]*(?::=|[:=])[ \t]*\\*["'`]|=)(?<body>[[:alnum:]]{20,})(?:[\\"'`\s]|$)"#,
        )
    },
    named(
        "authorization_header",
        &["Authorization"],
        r#"[\\"'`\]:=,> \t]{1,12}(?i:Bearer)[ \t]+(?<body>[\w.~+/-]{16,})"#,
    ),
    named(
        "bearer_token",
        &["Bearer"],
        r"[ \t]+(?<body>[\w.~+/-]{32,})",
    ),
    Rule {
        is_real: is_real_url_password,
        ..named(
            "url_password",
            &["://"],
            r"[\w.%+~-]*:(?<body>[\w.%+~!$&*=^-]{8,})@(?<host>[\w.-]+)",
        )
    },
];

/// `{"sub":"1234567890"`, which starts the claims of the sample token that tutorials copy.
const JWT_IO_CLAIMS: &[u8] = b"eyJzdWIiOiIxMjM0NTY3ODkwI";

/// A secret with a prefix that ordinary words do not end in.
const fn token(kind: &'static str, prefixes: &'static [&'static str], tail: &'static str) -> Rule {
    Rule {
        kind,
        prefixes,
        start: Start::Anywhere,
        tail,
        is_real: has_random_body,
    }
}

const fn word(kind: &'static str, prefixes: &'static [&'static str], tail: &'static str) -> Rule {
    Rule {
        start: Start::Word,
        ..token(kind, prefixes, tail)
    }
}

const fn named(kind: &'static str, names: &'static [&'static str], tail: &'static str) -> Rule {
    Rule {
        start: Start::Name,
        ..token(kind, names, tail)
    }
}

const fn assignment(kind: &'static str, names: &'static [&'static str]) -> Rule {
    Rule {
        is_real: |found| found.name("call").is_none() && has_random_body(found),
        ..named(kind, names, ASSIGNMENT)
    }
}

fn has_random_body(found: &Captures) -> bool {
    is_random(&found["body"])
}

/// The name alone is weak evidence, so the value must be unlike both a word and a checksum.
fn is_generated_credential(found: &Captures) -> bool {
    let value = &found["body"];
    has_both_cases(value) && value.iter().any(u8::is_ascii_digit) && is_random(value)
}

fn has_both_cases(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_lowercase) && text.iter().any(u8::is_ascii_uppercase)
}

/// A generated password counts on any host; one that a person chose, only on a real host.
fn is_real_url_password(found: &Captures) -> bool {
    let (password, host) = (&found["body"], &found["host"]);
    let is_generated = password.len() >= 16 && is_random(password);
    let is_chosen = has_both_cases(password)
        && password.iter().any(u8::is_ascii_digit)
        && !is_placeholder(password);
    let is_sample_host = !host.contains(&b'.')
        || host.starts_with(b"127.")
        || host
            .split_str(".")
            .any(|label| matches!(label, b"example" | b"invalid" | b"localhost" | b"test"));
    !password.starts_with(b"$") && (is_generated || (is_chosen && !is_sample_host))
}
