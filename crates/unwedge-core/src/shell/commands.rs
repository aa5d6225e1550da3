//! Simple commands: assignments, redirections, and what a command's first word stands for.

use brush_parser::ast::{
    Assignment, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item, IoFileRedirectKind,
    IoFileRedirectTarget, IoRedirect, SimpleCommand,
};

use super::state::{Jump, State};
use super::{Behaviour, Ends, Shell, UNKNOWN, Unsettled};

const SHELLS: [&str; 6] = ["sh", "bash", "ash", "dash", "ksh", "zsh"];
/// These are on the `PATH` of every image.
const PROGRAM_FOLDERS: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
/// The builtins whose operands are assignments.
const DECLARING: [&str; 5] = ["export", "local", "readonly", "declare", "typeset"];

/// A program's name without its folder.
pub fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or_default()
}

impl Shell<'_> {
    pub(super) fn run_simple(&mut self, mut state: State, command: &SimpleCommand) -> Ends {
        let name = command.word_or_name.as_ref().map(|word| word.value.as_str());
        let is_declaring = name.is_some_and(|name| DECLARING.contains(&name));
        let (mut assignments, mut written, mut redirects) = (Vec::new(), Vec::from_iter(name), Vec::new());
        let before = command.prefix.iter().flat_map(|it| &it.0).map(|item| (item, true));
        for (item, may_assign) in
            before.chain(command.suffix.iter().flat_map(|it| &it.0).map(|it| (it, is_declaring)))
        {
            match item {
                Item::AssignmentWord(assignment, _) if may_assign => assignments.push(assignment),
                Item::AssignmentWord(_, word) | Item::Word(word) => written.push(&word.value),
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::ProcessSubstitution(..) => written.push("/dev/fd/63"),
            }
        }
        let Some(words) = self.expand_all(&mut state, written.into_iter())? else { return Ok(Vec::new()) };
        let outer = state.variables.clone();
        self.substitution_fails = false;
        for assignment in &assignments {
            if self.assign(&mut state, assignment)?.is_none() {
                return Ok(Vec::new());
            }
        }
        if is_declaring {
            return Ok(vec![state.ending(true)]);
        }
        if words.is_empty() && redirects.is_empty() {
            let has_command = |value: String| value.replace("$((", "").contains("$(") || value.contains('`');
            let may_fail = assignments.iter().any(|it| has_command(it.value.to_string()));
            return Ok(state.deciding(if self.substitution_fails {
                Some(false)
            } else {
                (!may_fail).then_some(true)
            }));
        }
        let mut ends = self.redirected(state, redirects, |shell, state| shell.run_words(state, &words))?;
        // In `PGHOST=db psql`, the variable is the command's alone.
        for assignment in assignments.iter().filter(|_| !words.is_empty()) {
            let name = name_of(assignment);
            for end in &mut ends {
                end.assign(name, outer.get(name).cloned().unwrap_or(UNKNOWN.into()));
            }
        }
        Ok(ends)
    }

    /// None if a command in its value never ends.
    fn assign(&mut self, state: &mut State, assignment: &Assignment) -> Result<Option<()>, Unsettled> {
        if !assignment.append && self.counters.step(state, &assignment.to_string()) {
            return Ok(Some(()));
        }
        let value = match (&assignment.name, &assignment.value) {
            (AssignmentName::VariableName(_), AssignmentValue::Scalar(word)) if !assignment.append => {
                self.expand_whole(state, &word.value)?
            }
            _ => Some(UNKNOWN.into()),
        };
        Ok(value.map(|value| state.assign(name_of(assignment), value)))
    }

    /// Runs `body` unless a redirection fails.
    pub(super) fn redirected(
        &mut self,
        mut state: State,
        redirects: Vec<&IoRedirect>,
        body: impl FnOnce(&mut Self, State) -> Ends,
    ) -> Ends {
        let (before, mut ends) = (state.clone(), Vec::new());
        for redirect in redirects {
            match redirect {
                IoRedirect::File(descriptor, kind, IoFileRedirectTarget::Filename(word)) => {
                    let Some(path) = self.expand_whole(&mut state, &word.value)? else { return Ok(ends) };
                    if let Some((host, port)) =
                        path.strip_prefix("/dev/tcp/").and_then(|it| it.split_once('/'))
                    {
                        ends.push(before.clone().ending(false));
                        if self.machine.connect(host, port) == Behaviour::Fails {
                            return Ok(ends);
                        }
                    }
                    if matches!(kind, IoFileRedirectKind::Read) {
                        state.input = self.file(&state, &path);
                    } else if descriptor.is_none_or(|it| it == 1) {
                        state.output = None;
                    }
                }
                IoRedirect::File(None | Some(1), IoFileRedirectKind::DuplicateOutput, _)
                | IoRedirect::OutputAndError(..) => state.output = None,
                IoRedirect::File(..) => {}
                IoRedirect::HereDocument(_, here) => {
                    let is_literal = !here.requires_expansion || !here.doc.value.contains(['$', '`']);
                    state.input = is_literal.then(|| here.doc.value.clone());
                }
                IoRedirect::HereString(_, word) => {
                    state.input = self.expand_whole(&mut state, &word.value)?
                }
            }
        }
        for end in body(self, state)? {
            ends.push(State {
                output: end.output.or(before.output.clone()),
                input: before.input.clone(),
                ..end
            });
        }
        Ok(ends)
    }

    /// Runs a function, a script, a builtin or a program.
    pub(super) fn run_words(&mut self, state: State, words: &[String]) -> Ends {
        let Some((first, arguments)) = words.split_first() else { return Ok(vec![state.ending(true)]) };
        if let Some(body) = self.functions.get(first).cloned() {
            return self.call(state, arguments, |shell, state| shell.run_compound(state, &body.0));
        }
        if let Some(script) = self.executable(&state, first)
            && let Some(options) = shell_options(&script)
        {
            let inline = ["-c".to_owned(), script];
            return self.run_shell(state, &[&options, &inline[..], words].concat());
        }
        if let Some(ends) = self.run_builtin(&state, program_name(first), arguments) {
            return ends;
        }
        if SHELLS.contains(&program_name(first)) {
            return self.run_shell(state, arguments);
        }
        Ok(match self.machine.run(words, &state.variables) {
            Behaviour::Unknown => state.printing(&UNKNOWN.to_string()).deciding(None),
            Behaviour::Fails => state.deciding(Some(false)),
            Behaviour::FailsPrinting(text) => state.printing(&text).deciding(Some(false)),
            Behaviour::Silent => state.deciding(None),
            Behaviour::Runs(command) => self.nested(|shell| shell.run_words(state, &command))?,
        })
    }

    /// The content of a file, if that is known.
    pub(super) fn file(&mut self, state: &State, path: &str) -> Option<String> {
        let path = absolute(state, path)?;
        self.copies.get(&path).cloned().or_else(|| self.machine.file(&path))
    }

    /// `cp FROM TO`, where `TO` may be a file or a folder. Scripts are copied because a ConfigMap's are not executable.
    pub(super) fn copy(&mut self, state: &State, from: &str, to: &str) {
        let Some((content, to)) = self.file(state, from).zip(absolute(state, to)) else { return };
        let in_folder = format!("{}/{}", to.trim_end_matches('/'), program_name(from));
        self.copies.extend([(in_folder, content.clone()), (to, content)]);
    }

    /// The same for the file that a command's first word stands for.
    fn executable(&mut self, state: &State, word: &str) -> Option<String> {
        if word.contains('/') {
            return self.file(state, word);
        }
        PROGRAM_FOLDERS.iter().find_map(|folder| self.machine.file(&format!("{folder}/{word}")))
    }

    /// Runs a function or a sourced file, which has arguments of its own and may `return`.
    pub(super) fn call(
        &mut self,
        state: State,
        arguments: &[String],
        body: impl FnOnce(&mut Self, State) -> Ends,
    ) -> Ends {
        let outer = state.arguments.clone();
        let ends = self.nested(|shell| body(shell, State { arguments: arguments.into(), ..state }))?;
        let returned = |end: State| State {
            arguments: outer.clone(),
            jump: end.jump.filter(|it| *it != Jump::Return),
            ..end
        };
        Ok(ends.into_iter().map(returned).collect())
    }

    /// `sh OPTIONS -c SCRIPT NAME ARGUMENTS`, or `sh OPTIONS FILE ARGUMENTS`.
    fn run_shell(&mut self, state: State, arguments: &[String]) -> Ends {
        let mut child =
            State { exits_on_error: false, has_pipefail: false, jobs: Vec::new(), ..state.clone() };
        let (options, operands) = arguments.split_at(child.set_options(arguments));
        // With `-n` it only checks the syntax.
        if has_option(options, 'n') {
            return Ok(state.deciding(None));
        }
        let (script, name_and_arguments) = match operands {
            [script, rest @ ..] if has_option(options, 'c') => (Some(script.clone()), rest),
            [path, ..] => (self.file(&state, path), operands),
            [] => (child.input.take(), operands),
        };
        let Some(script) = script else {
            // A tool that the machine knows by its name may be a script too, as in `sh wait-for db:5432`.
            return match operands {
                [] => Ok(state.deciding(None)),
                _ => self.nested(|shell| shell.run_words(state, operands)),
            };
        };
        child.name = name_and_arguments.first().cloned().unwrap_or("sh".into());
        child.arguments = name_and_arguments.get(1..).unwrap_or_default().into();
        let ends = self.with_tested(false, |shell| shell.run_script(child, &script))?;
        Ok(ends.into_iter().map(|end| state.after(end)).collect())
    }
}

/// Whether `words` have the one-letter option, alone or among others as in `-ec`.
pub(super) fn has_option(words: &[String], letter: char) -> bool {
    words.iter().any(|it| it.starts_with('-') && !it.starts_with("--") && it.contains(letter))
}

fn absolute(state: &State, path: &str) -> Option<String> {
    if path.starts_with('/') {
        return Some(path.to_owned());
    }
    let folder = state.variables.get("PWD")?.trim_end_matches('/');
    Some(format!("{folder}/{}", path.trim_start_matches("./")))
}

fn name_of(assignment: &Assignment) -> &str {
    let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) = &assignment.name;
    name
}

/// The options in the first line of a script; none if that line names a program that is no shell.
fn shell_options(script: &str) -> Option<Vec<String>> {
    let Some(line) = script.strip_prefix("#!").and_then(|rest| rest.lines().next()) else {
        return Some(Vec::new());
    };
    let mut words = line.split_whitespace().skip_while(|word| !SHELLS.contains(&program_name(word)));
    words.next().map(|_| words.map(str::to_owned).collect())
}
