//! The reference tables are made from the definitions. `UPDATE_DOCS=1 cargo test docs` rewrites them.

use std::path::Path;

use outrider_proto::Status;
use outrider_proto::inputs::{INPUTS, Support};

/// Compares the table under `heading` with `rows`.
fn assert_table(page: &str, heading: &str, rows: impl Iterator<Item = String>) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("docs")
        .join(page);
    let text = std::fs::read_to_string(&file).unwrap();
    let section = text.find(&format!("{heading}\n")).unwrap();
    let start = section + text[section..].find("---|\n").unwrap() + "---|\n".len();
    let length: usize = text[start..]
        .split_inclusive('\n')
        .take_while(|line| line.starts_with('|'))
        .map(str::len)
        .sum();
    let expected: String = rows.map(|row| row + "\n").collect();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(
            file,
            [&text[..start], &expected, &text[start + length..]].concat(),
        )
        .unwrap();
    } else {
        assert_eq!(
            text[start..start + length],
            expected,
            "run the tests with UPDATE_DOCS=1"
        );
    }
}

#[test]
fn the_inputs_page_is_current() {
    for (heading, support) in [
        ("# Inputs", Support::Used),
        ("## Accepted and unused", Support::Unused),
        ("## Refused", Support::DefaultOnly),
    ] {
        let rows = INPUTS
            .iter()
            .filter(|input| input.support == support)
            .map(|input| {
                format!(
                    "| `{}` | {} | {} | {} |",
                    input.name,
                    (input.expected)(),
                    input.default,
                    input.help
                )
            });
        assert_table("inputs.md", heading, rows);
    }
}

#[test]
fn the_statuses_page_is_current() {
    let rows = Status::all().map(|status| {
        format!(
            "| `{status}` | {} | {} |",
            u8::from(status.is_red()),
            status.meaning()
        )
    });
    assert_table("statuses.md", "# Statuses", rows);
}
