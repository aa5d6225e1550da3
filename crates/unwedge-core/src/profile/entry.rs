//! A profile in force. A built-in one is parsed only once its program or its kind turns up.

use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;

use crate::value::{Text, yaml};

/// A profile `P`, and the `match` `M` that recognises what it is about.
#[derive(Debug)]
pub(super) struct Entry<M, P> {
    pub name: Text,
    pub matches: M,
    profile: OnceLock<Arc<P>>,
    text: &'static str,
}

impl<M: DeserializeOwned, P: DeserializeOwned> Entry<M, P> {
    pub fn parsed(name: Text, matches: M, profile: Arc<P>) -> Self {
        Self { name, matches, profile: profile.into(), text: "" }
    }

    /// Reads only the keys `name` and `match` of a built-in document.
    pub fn built_in(text: &'static str) -> Self {
        let (mut head, mut is_wanted) = (String::new(), false);
        for line in text.split_inclusive('\n') {
            if line.starts_with(char::is_alphabetic) {
                is_wanted = line.starts_with("name:") || line.starts_with("match:");
            }
            head.push_str(if is_wanted { line } else { "" });
        }
        let head = yaml::parse(&head).expect("built-in profiles are YAML");
        let matches = head["match"].parse().expect("built-in profiles are valid");
        Self { name: head["name"].str().into(), matches, profile: OnceLock::new(), text }
    }

    pub fn profile(&self) -> &Arc<P> {
        self.profile.get_or_init(|| {
            let document = yaml::parse(self.text).expect("built-in profiles are YAML");
            document.parse().expect("built-in profiles are valid")
        })
    }
}
