//! A container's `command` and `args`, as its program gets them.

use crate::value::Value;

/// References can double a text at each step, so a longer one is left as it is written.
const LONGEST_EXPANSION: usize = 128 * 1024;

/// The words of `command`, and then those of `args`.
#[derive(Clone, Debug)]
pub struct CommandLine {
    /// Each word, with the kubelet's references filled in.
    pub words: Vec<String>,
}

impl CommandLine {
    /// That of `container`, where `variable` gives the value of each variable that is set.
    pub fn of<'a>(container: &Value, variable: impl Fn(&str) -> Option<&'a str>) -> Self {
        let written = container["command"].items().iter().chain(container["args"].items());
        Self { words: written.map(|word| expand_references(word.str(), &variable)).collect() }
    }

    /// The name and value of each `--name=value`, `--name value` and `--name`, with one dash or two. A bare flag
    /// is `true`. Those within the script of `sh -c` count too.
    pub fn flags(&self) -> Vec<(&str, &str)> {
        let mut words: Vec<&str> = Vec::new();
        for word in &self.words {
            let is_script = !word.starts_with('-') && word.split_whitespace().any(|it| it.starts_with('-'));
            if is_script {
                words.extend(word.split_whitespace().filter(|it| *it != "\\"));
            } else {
                words.push(word);
            }
        }
        let mut flags = Vec::new();
        for (at, word) in words.iter().enumerate().filter(|(_, word)| word.starts_with('-')) {
            let following = words.get(at + 1).copied().filter(|next| !next.starts_with('-'));
            let flag = word.trim_start_matches('-');
            flags.push(flag.split_once('=').unwrap_or((flag, following.unwrap_or("true"))));
        }
        flags
    }

    /// The last value of the flag of this name.
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags().into_iter().rfind(|(found, _)| *found == name).map(|(_, value)| value)
    }
}

/// `text` with each `$(NAME)` filled in. One that names no variable stays, and `$$` is a `$`:
/// <https://kubernetes.io/docs/tasks/inject-data-application/define-interdependent-environment-variables/>
pub fn expand_references<'a>(text: &str, variable: impl Fn(&str) -> Option<&'a str>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let (filling, remainder) = match reference(after) {
            Some((name, remainder)) if let Some(value) = variable(name) => (value, remainder),
            _ => ("$", after.strip_prefix('$').unwrap_or(after)),
        };
        expanded.push_str(filling);
        rest = remainder;
        if expanded.len() > LONGEST_EXPANSION {
            return text.to_owned();
        }
    }
    expanded + rest
}

/// The name in `(NAME)…`, and what follows.
fn reference(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('(')?;
    let (name, rest) = text.split_at(text.find(['(', ')'])?);
    Some((name, rest.strip_prefix(')')?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::yaml;

    fn line(container: &str) -> CommandLine {
        CommandLine::of(&yaml::parse(container).unwrap(), |name| (name == "A").then_some("a"))
    }

    #[test]
    fn fills_in_references_as_the_kubelet_does() {
        let line = line("{command: ['$(A)/$(B)'], args: ['$$(A)', '$A', '$(echo $(A))']}");
        assert_eq!(line.words, ["a/$(B)", "$(A)", "$A", "$(echo a)"]);
    }

    #[test]
    fn reads_each_way_to_write_a_flag() {
        let line = line("{args: ['--a=1 2', -b, '3', --c, sh, 'exec run --d=4 --e 5 --f']}");
        assert_eq!(
            line.flags(),
            [("a", "1 2"), ("b", "3"), ("c", "sh"), ("d", "4"), ("e", "5"), ("f", "true")]
        );
    }
}
