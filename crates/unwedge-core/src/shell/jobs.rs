//! Commands that are started with `&`, and `wait`.

use super::state::State;

/// How a command in the background ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Job {
    Endless,
    /// Well or badly, if that is known.
    Ending(Option<bool>),
}

impl State {
    /// Adds a job that can end in `ends`. Its number among the jobs stands for its process id.
    pub(super) fn starting_job(mut self, ends: &[State]) -> Self {
        self.jobs.push(match ends {
            [] => Job::Endless,
            [first, others @ ..] => {
                let is_agreed = others.iter().all(|end| end.has_succeeded == first.has_succeeded);
                Job::Ending(is_agreed.then_some(first.has_succeeded))
            }
        });
        self.ending(true)
    }

    /// `wait` alone waits for all jobs and succeeds. Given some, it ends as the last of them does.
    pub(super) fn waiting_for(self, ids: &[String]) -> Vec<Self> {
        let job = |id: &String| self.jobs.get(id.parse::<usize>().ok()?.checked_sub(1)?).copied();
        let awaited: Vec<Job> = match ids {
            [] => self.jobs.clone(),
            // `wait -n` ends with whichever job ends first.
            [option, ..] if option.starts_with('-') => return self.deciding(None),
            _ => ids.iter().map(|id| job(id).unwrap_or(Job::Ending(None))).collect(),
        };
        match awaited.last() {
            _ if awaited.contains(&Job::Endless) => Vec::new(),
            Some(Job::Ending(succeeds)) if !ids.is_empty() => self.deciding(*succeeds),
            _ => self.deciding(Some(true)),
        }
    }
}
