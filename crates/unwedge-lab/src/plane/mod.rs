//! The real part of the lab: etcd and the three Kubernetes servers, as child processes.

mod config;
pub(crate) mod etcd;
pub(crate) mod pki;
pub(crate) mod sandbox;
pub(crate) mod users;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub(crate) use config::Settings;
use etcd::Etcd;
use pki::Authority;
use sandbox::Sandbox;
use users::Tokens;

use crate::Binaries;
use crate::api::Api;
use crate::error::{Error, Result};

/// How long a step that cannot fail may take. It only ends a hang, so it allows for any load.
pub(crate) const STEP_LIMIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Component {
    Etcd,
    ApiServer,
    ControllerManager,
    Scheduler,
}

impl Component {
    /// The two that work only while they hold a leader lease.
    pub(crate) const LEADERS: [Self; 2] = [Self::ControllerManager, Self::Scheduler];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
        }
    }
}

/// A program other than the control plane's own. Dropping it ends it.
pub(crate) struct Process(Child);

impl Process {
    /// How it has ended, if it has.
    pub(crate) fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok().flatten()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(crate) struct ControlPlane {
    pub(crate) binaries: Binaries,
    settings: Mutex<Settings>,
    pub(crate) authority: Arc<Authority>,
    pub(crate) etcd: Etcd,
    tokens: Tokens,
    port: u16,
    processes: Mutex<BTreeMap<Component, Child>>,
    leases_lost: AtomicUsize,
    sandbox: Sandbox,
}

impl ControlPlane {
    /// Makes the folder and the keys. Nothing runs yet.
    pub(crate) fn prepare(binaries: &Binaries, settings: Settings) -> Result<Self> {
        let sandbox = Sandbox::new().map_err(Error::io("make a temporary folder"))?;
        let plane = Self {
            binaries: binaries.clone(),
            settings: Mutex::new(settings),
            leases_lost: AtomicUsize::new(0),
            authority: Arc::new(Authority::new()?),
            etcd: Etcd { socket: sandbox.dir().join(config::ETCD_SOCKET) },
            tokens: Tokens::new()?,
            port: 0,
            processes: Mutex::default(),
            sandbox,
        };
        let (server, accounts) = (plane.authority.issue("127.0.0.1")?, rcgen::KeyPair::generate()?);
        plane.write("ca.crt", &plane.authority.pem())?;
        plane.write("server.crt", &server.certificate_pem)?;
        plane.write("server.key", &server.key_pem)?;
        plane.write("accounts.key", &accounts.serialize_pem())?;
        plane.write("accounts.pub", &accounts.public_key_pem())?;
        plane.write("tokens.csv", &plane.tokens.csv())?;
        Ok(plane)
    }

    /// Starts etcd and the API server, and waits until they are ready.
    pub(crate) async fn boot(&mut self) -> Result<()> {
        self.start(Component::Etcd)?;
        self.wait_for("etcd", STEP_LIMIT, || self.etcd.is_ready()).await?;
        loop {
            let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
            self.port = free.map_err(Error::io("find a free port"))?.port();
            match self.start_api_server().await {
                // Somebody took the port between its release and the server's start.
                Err(Error::ComponentDied { log, .. }) if log.contains("address already in use") => {
                    self.write("kube-apiserver.log", "")?;
                }
                result => return result,
            }
        }
    }

    pub(crate) async fn start_api_server(&self) -> Result<()> {
        self.start(Component::ApiServer)?;
        let api = self.api()?;
        self.wait_for("kube-apiserver", STEP_LIMIT, || api.is_ready()).await
    }

    pub(crate) fn start(&self, component: Component) -> Result<()> {
        let mut processes = self.processes();
        processes.insert(component, self.spawn(component, None)?);
        Ok(())
    }

    /// The caller holds the lock on the processes, since every start writes the same files.
    fn spawn(&self, component: Component, extra_flag: Option<&str>) -> Result<Child> {
        for (name, content) in self.config_files() {
            self.write(name, &content.to_string())?;
        }
        // Fewer garbage collections trade memory for processor time. The
        // certificate file lets a webhook with no `caBundle` trust the stand-in backends.
        let env = [("GOGC", "400"), ("SSL_CERT_FILE", "ca.crt")];
        let (name, program) = (component.name(), self.binaries.path(component));
        let mut flags = self.flags(component);
        flags.extend(extra_flag.map(str::to_owned));
        let child = self.sandbox.spawn(name, program, &flags, &env);
        let child = child.map_err(Error::io(format!("start {}", program.display())))?;
        self.write(&format!("{name}.pid"), &format!("{}\n", child.id()))?;
        Ok(child)
    }

    /// Starts another program in the lab's folder, with no environment but `env`. Its output goes to `NAME.log`.
    pub(crate) fn run(
        &self,
        name: &str,
        program: &Path,
        args: &[&str],
        env: &[(&str, &str)],
    ) -> Result<Process> {
        let args: Vec<String> = args.iter().copied().map(String::from).collect();
        let child = self.sandbox.spawn(name, program, &args, env);
        child.map(Process).map_err(Error::io(format!("start {}", program.display())))
    }

    pub(crate) fn end_of_log(&self, name: &str) -> String {
        self.sandbox.end_of_log(name).unwrap_or_else(|error| format!("(unreadable: {error})"))
    }

