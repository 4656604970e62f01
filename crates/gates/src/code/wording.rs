//! The rule and the sentence for each kind of fact.

use outrider_code::{GapKind, MAX_SOURCE_BYTES, TestChangeKind};

pub fn gap(kind: GapKind) -> (&'static str, String) {
    let (rule, message) = match kind {
        GapKind::InvalidSyntax => (
            "invalid_syntax",
            "The syntax is invalid at or just after this line; correct it.",
        ),
        GapKind::UnsupportedLanguage => (
            "unsupported_language",
            "This gate reads only Python, Rust, TypeScript, JavaScript and Go; review this file yourself.",
        ),
        GapKind::Binary => (
            "binary",
            "This source file holds binary data; save it as UTF-8 text, or rename it.",
        ),
        GapKind::TooLarge => {
            let limit = MAX_SOURCE_BYTES >> 20;
            return (
                "too_large",
                format!(
                    "This source file is over {limit} MiB and was not read; split it, or review it yourself."
                ),
            );
        }
        GapKind::Absent => (
            "absent",
            "The gate needs this, but the repository lacks its content; fetch it, or use a clone made without `--filter`.",
        ),
        GapKind::OverBudget => (
            "over_budget",
            "The gate reached its limit of time or memory here; split the change, or review it yourself.",
        ),
    };
    (rule, message.to_owned())
}

pub fn test_change(name: &str, kind: &TestChangeKind) -> (&'static str, String) {
    let test = match name {
        "" => "this file's tests".to_owned(),
        _ => format!("`{name}`"),
    };
    match kind {
        TestChangeKind::Removed => (
            "test_removed",
            format!(
                "The test {test}, which was at this line, is gone; restore it, or say why it no longer applies."
            ),
        ),
        TestChangeKind::Disabled { marker } => (
            "test_skipped",
            format!(
                "A new `{marker}` can keep {test} from running or from failing; remove it, or say why it is needed."
            ),
        ),
        TestChangeKind::Focused { marker } => (
            "test_focused",
            format!("`{marker}` on {test} switches off the other tests; remove it."),
        ),
        TestChangeKind::FewerAssertions { before, after } => (
            "test_weakened",
            format!(
                "The assertions that can fail in {test} went from {before} to {after}; restore them, or say why they no longer apply."
            ),
        ),
        TestChangeKind::LooserAssertions => (
            "test_weakened",
            format!(
                "An exact assertion in {test} became a looser one; compare with the expected value again."
            ),
        ),
    }
}
