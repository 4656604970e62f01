//! Reading a program's arguments. Lists of names are strings, separated by spaces.

/// The entry of `list` that equals `name`.
pub fn find_in(list: &'static str, name: &str) -> Option<&'static str> {
    list.split_whitespace().find(|entry| *entry == name)
}

pub fn is_in(list: &'static str, name: &str) -> bool {
    find_in(list, name).is_some()
}

/// The arguments that are not options, for a program whose options take no values.
pub fn operands(arguments: &[String]) -> impl Iterator<Item = &str> {
    let (mixed, rest) = split_at_dashes(arguments);
    mixed
        .iter()
        .filter(|word| !word.starts_with('-'))
        .chain(rest)
        .map(String::as_str)
}

/// Whether `-short` is given, alone or in a cluster, or `long` in full or abbreviated.
pub fn has_flag(arguments: &[String], short: char, long: &str) -> bool {
    split_at_dashes(arguments)
        .0
        .iter()
        .any(|word| match word.strip_prefix('-') {
            Some(name) if name.starts_with('-') => long.starts_with(word.as_str()),
            Some(cluster) => cluster.contains(short),
            None => false,
        })
}

/// The arguments before and after `--`.
pub fn split_at_dashes(arguments: &[String]) -> (&[String], &[String]) {
    match arguments.iter().position(|word| word == "--") {
        Some(dashes) => (&arguments[..dashes], &arguments[dashes + 1..]),
        None => (arguments, &[]),
    }
}

/// The options that precede a program's first operand, read as `getopt` reads them.
pub struct Leading<'a> {
    /// Each option's name with its dashes, and its value or an empty string.
    options: Vec<(String, &'a str)>,
    pub rest: &'a [String],
}

impl<'a> Leading<'a> {
    /// `valued` lists the options that take a value.
    pub fn read(arguments: &'a [String], valued: &'static str) -> Self {
        let mut this = Self {
            options: Vec::new(),
            rest: arguments,
        };
        while let Some(word) = this.rest.first().filter(|word| word.starts_with('-')) {
            this.rest = &this.rest[1..];
            if word == "--" {
                break;
            } else if word.starts_with("--") {
                let (name, attached) = word.split_once('=').unzip();
                this.push(name.unwrap_or(word).to_owned(), attached, valued);
                continue;
            }
            for (index, letter) in word.char_indices().skip(1) {
                let attached = Some(&word[index + letter.len_utf8()..]).filter(|v| !v.is_empty());
                if this.push(format!("-{letter}"), attached, valued) {
                    break;
                }
            }
        }
        this
    }

    /// The values of the options in `names`.
    pub fn values(&self, names: &'static str) -> impl Iterator<Item = &'a str> {
        self.options
            .iter()
            .filter(move |(name, _)| is_in(names, name))
            .map(|(_, value)| *value)
    }

    pub fn has(&self, names: &'static str) -> bool {
        self.values(names).next().is_some()
    }

    /// Records an option, and returns whether it took a value.
    fn push(&mut self, name: String, attached: Option<&'a str>, valued: &'static str) -> bool {
        let takes_value = is_in(valued, &name);
        let value = match (takes_value, attached) {
            (true, Some(value)) => value,
            (true, None) => self.rest.split_off_first().map_or("", String::as_str),
            (false, _) => "",
        };
        self.options.push((name, value));
        takes_value
    }
}
