//! Poetry's and Pipenv's files, and uv's older table, as requirements that uv reads.

use std::collections::BTreeMap;

use anyhow::Result;
use toml::Value;

use super::plan::FOR_DEVELOPERS;
use crate::ecosystem::at;
use crate::source::Source;

pub(super) struct Foreign {
    /// What installing the project itself may not bring.
    pub requirements: String,
    /// The name of a lockfile, and its versions as constraints.
    pub lock: Option<(&'static str, String)>,
}

pub(super) fn read(source: &Source, folder: &str, pyproject: &Value) -> Result<Foreign> {
    let pipfile = source.toml(&format!("{folder}Pipfile"))?;
    let poetry = |keys: &[&str]| at(pyproject, &[&["tool", "poetry"], keys].concat());
    let groups = FOR_DEVELOPERS.iter();
    let tables = groups
        .map(|group| poetry(&["group", group, "dependencies"]))
        .chain([poetry(&["dependencies"]), poetry(&["dev-dependencies"])])
        .chain([pipfile.get("packages"), pipfile.get("dev-packages")]);
    let declared = tables.filter_map(|table| table?.as_table()).flatten();
    let uv = at(pyproject, &["tool", "uv", "dev-dependencies"]).and_then(Value::as_array);
    let uv = uv.into_iter().flatten().filter_map(Value::as_str);
    let requirements = declared
        .filter_map(|(name, details)| requirement(name, details))
        .chain(uv.map(String::from));

    let locks = [
        ("poetry.lock", poetry_pins(source, folder)?),
        ("Pipfile.lock", pipenv_pins(source, folder)?),
    ];
    Ok(Foreign {
        requirements: requirements.map(|line| line + "\n").collect(),
        lock: locks.into_iter().find(|(_, pins)| !pins.is_empty()),
    })
}

/// `None` for what is optional, comes from no index, or is only for some platforms.
fn requirement(name: &str, details: &Value) -> Option<String> {
    let is_special = ["path", "git", "url", "file", "python", "platform"]
        .iter()
        .any(|key| details.get(key).is_some());
    if name == "python" || is_special || details.get("optional") == Some(&true.into()) {
        return None;
    }
    let version = details.get("version").unwrap_or(details).as_str();
    let extras = details.get("extras").and_then(Value::as_array);
    let extras: Vec<_> = extras
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect();
    let markers = details.get("markers").and_then(Value::as_str);
    Some(format!(
        "{name}[{}]{}{}",
        extras.join(","),
        version.map(specifier).unwrap_or_default(),
        markers.map(|text| format!(" ; {text}")).unwrap_or_default()
    ))
}

/// Poetry's notation for versions, in the standard one.
fn specifier(constraint: &str) -> String {
    let constraint = constraint.trim();
    if constraint == "*" || constraint.contains('|') {
        return String::new();
    }
    let clause = |clause: &str| {
        let clause = clause.trim();
        let version = clause.trim_start_matches(['^', '~']).trim();
        let parts: Vec<_> = version.split('.').collect();
        let kept = match clause.as_bytes() {
            [b'^', ..] => parts.iter().take_while(|part| **part == "0").count() + 1,
            [b'~', next, ..] if *next != b'=' => 2,
            [b'0'..=b'9', ..] => return format!("=={clause}"),
            _ => return clause.to_owned(),
        };
        format!(
            ">={version},=={}.*",
            parts[..kept.min(parts.len())].join(".")
        )
    };
    let clauses: Vec<_> = constraint.split(',').map(clause).collect();
    clauses.join(",")
}

/// A package that is locked at several versions, for different platforms, is left open.
fn poetry_pins(source: &Source, folder: &str) -> Result<String> {
    let lock = source.text(&format!("{folder}poetry.lock"))?;
    let mut versions = BTreeMap::<_, Vec<_>>::new();
    // By its lines, as a parsed lock takes many times its size in memory.
    for package in lock.split("[[package]]").skip(1) {
        let text = |key| {
            let mut lines = package.lines().take_while(|line| !line.starts_with('['));
            let value = lines.find_map(|line| line.strip_prefix(key))?;
            Some(value.trim().trim_matches(['"', '\'']))
        };
        if let Some((name, version)) = text("name = ").zip(text("version = ")) {
            versions.entry(name).or_default().push(version);
        }
    }
    let pin = |(name, versions): (_, Vec<_>)| match versions[..] {
        [version] => Some(format!("{name}=={version}\n")),
        _ => None,
    };
    Ok(versions.into_iter().filter_map(pin).collect())
}

fn pipenv_pins(source: &Source, folder: &str) -> Result<String> {
    let lock = source.json(&format!("{folder}Pipfile.lock"))?;
    let sections = ["develop", "default"].map(|section| lock[section].as_object());
    let packages: BTreeMap<_, _> = sections.into_iter().flatten().flatten().collect();
    let pins = packages
        .into_iter()
        .filter_map(|(name, details)| Some(format!("{name}{}\n", details["version"].as_str()?)));
    Ok(pins.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn poetrys_constraints_become_standard_ones() {
        for (written, standard) in [
            ("^1.2.3", ">=1.2.3,==1.*"),
            ("^0.2.3", ">=0.2.3,==0.2.*"),
            ("^0.0", ">=0.0,==0.0.*"),
            ("~1.2.3", ">=1.2.3,==1.2.*"),
            ("~1", ">=1,==1.*"),
            ("~=1.2", "~=1.2"),
            ("1.2.*", "==1.2.*"),
            (">=1, <3", ">=1,<3"),
            ("*", ""),
            ("^1 || ^2", ""),
        ] {
            assert_eq!(specifier(written), standard, "{written}");
        }
    }
}
