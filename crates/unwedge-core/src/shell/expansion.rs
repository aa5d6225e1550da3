//! Turns words as they are written into the words that a command gets.

use brush_parser::ParserOptions;
use brush_parser::word::{self, Parameter, ParameterExpr, ParameterTestType, SpecialParameter, WordPiece};

use super::pattern::{self, Trim};
use super::state::State;
use super::{HIDDEN, Shell, UNKNOWN, Unsettled, is_known};

/// The shell changes these by itself.
const MOVING: [&str; 4] = ["SECONDS", "RANDOM", "EPOCHSECONDS", "BASH_REMATCH"];
/// A command may have this much text.
const LONGEST_COMMAND: usize = 256 * 1024;

/// What comes of an expansion; none if a command in it never ends.
type Expanded<T> = Result<Option<T>, Unsettled>;

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    /// What is filled in is split at blanks.
    Bare,
    Quoted,
}

/// Words in the making.
#[derive(Default)]
struct Words {
    done: Vec<String>,
    open: Option<String>,
    length: usize,
}

impl Words {
    fn push(&mut self, text: &str) {
        self.length += text.len() + 1;
        self.open.get_or_insert_default().push_str(text);
    }

    fn close(&mut self) {
        self.done.extend(self.open.take());
    }

    fn fill_in(&mut self, state: &State, value: &str, quoting: Quoting) {
        if quoting == Quoting::Quoted {
            return self.push(value);
        }
        if let Some(separators) = state.variables.get("IFS") {
            let is_one_word = is_known(separators) && !value.contains(|it| separators.contains(it));
            if !is_one_word {
                self.push(&UNKNOWN.to_string());
            } else if !value.is_empty() {
                self.push(value);
            }
            return;
        }
        for (at, part) in value.split(char::is_whitespace).enumerate() {
            if at > 0 {
                self.close();
            }
            if !part.is_empty() {
                self.push(part);
            }
        }
    }
}

