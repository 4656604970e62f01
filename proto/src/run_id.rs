use std::fmt;
use std::str::FromStr;

use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use crate::{BadInput, bad_input};

const LENGTH: usize = 12;
/// No look-alike letters, since people read ids aloud and type them.
const ALPHABET: &[u8] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// A run's name. It is safe as a NATS token, a folder name and a label.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RunId(String);

impl RunId {
    pub fn random() -> Self {
        let mut rng = rand::rng();
        let letters = (0..LENGTH).filter_map(|_| ALPHABET.choose(&mut rng));
        Self(letters.map(|&letter| char::from(letter)).collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for RunId {
    type Error = BadInput;

    fn try_from(id: String) -> Result<Self, BadInput> {
        let plain = |c: u8| c.is_ascii_lowercase() || c.is_ascii_digit();
        if id.len() == LENGTH && id.bytes().all(plain) {
            Ok(Self(id))
        } else {
            Err(bad_input!(
                "A run id is {LENGTH} lower-case letters or digits."
            ))
        }
    }
}

impl FromStr for RunId {
    type Err = BadInput;

    fn from_str(id: &str) -> Result<Self, BadInput> {
        id.to_owned().try_into()
    }
}

impl std::borrow::Borrow<str> for RunId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
