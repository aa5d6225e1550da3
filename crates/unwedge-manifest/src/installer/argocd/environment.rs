//! The variables that Argo CD fills in: <https://argo-cd.readthedocs.io/en/stable/user-guide/build-environment/>

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::source::Source;
use crate::stand_in;

/// As Go's `os.Expand` reads a name: in braces, as one digit or sign, or as a word. A brace that is never closed is
/// dropped.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(?:\{([^}]*)\}|\{|([-*#$@!?0-9])|([A-Za-z0-9_]+))").expect("the pattern is valid")
});

impl Source<'_> {
    pub fn with_environment(&self, text: &str) -> String {
        let value = |found: &Captures<'_>| {
            let name = found.iter().skip(1).flatten().next();
            self.variable(name.map_or("", |it| it.as_str()))
        };
        VARIABLE.replace_all(text, value).into_owned()
    }

    /// `KUBE_VERSION` and `KUBE_API_VERSIONS` are set only for a plugin's process.
    fn variable(&self, name: &str) -> String {
        let spec = self.application.context.spec();
        match name {
            "$" => "$".to_owned(),
            "ARGOCD_APP_NAME" => self.application.instance_name(),
            "ARGOCD_APP_NAMESPACE" => spec["destination"]["namespace"].str().to_owned(),
            "ARGOCD_APP_PROJECT_NAME" => spec["project"].str().to_owned(),
            "ARGOCD_APP_SOURCE_PATH" => self.body["path"].str().to_owned(),
            "ARGOCD_APP_SOURCE_REPO_URL" => self.body["repoURL"].str().to_owned(),
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => self.body["targetRevision"].str().to_owned(),
            "ARGOCD_APP_REVISION" | "ARGOCD_APP_REVISION_SHORT" | "ARGOCD_APP_REVISION_SHORT_8" => {
                stand_in::of(name)
            }
            _ => String::new(),
        }
    }
}
