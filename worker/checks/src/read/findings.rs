//! The lines that linters, compilers and formatters print.

use super::Collector;
use crate::text::regex;

/// Reads `FILE:LINE:COLUMN: MESSAGE`, and TypeScript's `FILE(LINE,COLUMN): MESSAGE`.
pub fn located(line: &str, out: &mut Collector) {
    let finding =
        regex!(r"^(?:vet: )?\s*(\S.*?\.\w+)(?::(?:cell \d+:)?(\d+)(?::\d+)?|\((\d+),\d+\)): (.+)");
    let Some(found) = finding.captures(line) else {
        return;
    };
    let number = found.get(2).or(found.get(3));
    let number = number.and_then(|number| number.as_str().parse().ok());
    // Ruff's mark for "fixable" can come and go with the code around a finding.
    let message = found[4].replacen("[*] ", "", 1);
    if !message.starts_with("note:") {
        out.add_finding(&found[1], number, &message, "");
    }
}

/// Reads a line that names one of the targets.
pub fn unformatted(line: &str, out: &mut Collector) {
    let naming =
        regex!(r"^(?:[Ww]ould reformat:? |\s*--> |ERROR: )?(.+?)(?::\d+:\d+.*| Imports are .*)?$");
    let Some(found) = naming.captures(line) else {
        return;
    };
    let file = out.locate(&found[1]);
    let last = out.report.items.last();
    if out.target(&file) == Some(&file) && last.is_none_or(|item| item.file != file) {
        out.add_finding(&found[1], None, "is not formatted", "");
    } else if regex!(r"^(error|\[error\])").is_match(line) {
        out.add_finding("", None, line, "");
    }
}
