//! Who can sign in to the lab's API server.

use std::collections::BTreeMap;

use crate::error::{Error, Result};

/// The person who applies the input.
pub(crate) const ADMIN: &str = "admin";
/// The lab's own bookkeeping, which the audit log leaves out.
pub(crate) const STAGEHAND: &str = "unwedge:stagehand";
/// Acts as other users, under whose names the audit log then shows it.
pub(crate) const IMPERSONATOR: &str = "unwedge:impersonator";
pub(crate) const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";
pub(crate) const SCHEDULER: &str = "system:kube-scheduler";

/// The label of the nodes that the scheduler prefers, where it has been told to.
pub(crate) const PREFERRED_LABEL: &str = "unwedge.invalid/preferred";

pub(crate) fn kubelet(node: &str) -> String {
    format!("system:node:{node}")
}

/// The service account under which one of kube-controller-manager's controllers writes.
pub(crate) fn controller(name: &str) -> String {
    format!("system:serviceaccount:kube-system:{name}")
}

/// A random bearer token for each user: other people on the machine can reach the port too.
pub(crate) struct Tokens {
    /// By user: the token, and the user's group if any.
    entries: BTreeMap<String, (String, Option<&'static str>)>,
}

impl Tokens {
    pub(super) fn new() -> Result<Self> {
        let masters = [ADMIN, STAGEHAND, IMPERSONATOR].map(|user| (user.to_owned(), Some("system:masters")));
        let components = [CONTROLLER_MANAGER, SCHEDULER].map(|user| (user.to_owned(), None));
        let users = masters.into_iter().chain(components);
        Ok(Self {
            entries: users
                .map(|(user, group)| Ok((user, (random_token()?, group))))
                .collect::<Result<_>>()?,
        })
    }

    pub(crate) fn of(&self, user: &str) -> &str {
        self.entries.get(user).map_or("", |(token, _)| token)
    }

    /// The content of kube-apiserver's `--token-auth-file`.
    pub(super) fn csv(&self) -> String {
        let lines = self.entries.iter().map(|(user, (token, group))| match group {
            Some(group) => format!("{token},{user},{user},{group}\n"),
            None => format!("{token},{user},{user}\n"),
        });
        lines.collect()
    }
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    let random = super::pki::provider().secure_random;
    random.fill(&mut bytes).map_err(|_| Error::io("draw a token")(std::io::Error::other("no randomness")))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
