//! The words by which a module or its parameters can pick out a part of the request.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::value::{Text, Value};

/// A comment; a string in either kind of quotes; a field; or a call that reads all within its argument.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"#.*|"((?:\\.|[^"\\])*)"|`([^`]*)`|\.([A-Za-z_][A-Za-z0-9_]*)|(?-u:\b)(walk|json\.marshal)\("#,
    )
    .expect("the pattern is valid")
});

/// `review.name`, or the review being put in a variable.
static REQUEST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)review\.name\b|=\s*input\.review[\s;]").expect("the pattern is valid")
});

#[derive(Debug, Default)]
pub(super) struct Words {
    /// The strings that a value could be compared with. Those with a space are messages, and left out.
    pub strings: BTreeSet<Text>,
    fields: BTreeSet<Text>,
    reads_everything: bool,
    /// Whether it could read the `name` of the review itself, and not just that of a container.
    pub reads_request_name: bool,
}

impl Words {
    pub fn of_code(files: &[&str]) -> Self {
        let mut words = Self::default();
        for token in files.iter().flat_map(|file| TOKEN.captures_iter(file)) {
            if let Some(string) = token.get(1).or(token.get(2)) {
                words.add_string(string.as_str());
            }
            words.fields.extend(token.get(3).map(|field| field.as_str().into()));
            words.reads_everything |= token.get(4).is_some();
        }
        words.reads_request_name = words.reads_everything
            || words.strings.contains("name")
            || files.iter().any(|file| REQUEST_NAME.is_match(file));
        words
    }

    pub fn of_parameters(parameters: &Value) -> Self {
        let mut words = Self::default();
        words.add_value(parameters);
        words
    }

    /// Whether a field of this name could be read.
    pub fn names(&self, field: &str) -> bool {
        self.reads_everything || self.fields.contains(field) || self.strings.contains(field)
    }

    fn add_value(&mut self, value: &Value) {
        if let Value::Text(string) = value {
            self.add_string(string);
        }
        value.items().iter().for_each(|item| self.add_value(item));
        for (key, value) in value.entries() {
            self.fields.insert(key.clone());
            self.add_value(value);
        }
    }

    /// A string such as `spec.affinity` may be split and followed.
    fn add_string(&mut self, string: &str) {
        if !string.contains(' ') {
            self.fields.extend(string.split(['.', '/']).map(Text::from));
            self.strings.insert(string.into());
        }
    }
}
