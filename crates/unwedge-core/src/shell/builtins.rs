//! The shell's own commands, and the few tools by which scripts wrap and filter others.

use super::commands::has_option;
use super::state::{Jump, State};
use super::{Ends, Shell, UNKNOWN, Unsettled, is_known};

/// These run their operands as a command. Each has its options that take a value, and the operands that come first.
const WRAPPERS: [(&str, &[&str], usize); 10] = [
    ("command", &[], 0),
    ("busybox", &[], 0),
    ("nohup", &[], 0),
    ("time", &[], 0),
    ("tini", &["-p", "-e"], 0),
    ("dumb-init", &["-r"], 0),
    ("sudo", &["-u", "-g"], 0),
    ("gosu", &[], 1),
    ("su-exec", &[], 1),
    ("timeout", &["-s", "-k", "--signal", "--kill-after"], 1),
];

/// Given nothing, these print nothing and succeed.
const FILTERS: [&str; 11] =
    ["cat", "cut", "head", "tail", "tr", "sort", "uniq", "tee", "sed", "xargs", "base64"];

impl Shell<'_> {
    /// None if `name` is not one of them.
    pub(super) fn run_builtin(&mut self, state: &State, name: &str, arguments: &[String]) -> Option<Ends> {
        let (mut state, first) = (state.clone(), arguments.first().map(String::as_str));
        let count = first.and_then(|it| it.parse::<u32>().ok()).unwrap_or(1).max(1);
        let ends = match name {
            "trap" if may_change_status(arguments) => return Some(Err(Unsettled)),
            // It may end a loop that would not end by itself.
            "kill" if first != Some("-0") => return Some(Err(Unsettled)),
            ":" | "true" | "sleep" | "trap" => vec![state.ending(true)],
            "wait" => state.waiting_for(arguments),
            "false" => vec![state.ending(false)],
            "exit" => leave(state, first, Jump::Exit),
            "return" => leave(state, first, Jump::Return),
            "break" => vec![state.ending(true).jumping(Jump::Break(count))],
            "continue" => vec![state.ending(true).jumping(Jump::Continue(count))],
            "[" => state.deciding(self.test(&arguments[..arguments.len().saturating_sub(1)])),
            "test" => state.deciding(self.test(arguments)),
            "dirname" if let Some((folder, _)) = first.and_then(|path| path.rsplit_once('/')) => {
                vec![state.printing(folder).ending(true)]
            }
            "cp" if let [.., from, to] = arguments => {
                self.copy(&state, from, to);
                state.deciding(None)
            }
            "let" if self.counters.step(&mut state, &arguments.join(" ")) => state.deciding(None),
            "echo" => vec![state.printing(&echoed(arguments)).ending(true)],
            "printf" if first != Some("-v") => vec![state.printing(&UNKNOWN.to_string()).ending(true)],
            "seq" => vec![state.printing(&counted(arguments)).ending(true)],
            "printf" | "read" | "let" | "unset" | "getopts" | "mapfile" | "readarray" => {
                state.forget(&arguments.join(" "));
                state.deciding(None)
            }
            "cd" => {
                state.assign(
                    "PWD",
                    first.filter(|it| it.starts_with('/')).map_or(UNKNOWN.into(), str::to_owned),
                );
                vec![state.ending(true)]
            }
            "cat"
                if let [path] = arguments
                    && let Some(content) = self.file(&state, path) =>
            {
                vec![state.printing(&content).ending(true)]
            }
            "shift" => {
                let rest = state.arguments.get(count as usize..).map(Into::into);
                vec![State {
                    has_succeeded: rest.is_some(),
                    arguments: rest.unwrap_or(state.arguments),
                    ..state
                }]
            }
            "set" => {
                let operands = &arguments[state.set_options(arguments)..];
                if !operands.is_empty() {
                    state.arguments = operands.into();
                }
                vec![state.ending(true)]
            }
            "exec" | "eval" | "." | "source" | "env" if first.is_some() => {
                return Some(self.run_operands(state, name, arguments));
            }
            "exec" => vec![state.ending(true)],
            _ if state.input.as_deref() == Some("")
                && let Some(ends) = filter_nothing(&state, name, arguments) =>
            {
                ends
            }
            _ => return self.run_wrapped(state, name, arguments),
        };
        Some(Ok(ends))
    }

    /// The builtins that take a command, a script or a file.
    fn run_operands(&mut self, mut state: State, name: &str, arguments: &[String]) -> Ends {
        match name {
            "exec" => {
                let ends = self.nested(|shell| shell.run_words(state, arguments))?;
                Ok(ends.into_iter().map(|end| end.jumping(Jump::Exit)).collect())
            }
            "eval" => self.run_script(state, &arguments.join(" ")),
            "env" => {
                let (parent, mut rest) = (state.clone(), arguments);
                while let [setting, later @ ..] = rest
                    && let Some((name, value)) = setting.split_once('=')
                {
                    state.assign(name, value.to_owned());
                    rest = later;
                }
                let ends = self.nested(|shell| shell.run_words(state, rest))?;
                Ok(ends.into_iter().map(|end| parent.after(end)).collect())
            }
            _ => {
                let Some(script) = self.file(&state, &arguments[0]) else { return Ok(state.deciding(None)) };
                let given = if arguments.len() > 1 { arguments[1..].into() } else { state.arguments.clone() };
                self.call(state, &given, |shell, state| shell.run_script(state, &script))
            }
        }
    }

    fn run_wrapped(&mut self, state: State, name: &str, arguments: &[String]) -> Option<Ends> {
        let (_, with_value, skipped) = WRAPPERS.iter().find(|(wrapper, ..)| *wrapper == name)?;
        let mut rest = arguments;
        while let [option, later @ ..] = rest
            && option.starts_with('-')
        {
            // `command -v nc` only asks whether there is one.
            if name == "command" {
                return None;
            }
            rest = if with_value.contains(&option.as_str()) { later.get(1..)? } else { later };
        }
        let command = rest.get(*skipped..)?;
        let given_up = (name == "timeout").then(|| state.clone().ending(false));
        let ends = self.nested(|shell| shell.run_words(state, command));
        Some(ends.map(|ends| ends.into_iter().chain(given_up).collect()))
    }
}

