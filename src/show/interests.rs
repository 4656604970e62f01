//! Interests, as text.

use outrider_proto::text::one_line;
use outrider_proto::v1::Interest;

use super::fields;

fn state(interest: &Interest) -> &'static str {
    if interest.active {
        "active"
    } else {
        "inactive"
    }
}

pub fn list(interests: &[Interest]) -> String {
    let entry = |interest: &Interest| {
        let (name, count) = (one_line(&interest.name, 200), interest.daily_count);
        format!(
            "{}  {:<8}  {count:>2} a day  {name}\n",
            interest.id,
            state(interest)
        )
    };
    interests.iter().map(entry).collect()
}

pub fn details(interest: &Interest) -> String {
    fields(&[
        ("Name", interest.name.clone()),
        ("Id", interest.id.clone()),
        (
            "Digest",
            format!("{}, {} a day", state(interest), interest.daily_count),
        ),
        ("Repo", interest.repo.clone().unwrap_or_default()),
        ("Merged", interest.merged.join(", ")),
        ("Closed", interest.closed.join(", ")),
        ("Context", interest.context.clone()),
    ])
}
