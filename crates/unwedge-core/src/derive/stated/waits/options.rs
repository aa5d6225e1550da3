//! Sorts a command's arguments into options and operands.

/// A command's arguments, as getopt would read them.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    /// Each option without its dashes, and its value if it has one.
    options: Vec<(&'a str, &'a str)>,
    pub operands: Vec<&'a str>,
    /// What follows `--`.
    pub rest: &'a [String],
}

impl<'a> Arguments<'a> {
    /// `with_value` names the options that take a value, with spaces between. `-abc` is three options, unless `abc`
    /// is named there or is given a value with `=`.
    pub fn read(words: &'a [String], with_value: &str) -> Self {
        let takes_value = |name: &str| with_value.split(' ').any(|it| it == name);
        let (mut arguments, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let name = word.trim_start_matches('-');
            let is_long = word.starts_with("--") || takes_value(name.split('=').next().unwrap_or_default());
            if word == "--" {
                arguments.rest = words.as_slice();
                break;
            } else if !word.starts_with('-') || name.is_empty() {
                arguments.operands.push(word);
            } else if is_long {
                let mut next_word =
                    || if takes_value(name) { words.next().map_or("", String::as_str) } else { "" };
                arguments.options.push(name.split_once('=').unwrap_or_else(|| (name, next_word())));
            } else {
                for (at, letter) in name.char_indices() {
                    let (option, attached) = name[at..].split_at(letter.len_utf8());
                    // An option such as mysql's `-p` has a value only if that is attached, and is named as `p?`.
                    if takes_value(&format!("{option}?")) || (takes_value(option) && !attached.is_empty()) {
                        arguments.options.push((option, attached));
                        break;
                    }
                    let value =
                        if takes_value(option) { words.next().map_or("", String::as_str) } else { "" };
                    arguments.options.push((option, value));
                }
            }
        }
        arguments
    }

    /// The values of the options that `names` lists, with spaces between.
    pub fn values(&self, names: &str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.options
            .iter()
            .filter(move |(name, _)| names.split(' ').any(|it| it == *name))
            .map(|(_, value)| *value)
    }

    /// The last of those.
    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).next_back()
    }

    pub fn has(&self, names: &str) -> bool {
        self.value(names).is_some()
    }
}
