//! Lists, pipelines, conditions and loops.

use std::rc::Rc;

use brush_parser::ast::{
    AndOr, AndOrList, CaseClauseCommand, CaseItemPostAction, Command, CompoundCommand, CompoundList,
    CompoundListItem, ForClauseCommand, IfClauseCommand, Pipeline, SeparatorOperator,
    WhileOrUntilClauseCommand,
};

use super::state::{self, Jump, State};
use super::{Ends, Shell, UNKNOWN, Unsettled, is_known, pattern, syntax};

/// After this many rounds, what a loop still changes is taken as unknown, so that it comes to rest.
const EXACT_ROUNDS: usize = 8;

/// What the head of a loop makes of a state: those that go into its body, and those that are done.
#[derive(Default)]
struct Fork {
    entering: Vec<State>,
    leaving: Vec<State>,
}

impl Shell<'_> {
    /// Runs `text` in this very shell.
    pub(super) fn run_script(&mut self, state: State, text: &str) -> Ends {
        let script = syntax::parse(text).ok_or(Unsettled)?;
        self.assigned.extend(script.assigned.iter().cloned());
        self.nested(|shell| {
            let mut lists = script.program.complete_commands.iter();
            lists.try_fold(vec![state], |states, list| shell.run_list(states, list))
        })
    }

    fn run_list(&mut self, mut states: Vec<State>, list: &CompoundList) -> Ends {
        for CompoundListItem(chain, separator) in &list.0 {
            states = self.then(states, |shell, state| match separator {
                SeparatorOperator::Sequence => shell.run_chain(state, chain),
                SeparatorOperator::Async => {
                    shell.runs_in_background = true;
                    let ends = shell.run_chain(state.clone(), chain)?;
                    Ok(vec![state.starting_job(&ends)])
                }
            })?;
        }
        Ok(states)
    }

    fn run_condition(&mut self, states: Vec<State>, condition: &CompoundList) -> Ends {
        self.with_tested(true, |shell| shell.run_list(states, condition))
    }

    /// `a && b || c`, of which all but the last are conditions.
    fn run_chain(&mut self, state: State, chain: &AndOrList) -> Ends {
        let (last, is_tested) = (chain.additional.len(), self.is_tested);
        let mut states =
            self.with_tested(is_tested || last > 0, |it| it.run_pipeline(state, &chain.first))?;
        for (at, link) in (1..).zip(&chain.additional) {
            let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = link;
            states = self.then(states, |shell, state| {
                if state.has_succeeded == matches!(link, AndOr::And(_)) {
                    shell.with_tested(is_tested || at < last, |it| it.run_pipeline(state, pipeline))
                } else {
                    Ok(vec![state])
                }
            })?;
        }
        Ok(states)
    }

    fn run_pipeline(&mut self, state: State, pipeline: &Pipeline) -> Ends {
        let is_tested = self.is_tested || pipeline.bang;
        let mut ends = self.with_tested(is_tested, |shell| match pipeline.seq.as_slice() {
            [only] => shell.run_command(state, only),
            several => shell.run_piped(state, several),
        })?;
        // A block that fails has either ended the shell from within, or failed in a condition.
        let is_block = matches!(pipeline.seq.as_slice(), [Command::Compound(compound, _)]
            if !matches!(compound, CompoundCommand::Subshell(_) | CompoundCommand::Arithmetic(_)));
        for end in ends.iter_mut().filter(|end| end.jump.is_none()) {
            end.has_succeeded ^= pipeline.bang;
            if end.exits_on_error && !end.has_succeeded && !is_tested && !is_block {
                end.jump = Some(Jump::Exit);
            }
        }
        Ok(ends)
    }

    /// Each command runs in a shell of its own, and reads what the one before it prints.
    fn run_piped(&mut self, state: State, commands: &[Command]) -> Ends {
        let mut ways = vec![state.clone().ending(true)];
        for (at, command) in commands.iter().enumerate() {
            let output = if at + 1 == commands.len() { state.output.clone() } else { Some(String::new()) };
            ways = self.then(ways, |shell, before| {
                let input = if at == 0 {
                    state.input.clone()
                } else {
                    before.output.clone().filter(|it| is_known(it))
                };
                let start = State { input, output: output.clone(), ..state.clone() };
                let is_spoilt = state.has_pipefail && !before.has_succeeded;
                let ends = shell.run_command(start, command)?.into_iter().map(|end| state.after(end));
                Ok(ends.map(|end| if is_spoilt { end.ending(false) } else { end }).collect())
            })?;
        }
        Ok(ways)
    }

    fn run_command(&mut self, state: State, command: &Command) -> Ends {
        match command {
            Command::Simple(simple) => self.run_simple(state, simple),
            Command::Compound(compound, redirects) => {
                let redirects = redirects.iter().flat_map(|list| &list.0).collect();
                self.redirected(state, redirects, |shell, state| shell.run_compound(state, compound))
            }
            Command::Function(definition) => {
                self.functions.insert(definition.fname.value.clone(), Rc::new(definition.body.clone()));
                Ok(vec![state.ending(true)])
            }
            Command::ExtendedTest(test) => self.run_extended_test(state, &test.expr),
        }
    }

    pub(super) fn run_compound(&mut self, mut state: State, compound: &CompoundCommand) -> Ends {
        match compound {
            CompoundCommand::BraceGroup(group) => self.run_list(vec![state], &group.list),
            CompoundCommand::Subshell(subshell) => {
                let ends = self.run_list(vec![state.clone()], &subshell.list)?;
                Ok(ends.into_iter().map(|end| state.after(end)).collect())
            }
            CompoundCommand::IfClause(clause) => self.run_if(state, clause),
            CompoundCommand::CaseClause(clause) => self.run_case(state, clause),
            CompoundCommand::WhileClause(clause) => self.run_while(state, clause, |it| it.has_succeeded),
            CompoundCommand::UntilClause(clause) => self.run_while(state, clause, |it| !it.has_succeeded),
            CompoundCommand::ForClause(clause) => self.run_for(state, clause),
            CompoundCommand::ArithmeticForClause(clause) => {
                for part in [&clause.initializer, &clause.updater].into_iter().flatten() {
                    state.forget(&part.value);
                }
                let is_endless = clause.condition.as_ref().is_none_or(|it| it.value.trim().is_empty());
                self.repeat(state, &clause.body.list, |_, states| {
                    Ok(Fork {
                        leaving: if is_endless { Vec::new() } else { states.clone() },
                        entering: states,
                    })
                })
            }
            CompoundCommand::Arithmetic(command) => {
                if !self.counters.step(&mut state, &command.expr.value) {
                    state.forget(&command.expr.value);
                }
                Ok(state.deciding(None))
            }
        }
    }

    fn run_if(&mut self, state: State, clause: &IfClauseCommand) -> Ends {
        let others = clause.elses.iter().flatten().map(|it| (it.condition.as_ref(), &it.body));
        let (mut ends, mut undecided) = (Vec::new(), vec![state]);
        for (condition, body) in [(Some(&clause.condition), &clause.then)].into_iter().chain(others) {
            let mut taken = std::mem::take(&mut undecided);
            if let Some(condition) = condition {
                let tested = self.run_condition(taken, condition)?.into_iter();
                (taken, undecided) = tested.partition(|it| it.has_succeeded || it.jump.is_some());
            }
            ends.extend(self.run_list(taken, body)?);
        }
        ends.extend(undecided.into_iter().map(|state| state.ending(true)));
        Ok(ends)
    }

    fn run_case(&mut self, mut state: State, clause: &CaseClauseCommand) -> Ends {
        let Some(value) = self.expand_whole(&mut state, &clause.value.value)? else { return Ok(Vec::new()) };
        let mut ends = Vec::new();
        for item in &clause.cases {
            if !matches!(item.post_action, CaseItemPostAction::ExitCase) {
                return Err(Unsettled);
            }
            let mut fits = Vec::new();
            for written in &item.patterns {
                let expanded = self.expand_whole(&mut state, &written.value)?;
                fits.push(expanded.and_then(|it| pattern::matches(&it, &value)));
            }
            if fits.iter().any(|it| *it != Some(false)) {
                let entered = vec![state.clone().ending(true)];
                ends.extend(match &item.cmd {
                    Some(body) => self.run_list(entered, body)?,
                    None => entered,
                });
            }
            if fits.contains(&Some(true)) {
                return Ok(ends);
            }
        }
        ends.push(state.ending(true));
        Ok(ends)
    }

    fn run_while(
        &mut self,
        state: State,
        clause: &WhileOrUntilClauseCommand,
        goes_on: fn(&State) -> bool,
    ) -> Ends {
        self.repeat(state, &clause.1.list, |shell, states| {
            let mut fork = Fork::default();
            for state in shell.run_condition(states, &clause.0)? {
                if state.jump.is_some() || goes_on(&state) {
                    fork.entering.push(state);
                } else {
                    fork.leaving.push(state.ending(true));
                }
            }
            Ok(fork)
        })
    }

    fn run_for(&mut self, mut state: State, clause: &ForClauseCommand) -> Ends {
        let values = match &clause.values {
            Some(words) => self.expand_all(&mut state, words.iter().map(|word| word.value.as_str()))?,
            None => Some(state.arguments.to_vec()),
        };
        let Some(values) = values else { return Ok(Vec::new()) };
        let name = &clause.variable_name;
        if !values.iter().all(|value| is_known(value) && !value.contains(['*', '?'])) {
            return self.repeat(state, &clause.body.list, |_, mut states| {
                states.iter_mut().for_each(|state| state.assign(name, UNKNOWN.into()));
                Ok(Fork { entering: states.clone(), leaving: states })
            });
        }
        let (mut going_on, mut left) = (vec![state.ending(true)], Vec::new());
        for value in values {
            going_on.iter_mut().for_each(|state| state.assign(name, value.clone()));
            going_on = self.run_round(going_on, &clause.body.list, &mut left)?;
        }
        Ok([going_on, left].concat())
    }

    /// Runs `body` for as long as `head` lets in a state that it has not let in before.
    fn repeat(
        &mut self,
        state: State,
        body: &CompoundList,
        mut head: impl FnMut(&mut Self, Vec<State>) -> Result<Fork, Unsettled>,
    ) -> Ends {
        let (mut seen, mut left, mut waiting) = (Vec::new(), Vec::new(), vec![state.ending(true)]);
        for round in 0.. {
            if round >= EXACT_ROUNDS {
                waiting = state::merged([waiting, seen.clone()].concat());
            }
            waiting.retain(|state| !seen.contains(state));
            if waiting.is_empty() {
                break;
            }
            self.take_step()?;
            seen.extend(waiting.iter().cloned());
            let Fork { entering, leaving } = head(self, waiting)?;
            left.extend(leaving);
            waiting = self.run_round(entering, body, &mut left)?;
        }
        if left.is_empty() {
            self.endless_loops.push(body.to_string());
        }
        Ok(left)
    }

    /// Runs a loop's body once. Gives the states that come round again, and adds the others to `left`.
    fn run_round(&mut self, states: Vec<State>, body: &CompoundList, left: &mut Vec<State>) -> Ends {
        let mut again = Vec::new();
        for end in self.run_list(states, body)? {
            match end.jump {
                None | Some(Jump::Continue(1)) => again.push(State { jump: None, ..end }),
                Some(Jump::Break(1)) => left.push(State { jump: None, ..end }),
                Some(Jump::Break(loops)) => left.push(end.jumping(Jump::Break(loops - 1))),
                Some(Jump::Continue(loops)) => left.push(end.jumping(Jump::Continue(loops - 1))),
                Some(Jump::Return | Jump::Exit) => left.push(end),
            }
        }
        Ok(again)
    }
}
