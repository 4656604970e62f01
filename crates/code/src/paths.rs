//! Paths as git spells them, and lists of words.

/// Whether `word` is among the space-separated words of `list`.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

/// Whether `text` contains one of the space-separated `parts`.
pub fn contains_any(text: &str, parts: &str) -> bool {
    parts
        .split_ascii_whitespace()
        .any(|part| text.contains(part))
}

pub fn starts_with_any(text: &str, starts: &str) -> bool {
    starts
        .split_ascii_whitespace()
        .any(|start| text.starts_with(start))
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word_character(character))
        .filter(|word| !word.is_empty())
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_word_character)
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn extension(path: &str) -> &str {
    name_of(path)
        .rsplit_once('.')
        .map_or("", |(_, extension)| extension)
}

pub fn without_extension(path: &str) -> &str {
    match extension(path) {
        "" => path,
        extension => &path[..path.len() - extension.len() - 1],
    }
}

/// The word by which other code names the module at `path`.
pub fn module_name(path: &str) -> &str {
    let stem = name_of(without_extension(path));
    if listed("__init__ index mod", stem) || extension(path) == "go" {
        name_of(folder_of(path))
    } else {
        stem
    }
}

pub fn has_folder(path: &str, names: &str) -> bool {
    folder_of(path)
        .split('/')
        .any(|folder| listed(names, folder))
}

/// The folders above `path`, nearest first, down to the root, which is "".
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| {
        (!folder.is_empty()).then(|| folder_of(folder))
    })
}

/// `path` as seen from `folder`, which must hold it.
pub fn below<'a>(folder: &str, path: &'a str) -> &'a str {
    path[folder.len()..].trim_start_matches('/')
}

pub fn join(folder: &str, relative: &str) -> String {
    let mut names = Vec::new();
    for name in folder.split('/').chain(relative.split('/')) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names.join("/")
}
