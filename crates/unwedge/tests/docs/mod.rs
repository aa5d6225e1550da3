//! The fenced blocks of the README and the docs.

use std::fs;
use std::path::{Path, PathBuf};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each block in `language` with the name of its page, and with continued lines joined.
pub fn blocks(language: &str) -> Vec<(String, String)> {
    let pages = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.chain([repository().join("README.md")]);
    let of_page = |page: PathBuf| {
        let (name, text) = (page.file_name().unwrap().display(), fs::read_to_string(&page).unwrap());
        let fenced = text.split("```").skip(1).step_by(2);
        let wanted = fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
        wanted.map(|block| (name.to_string(), block.replace("\\\n", ""))).collect::<Vec<_>>()
    };
    pages.filter(|page| page.extension().is_some_and(|it| it == "md")).flat_map(of_page).collect()
}