impl State {
    /// Takes in the options at the start of `arguments`, as `set` or `sh` does, and says how many words they are.
    pub(super) fn set_options(&mut self, arguments: &[String]) -> usize {
        let mut at = 0;
        while let Some(option) = arguments.get(at).filter(|it| it.starts_with(['-', '+'])) {
            at += 1;
            if option.starts_with("--") {
                continue;
            }
            let is_on = option.starts_with('-');
            let long = arguments.get(at).filter(|_| option.contains('o')).map(String::as_str);
            at += usize::from(long.is_some());
            if option.contains('e') || long == Some("errexit") {
                self.exits_on_error = is_on;
            }
            if long == Some("pipefail") {
                self.has_pipefail = is_on;
            }
        }
        at
    }
}

/// Whether these arguments of `trap` set a handler that may turn a failure into a success, as `'exit 0' EXIT` does.
fn may_change_status(arguments: &[String]) -> bool {
    let [handler, events @ ..] = arguments else { return false };
    handler.contains("exit") && events.iter().any(|event| matches!(event.as_str(), "EXIT" | "ERR" | "0"))
}

fn leave(state: State, status: Option<&str>, jump: Jump) -> Vec<State> {
    let succeeds = match status {
        Some(status) => is_known(status).then(|| status == "0"),
        None => Some(state.has_succeeded),
    };
    state.jumping(jump).deciding(succeeds)
}

fn echoed(arguments: &[String]) -> String {
    let words = arguments.iter().map(String::as_str).skip_while(|word| matches!(*word, "-n" | "-e"));
    words.collect::<Vec<_>>().join(" ") + "\n"
}

/// The first and the last number that `seq` prints, which stand for all.
fn counted(arguments: &[String]) -> String {
    let numbers: Option<Vec<u32>> = arguments.iter().map(|it| it.parse().ok()).collect();
    match numbers.as_deref() {
        Some([last]) if *last > 0 => format!("1 {last}"),
        Some([first, last]) if first <= last => format!("{first} {last}"),
        _ => UNKNOWN.into(),
    }
}

/// What a filter makes of no input; none if `name` is no filter.
fn filter_nothing(state: &State, name: &str, arguments: &[String]) -> Option<Vec<State>> {
    let (printed, succeeds) = match name {
        "grep" | "egrep" | "fgrep" => (if has_option(arguments, 'c') { "0" } else { "" }, Some(false)),
        "wc" => ("0", Some(true)),
        "jq" if !has_option(arguments, 'n') && !has_option(arguments, 's') => {
            ("", Some(!has_option(arguments, 'e')))
        }
        "awk" if !arguments.iter().any(|it| it.contains("BEGIN") || it.contains("END")) => ("", Some(true)),
        _ if FILTERS.contains(&name) => ("", Some(true)),
        _ => return None,
    };
    Some(state.clone().printing(printed).deciding(succeeds))
}
