//! Finds a cluster the way kubectl does.

use std::env;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use crate::api::failure;
use crate::{Api, Error};

/// As long as kubectl waits: in an outage the server is often overloaded.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Which cluster to talk to.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The kubeconfig; by default `$KUBECONFIG`, then `~/.kube/config`, then a pod's service account.
    pub kubeconfig: Option<PathBuf>,
    /// The context; by default the current one.
    pub context: Option<String>,
}

enum Located {
    /// The service account of the pod that we run in.
    Pod(Box<kube::Config>),
    /// A kubeconfig, and the name of one of its contexts.
    Context(Box<Kubeconfig>, String),
}

impl Target {
    /// The names of the kubeconfig's contexts.
    pub fn contexts(&self) -> Result<Vec<String>, Error> {
        Ok(names(&self.load().map_err(unusable)?))
    }

    /// The namespace that kubectl would give to an object that names none.
    pub fn namespace(&self) -> Result<String, Error> {
        let (file, name) = match self.locate()? {
            Located::Pod(config) => return Ok(config.default_namespace),
            Located::Context(file, name) => (file, name),
        };
        let context = file.contexts.into_iter().find(|context| context.name == name);
        let namespace = context.and_then(|named| named.context?.namespace);
        Ok(namespace.filter(|name| !name.is_empty()).unwrap_or_else(|| "default".into()))
    }

    /// Makes a client. This runs the credential plugin, if there is one, but sends no request.
    pub async fn connect(&self) -> Result<Api, Error> {
        let (mut config, context) = match self.locate()? {
            Located::Pod(config) => (*config, None),
            Located::Context(file, name) => {
                let options =
                    KubeConfigOptions { context: Some(name.clone()), ..KubeConfigOptions::default() };
                (kube::Config::from_custom_kubeconfig(*file, &options).await.map_err(unusable)?, Some(name))
            }
        };
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        // Callers know better which requests are safe to repeat, and for how long.
        config.default_retry = false;
        let url = &config.cluster_url;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let host =
            format!("{}://{}{port}", url.scheme_str().unwrap_or("https"), url.host().unwrap_or_default());
        let server = context.map_or(host.clone(), |context| format!("{host} (context {context})"));
        let client = kube::Client::try_from(config).map_err(|error| failure(&server, &error))?;
        Ok(Api::named(client, server))
    }

    fn load(&self) -> Result<Kubeconfig, KubeconfigError> {
        if let Some(path) = &self.kubeconfig {
            return Kubeconfig::read_from(path);
        }
        // kubectl passes over a listed file that does not exist, where kube would give up on the whole list.
        let listed = env::var_os("KUBECONFIG").unwrap_or_default();
        let present: Vec<_> =
            env::split_paths(&listed).filter(|path| path.try_exists().unwrap_or(true)).collect();
        if present.is_empty() {
            return Kubeconfig::read();
        }
        present
            .iter()
            .try_fold(Kubeconfig::default(), |merged, path| merged.merge(Kubeconfig::read_from(path)?))
    }

    fn locate(&self) -> Result<Located, Error> {
        let file = match self.load() {
            Ok(file) => file,
            Err(error) if self.may_mean_own_cluster(&error) => {
                let config = kube::Config::incluster().map_err(|_| unusable(error))?;
                return Ok(Located::Pod(Box::new(config)));
            }
            Err(error) => return Err(unusable(error)),
        };
        let context = self.context.clone().or(file.current_context.clone()).filter(|name| !name.is_empty());
        let name = context.ok_or(Error::Kubeconfig("it has no current context; give --context".into()))?;
        if !names(&file).contains(&name) {
            return Err(Error::UnknownContext { name, known: names(&file) });
        }
        Ok(Located::Context(Box::new(file), name))
    }

    /// A kubeconfig that exists but cannot be used was meant for some other cluster than the pod's own.
    fn may_mean_own_cluster(&self, error: &KubeconfigError) -> bool {
        let is_absent = match error {
            KubeconfigError::FindPath => true,
            KubeconfigError::ReadConfig(cause, _) => cause.kind() == ErrorKind::NotFound,
            _ => false,
        };
        is_absent && self.kubeconfig.is_none() && self.context.is_none()
    }
}

fn names(file: &Kubeconfig) -> Vec<String> {
    file.contexts.iter().map(|context| context.name.clone()).collect()
}

fn unusable(error: KubeconfigError) -> Error {
    Error::Kubeconfig(match error {
        // The parser quotes the lines around a mistake, and those may hold a token.
        KubeconfigError::Parse(_) => "it is not valid; `kubectl config view` says where".into(),
        other => other.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_absent_kubeconfig_may_mean_the_pods_own_cluster() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("damaged"), "contexts: [").unwrap();
        for (name, expected) in [("absent", true), ("damaged", false), (".", false)] {
            let error = Kubeconfig::read_from(folder.path().join(name)).unwrap_err();
            assert_eq!(Target::default().may_mean_own_cluster(&error), expected, "{name}");
        }
    }
}
