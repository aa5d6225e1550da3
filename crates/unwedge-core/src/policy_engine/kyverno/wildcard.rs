//! Kyverno's wildcards: `*` stands for any text, and `?` for one character.

use crate::model::Truth;
use crate::value::Value;

pub(super) fn has_wildcard(text: &str) -> bool {
    text.bytes().any(|it| it == b'*' || it == b'?')
}

/// Whether all of `text` fits `pattern`.
pub(super) fn fits(pattern: &str, text: &str) -> bool {
    if pattern == "*" || !has_wildcard(pattern) {
        return pattern == "*" || pattern == text;
    }
    let (mut pattern_left, mut text_left) = (pattern.chars(), text.chars());
    // Where to go on if the last `*` has to take one more character.
    let mut retry = None;
    loop {
        let text_before = text_left.clone();
        match (pattern_left.next(), text_left.next()) {
            (None, None) => return true,
            (Some('*'), _) => {
                text_left = text_before;
                retry = Some((pattern_left.clone(), text_left.clone()));
            }
            (Some(wanted), Some(found)) if wanted == '?' || wanted == found => {}
            _ => {
                let Some((after_star, taken)) = &mut retry else { return false };
                if taken.next().is_none() {
                    return false;
                }
                (pattern_left, text_left) = (after_star.clone(), taken.clone());
            }
        }
    }
}

/// The same for a string that may be known only by its start. Such a string goes on for at least one character.
pub(super) fn value_fits(pattern: &str, value: &Value) -> Truth {
    let Value::Unknown(unknown) = value else { return fits(pattern, value.str()).into() };
    let start = unknown.prefix.as_deref().unwrap_or_default();
    let (mut wanted, mut found) = (pattern.chars(), start.chars());
    let could_fit = loop {
        match (wanted.next(), found.next()) {
            (Some('*'), _) | (Some(_), None) => break true,
            (Some(wanted), Some(found)) if wanted == '?' || wanted == found => {}
            _ => break false,
        }
    };
    // No pattern holds this character, so only a wildcard can take it.
    let with_one_more = format!("{start}\0");
    match could_fit {
        true if pattern.ends_with('*') && fits(pattern, &with_one_more) => Truth::Yes,
        true => Truth::Unknown(unknown.what.clone()),
        false => Truth::No,
    }
}

/// Whether `value` fits one of the strings in `patterns`.
pub(super) fn fits_one_of(patterns: &[Value], value: &Value) -> Truth {
    patterns.iter().fold(Truth::No, |any, pattern| any.or(|| value_fits(pattern.str(), value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_any_text_for_a_star_and_one_character_for_a_question_mark() {
        for (pattern, text) in [("*Role*", "ClusterRoleBinding"), ("?*", "a"), ("*", ""), ("a*b*c", "aXbXbc")]
        {
            assert!(fits(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("*Role", "RoleBinding"), ("?*", ""), ("", "a"), ("a?", "a")] {
            assert!(!fits(pattern, text), "{pattern} {text}");
        }
    }

    #[test]
    fn judges_a_generated_name_by_its_start() {
        let (name, doubt) = (Value::unknown_text("it", "web-"), Truth::Unknown("it".into()));
        let cases = [("web*", Truth::Yes), ("?*", Truth::Yes), ("web-", Truth::No), ("api*", Truth::No)];
        for (pattern, expected) in cases.into_iter().chain([("web-x*", doubt.clone()), ("*-x", doubt)]) {
            assert_eq!(value_fits(pattern, &name), expected, "{pattern}");
        }
    }
}
