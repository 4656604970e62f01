//! The App's key, and the checking of JWTs signed with it.

use std::process::Command;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use rustls::pki_types::PrivatePkcs1KeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;

pub(crate) const APP_ID: u64 = 4242;
const MAX_LIFETIME_SECONDS: i64 = 600;

pub(crate) static PEM: LazyLock<String> = LazyLock::new(|| {
    let output = Command::new("openssl")
        .args(["genrsa", "-traditional", "2048"])
        .output();
    let output = output.expect("the `openssl` command; install OpenSSL 3");
    assert!(output.status.success(), "openssl genrsa failed: {output:?}");
    String::from_utf8_lossy(&output.stdout).into()
});

static PUBLIC_KEY: LazyLock<UnparsedPublicKey<Vec<u8>>> = LazyLock::new(|| {
    let der = PrivatePkcs1KeyDer::from_pem_slice(PEM.as_bytes()).expect("a PKCS#1 key");
    let pair = RsaKeyPair::from_der(der.secret_pkcs1_der()).expect("an RSA key");
    UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, pair.public().as_ref().into())
});

/// The error is the message of the 401.
pub(crate) fn verify(jwt: &str) -> Result<(), &'static str> {
    let claims = signed_claims(jwt).ok_or("A JSON web token could not be decoded")?;
    check_claims(&claims, Timestamp::now().as_second())
}

fn check_claims(claims: &Value, now: i64) -> Result<(), &'static str> {
    if claims["iss"] != APP_ID && claims["iss"].as_str() != Some(&APP_ID.to_string()) {
        return Err("'Issuer' claim ('iss') names no App with this key");
    }
    if claims["iat"].as_i64().is_none_or(|issued| issued > now) {
        return Err("'Issued at' claim ('iat') must be a time in the past");
    }
    let lifetime = claims["exp"].as_i64().map(|expiry| expiry - now);
    if !lifetime.is_some_and(|seconds| (1..=MAX_LIFETIME_SECONDS).contains(&seconds)) {
        return Err("'Expiration time' claim ('exp') must be within the next ten minutes");
    }
    Ok(())
}

fn signed_claims(jwt: &str) -> Option<Value> {
    let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).ok();
    let parse = |part| serde_json::from_slice::<Value>(&decode(part)?).ok();
    let (signed, signature) = jwt.rsplit_once('.')?;
    let (header, claims) = signed.split_once('.')?;
    PUBLIC_KEY
        .verify(signed.as_bytes(), &decode(signature)?)
        .ok()?;
    (parse(header)?["alg"] == "RS256").then(|| parse(claims))?
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_jwt_must_be_issued_already_and_expire_within_ten_minutes() {
        let accepted =
            |iat, exp| check_claims(&json!({"iss": APP_ID, "iat": iat, "exp": exp}), 1000).is_ok();
        assert!(accepted(940, 1600));
        assert!(!accepted(1001, 1500));
        assert!(!accepted(940, 1601));
        assert!(!accepted(400, 1000));
    }
}