impl Shell<'_> {
    /// The words of a command or of a list.
    pub(super) fn expand_all<'w>(
        &mut self,
        state: &mut State,
        written: impl Iterator<Item = &'w str>,
    ) -> Expanded<Vec<String>> {
        let mut words = Words::default();
        for word in written {
            if let Some(ends) = ends_of_range(word) {
                words.done.extend(ends);
            } else if self.expand_into(state, word, Quoting::Bare, &mut words)?.is_none() {
                return Ok(None);
            }
            words.close();
        }
        Ok(Some(words.done))
    }

    /// A word that is not split, as the value of an assignment.
    pub(super) fn expand_whole(&mut self, state: &mut State, written: &str) -> Expanded<String> {
        let mut words = Words::default();
        let ended = self.expand_into(state, written, Quoting::Quoted, &mut words)?;
        words.close();
        Ok(ended.map(|()| words.done.join(" ")))
    }

    fn expand_into(
        &mut self,
        state: &mut State,
        written: &str,
        quoting: Quoting,
        words: &mut Words,
    ) -> Expanded<()> {
        if !written.contains(['$', '`', '"', '\'', '\\']) {
            words.push(written);
            return Ok(Some(()));
        }
        for part in word::parse(written, &ParserOptions::default()).map_err(|_| Unsettled)? {
            if self.expand_piece(state, &part.piece, quoting, words)?.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(()))
    }

    fn expand_piece(
        &mut self,
        state: &mut State,
        piece: &WordPiece,
        quoting: Quoting,
        words: &mut Words,
    ) -> Expanded<()> {
        self.take_step()?;
        match piece {
            WordPiece::Text(text) | WordPiece::SingleQuotedText(text) | WordPiece::AnsiCQuotedText(text) => {
                words.push(text)
            }
            WordPiece::EscapeSequence(escaped) => words.push(escaped.strip_prefix('\\').unwrap_or(escaped)),
            WordPiece::DoubleQuotedSequence(parts) | WordPiece::GettextDoubleQuotedSequence(parts) => {
                if parts.is_empty() {
                    words.push("");
                }
                for part in parts {
                    if self.expand_piece(state, &part.piece, Quoting::Quoted, words)?.is_none() {
                        return Ok(None);
                    }
                }
            }
            WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                parameter:
                    Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate: false }),
                ..
            }) => {
                for (at, argument) in state.arguments.iter().enumerate() {
                    if at > 0 {
                        words.close();
                    }
                    words.fill_in(state, argument, quoting);
                }
            }
            WordPiece::ParameterExpansion(expression) => {
                let value = self.parameter_expression(state, expression)?;
                words.fill_in(state, &value.unwrap_or(UNKNOWN.into()), quoting);
            }
            WordPiece::CommandSubstitution(script) | WordPiece::BackquotedCommandSubstitution(script) => {
                let Some(output) = self.substitute(state, script)? else { return Ok(None) };
                words.fill_in(state, &output, quoting);
            }
            WordPiece::ArithmeticExpression(expression) => {
                if ["=", "++", "--"].iter().any(|assigning| expression.value.contains(assigning)) {
                    state.forget(&expression.value);
                }
                words.push(&UNKNOWN.to_string());
            }
            WordPiece::TildePrefix(_) => words.push(&UNKNOWN.to_string()),
        }
        if words.length > LONGEST_COMMAND { Err(Unsettled) } else { Ok(Some(())) }
    }

    /// What `$(script)` prints. The state is left as having succeeded if the script may have.
    fn substitute(&mut self, state: &mut State, script: &str) -> Expanded<String> {
        let ends = self.run_script(State { output: Some(String::new()), ..state.clone() }, script)?;
        let Some(first) = ends.first() else { return Ok(None) };
        let is_agreed = ends.iter().all(|end| end.output == first.output);
        self.substitution_fails = ends.iter().all(|end| !end.has_succeeded);
        let output = first.output.as_deref().filter(|_| is_agreed);
        Ok(Some(output.map_or(UNKNOWN.into(), |text| text.trim_end_matches('\n').to_owned())))
    }

    /// The value of `${…}`; none if it is not known.
    fn parameter_expression(
        &mut self,
        state: &mut State,
        expression: &ParameterExpr,
    ) -> Result<Option<String>, Unsettled> {
        use ParameterExpr as Form;
        let (parameter, written, trim) = match expression {
            Form::Parameter { parameter, indirect: false }
            | Form::IndicateErrorIfNullOrUnset { parameter, indirect: false, .. } => {
                return Ok(self.value(state, parameter).or_else(|| self.value_if_unset(parameter)));
            }
            Form::UseDefaultValues { parameter, indirect: false, test_type, default_value }
            | Form::AssignDefaultValues { parameter, indirect: false, test_type, default_value } => {
                let counts =
                    |value: &String| !value.is_empty() || matches!(test_type, ParameterTestType::Unset);
                let value = match self.value(state, parameter).filter(counts) {
                    Some(value) => Some(value),
                    None => self.expand_whole(state, default_value.as_deref().unwrap_or_default())?,
                };
                if let (Form::AssignDefaultValues { .. }, Parameter::Named(name)) = (expression, parameter) {
                    state.assign(name, value.clone().unwrap_or(UNKNOWN.into()));
                }
                return Ok(value);
            }
            Form::RemoveSmallestPrefixPattern { parameter, indirect: false, pattern } => {
                (parameter, pattern, Trim::ShortestPrefix)
            }
            Form::RemoveLargestPrefixPattern { parameter, indirect: false, pattern } => {
                (parameter, pattern, Trim::LongestPrefix)
            }
            Form::RemoveSmallestSuffixPattern { parameter, indirect: false, pattern } => {
                (parameter, pattern, Trim::ShortestSuffix)
            }
            Form::RemoveLargestSuffixPattern { parameter, indirect: false, pattern } => {
                (parameter, pattern, Trim::LongestSuffix)
            }
            _ => return Ok(None),
        };
        let removed = self.expand_whole(state, written.as_deref().unwrap_or_default())?;
        let both = self.value(state, parameter).zip(removed);
        Ok(both.and_then(|(value, removed)| pattern::trimmed(&value, &removed, trim).map(str::to_owned)))
    }

    /// The value of a parameter; none if nothing in sight sets it.
    fn value(&self, state: &State, parameter: &Parameter) -> Option<String> {
        match parameter {
            Parameter::Named(name) if MOVING.contains(&name.as_str()) => Some(UNKNOWN.into()),
            Parameter::Named(name) => {
                // By custom, a script's own variables are in lower case.
                let may_be_hidden = self.has_hidden_variables && !name.contains(char::is_lowercase);
                state.variables.get(name).cloned().or(may_be_hidden.then(|| HIDDEN.into()))
            }
            Parameter::Positional(0) | Parameter::Special(SpecialParameter::ShellName) => {
                Some(state.name.clone())
            }
            Parameter::Special(SpecialParameter::LastBackgroundProcessId) => {
                Some(state.jobs.len().to_string())
            }
            Parameter::Positional(number) => state.arguments.get(*number as usize - 1).cloned(),
            Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => {
                Some(state.arguments.join(" "))
            }
            Parameter::Special(SpecialParameter::PositionalParameterCount) => {
                Some(state.arguments.len().to_string())
            }
            Parameter::Special(SpecialParameter::LastExitStatus) => {
                Some(u8::from(!state.has_succeeded).to_string())
            }
            _ => Some(UNKNOWN.into()),
        }
    }

    /// The image may set any variable, but hardly one that the script sets itself.
    fn value_if_unset(&self, parameter: &Parameter) -> Option<String> {
        match parameter {
            Parameter::Named(name) if !self.assigned.contains(name) => None,
            _ => Some(String::new()),
        }
    }
}

/// The first and the last number of `{1..30}`, which stand for all.
fn ends_of_range(word: &str) -> Option<[String; 2]> {
    let (first, last) = word.strip_prefix('{')?.strip_suffix('}')?.split_once("..")?;
    Some([first.parse::<u32>().ok()?.to_string(), last.parse::<u32>().ok()?.to_string()])
}
