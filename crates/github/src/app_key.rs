use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use secrecy::SecretString;
use serde_json::{Value, json};

use crate::Error;

// GitHub refuses a JWT issued in its future or expiring more than ten minutes ahead. These
// leave room for a clock that is a minute fast or several minutes slow.
const BACKDATE_SECONDS: i64 = 60;
const LIFETIME_SECONDS: i64 = 9 * 60;

/// A GitHub App's ID and private key.
#[derive(Clone)]
pub struct AppKey {
    issuer: Value,
    key: Arc<RsaKeyPair>,
}

impl AppKey {
    /// `app_id` is the App ID or the client ID. `pem` is an RSA key in PKCS#1 or PKCS#8 form,
    /// whose line breaks may be CRLF or a literal `\n`.
    pub fn new(app_id: &str, pem: &str) -> Result<Self, Error> {
        let app_id = app_id.trim();
        if app_id.is_empty() {
            return Err(Error::BadAppKey("the App ID is empty".into()));
        }
        let pem = pem.replace("\\r", "").replace("\\n", "\n");
        // The parser's own error is dropped because it can quote a line of the key.
        let key = match PrivateKeyDer::from_pem_slice(pem.trim().as_bytes()) {
            Ok(PrivateKeyDer::Pkcs1(der)) => RsaKeyPair::from_der(der.secret_pkcs1_der()),
            Ok(PrivateKeyDer::Pkcs8(der)) => RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()),
            _ => {
                return Err(Error::BadAppKey(
                    "the key is not an unencrypted RSA private key in PEM form".into(),
                ));
            }
        };
        let key = key.map_err(|reason| {
            Error::BadAppKey(format!("the key is not a sound RSA key ({reason})"))
        })?;
        Ok(Self {
            issuer: app_id.parse::<u64>().map_or(app_id.into(), Value::from),
            key: Arc::new(key),
        })
    }

    /// A fresh RS256 JWT that proves we are the App.
    pub(crate) fn jwt(&self) -> Result<SecretString, Error> {
        let now = Timestamp::now().as_second();
        let header = json!({"alg": "RS256", "typ": "JWT"});
        let claims = json!({
            "iss": self.issuer,
            "iat": now - BACKDATE_SECONDS,
            "exp": now + LIFETIME_SECONDS,
        });
        let signed = [header, claims]
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        let random = SystemRandom::new();
        self.key
            .sign(
                &RSA_PKCS1_SHA256,
                &random,
                signed.as_bytes(),
                &mut signature,
            )
            .map_err(|_| Error::BadAppKey("signing with the key failed".into()))?;
        Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)).into())
    }
}

impl fmt::Debug for AppKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AppKey")
            .field("issuer", &self.issuer)
            .finish_non_exhaustive()
    }
}