    pub(crate) fn dir(&self) -> &Path {
        self.sandbox.dir()
    }

    /// Ends a component as a power cut would.
    pub(crate) fn kill(&self, component: Component) {
        if let Some(mut child) = self.processes().remove(&component) {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    /// Fails if a component has died. One that quit over a lost lease or a refused token is
    /// restarted, as in a cluster.
    pub(crate) fn check(&self) -> Result<()> {
        // Held throughout: a second caller would read the emptied log, and take the restart for a death.
        let mut processes = self.processes();
        let ended =
            processes.iter_mut().find_map(|(&component, child)| Some((component, child.try_wait().ok()??)));
        let Some((component, status)) = ended else { return Ok(()) };
        let name = component.name();
        let log = self.end_of_log(name);
        let lost_lease = log.to_lowercase().contains("leaderelection lost");
        let has_quit = status.code().is_some() && (lost_lease || log.contains("failed to get token"));
        if !has_quit {
            return Err(Error::ComponentDied { name, status, log });
        }
        self.leases_lost.fetch_add(usize::from(lost_lease), Ordering::Relaxed);
        self.write(&format!("{name}.log"), "")?;
        // A lengthened lease would keep its holder's successor waiting for minutes, so that inherits it.
        let inherits_lease = !lost_lease && !self.settings().real_lease_deadlines;
        processes.insert(component, self.spawn(component, inherits_lease.then_some("--leader-elect=false"))?);
        Ok(())
    }

    /// Polls until `done`, and fails early if a component dies.
    pub(crate) async fn wait_for<F>(
        &self,
        what: &str,
        limit: Duration,
        mut done: impl FnMut() -> F,
    ) -> Result<()>
    where
        F: Future<Output = bool>,
    {
        let started = Instant::now();
        while !done().await {
            self.check()?;
            if started.elapsed() > limit {
                return Err(Error::TimedOut(what.into()));
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }

    /// A client for the lab's own bookkeeping.
    pub(crate) fn api(&self) -> Result<Api> {
        let client = kube::Client::try_from(self.client_config()?).map_err(|e| Error::Client(e.into()))?;
        Ok(Api::anonymous(client, self.authority.bundle()).signed_in(self.tokens.of(users::STAGEHAND)))
    }

    /// A client configuration without credentials, which owes nothing to the user's environment.
    pub(crate) fn client_config(&self) -> Result<kube::Config> {
        let mut config =
            kube::Config::new(self.url().parse().map_err(Error::request("form the server's URL"))?);
        config.root_cert = Some(vec![self.authority.der()]);
        config.default_retry = false;
        config.disable_compression = true;
        Ok(config)
    }

    pub(crate) fn token(&self, user: &str) -> &str {
        self.tokens.of(user)
    }

    pub(crate) fn egress_socket(&self) -> PathBuf {
        self.sandbox.dir().join(config::EGRESS_SOCKET)
    }

    pub(crate) fn audit_log(&self) -> PathBuf {
        self.sandbox.dir().join(config::AUDIT_LOG)
    }

    /// Writes a file into the lab's folder. A running component never sees it half written.
    pub(crate) fn write(&self, name: &str, content: &str) -> Result<PathBuf> {
        let (draft, path) = (self.sandbox.dir().join(format!("{name}.new")), self.sandbox.dir().join(name));
        let written = std::fs::write(&draft, content).and_then(|()| std::fs::rename(&draft, &path));
        written.map_err(Error::io(format!("write {}", path.display())))?;
        Ok(path)
    }

    /// What the components are given at their next start.
    pub(crate) fn settings(&self) -> MutexGuard<'_, Settings> {
        self.settings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many times a leader has quit over its lease.
    pub(crate) fn leases_lost(&self) -> usize {
        self.leases_lost.load(Ordering::Relaxed)
    }

    fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    fn processes(&self) -> MutexGuard<'_, BTreeMap<Component, Child>> {
        self.processes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        // The sandbox would kill them too, but only their parent can reap them.
        for component in
            [Component::Scheduler, Component::ControllerManager, Component::ApiServer, Component::Etcd]
        {
            self.kill(component);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_leader_that_keeps_quitting_is_restarted_whoever_notices() {
        let programs = tempfile::tempdir().unwrap();
        // Written by a shell: a file that this process has had open may be busy in another test's child.
        let write_programs = r#"
            printf '#!/bin/sh\necho Kubernetes v1.34.0\n' > kube-apiserver
            printf '#!/bin/sh\necho leaderelection lost\n' > kube-scheduler
            touch etcd kube-controller-manager && chmod +x *"#;
        let written = Command::new("/bin/sh").args(["-c", write_programs]).current_dir(&programs).status();
        assert!(written.unwrap().success());
        let binaries = Binaries::in_dir(programs.path()).unwrap();
        let plane = ControlPlane::prepare(&binaries, Settings::default()).unwrap();
        plane.start(Component::Scheduler).unwrap();
        let started = Instant::now();
        let watch = || {
            while plane.leases_lost() < 50 && started.elapsed() < Duration::from_secs(60) {
                plane.check().unwrap();
            }
        };
        std::thread::scope(|threads| {
            for _ in 0..16 {
                threads.spawn(watch);
            }
        });
        assert!(plane.leases_lost() >= 50);
    }
}
