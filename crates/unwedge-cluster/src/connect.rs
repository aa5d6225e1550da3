//! Finds a cluster the way kubectl does.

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

impl Target {
    /// The names of the kubeconfig's contexts.
    pub fn contexts(&self) -> Result<Vec<String>, Error> {
        Ok(names(&self.load().map_err(unusable)?))
    }

    /// Makes a client. This runs the credential plugin, if there is one, but sends no request.
    pub async fn connect(&self) -> Result<Api, Error> {
        let (mut config, context) = match self.load() {
            Ok(file) => self.choose(file).await?,
            Err(error) if self.kubeconfig.is_none() && self.context.is_none() => {
                (kube::Config::incluster().map_err(|_| unusable(error))?, None)
            }
            Err(error) => return Err(unusable(error)),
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
        self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from)
    }

    async fn choose(&self, file: Kubeconfig) -> Result<(kube::Config, Option<String>), Error> {
        let context = self.context.clone().or(file.current_context.clone()).filter(|name| !name.is_empty());
        let name = context.ok_or(Error::Kubeconfig("it has no current context; give --context".into()))?;
        if !names(&file).contains(&name) {
            return Err(Error::UnknownContext { name, known: names(&file) });
        }
        let options = KubeConfigOptions { context: Some(name.clone()), ..KubeConfigOptions::default() };
        Ok((kube::Config::from_custom_kubeconfig(file, &options).await.map_err(unusable)?, Some(name)))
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
