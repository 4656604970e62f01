//! The names of classes and modules.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

const MAX_BYTES: usize = 40_000;

#[derive(Default)]
pub(crate) struct Names {
    seen: BTreeSet<String>,
    in_order: Vec<String>,
    bytes: usize,
}

impl Names {
    pub(crate) fn add_file(&mut self, path: &str, text: &str) {
        static CLASS: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?-u)(?:class|struct) [A-Z]\w{2,60}"));
        let module = path.rsplit_once('.').map_or(path, |(module, _)| module);
        let classes = CLASS.find_iter(text);
        let classes = classes.filter_map(|found| found.as_str().split(' ').nth(1));
        for name in module.split('/').chain(classes) {
            self.add(words(name));
        }
    }

    fn add(&mut self, name: String) {
        if name.len() > 1 && self.bytes + name.len() < MAX_BYTES && self.seen.insert(name.clone()) {
            self.bytes += name.len() + r#""","#.len();
            self.in_order.push(name);
        }
    }

    pub(crate) fn list(self) -> Vec<String> {
        self.in_order
    }
}

/// `KVCacheQuantizer` and `kv_cache_quantizer` both give `kv cache quantizer`. `LoRA` stays whole.
fn words(name: &str) -> String {
    let bytes = name.as_bytes();
    let is_lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
    let mut words = String::new();
    for (at, byte) in bytes.iter().enumerate() {
        let starts_word = byte.is_ascii_uppercase()
            && (is_lower(at + 1) && is_lower(at + 2)
                || at >= 2 && is_lower(at - 1) && is_lower(at - 2));
        if (starts_word || !byte.is_ascii_alphanumeric()) && !words.ends_with(' ') {
            words.push(' ');
        }
        if byte.is_ascii_alphanumeric() {
            words.push(byte.to_ascii_lowercase().into());
        }
    }
    words.trim().into()
}
