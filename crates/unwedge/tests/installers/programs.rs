//! The real installers, and the network namespace that Argo CD is kept in.

use std::path::PathBuf;
use std::process::Command;

use unwedge_lab::{ArgoCdPrograms, Fetcher};

use crate::control_plane::binaries;

const INSIDE: &str = "UNWEDGE_IN_NETWORK_NAMESPACE";

pub fn package(name: &str, series: Option<&str>) -> PathBuf {
    Fetcher::new(Fetcher::DEFAULT_CHANNEL).and_then(|it| it.package(name, series, &|_| ())).unwrap()
}

pub fn helm() -> PathBuf {
    package("kubernetes-helm", None).join("helm")
}

/// A PATH with `helm` and `kustomize` ahead of this machine's own programs.
pub fn path() -> String {
    let own =
        [package("kubernetes-helm", None), package("kustomize", None)].map(|it| it.display().to_string());
    format!("{}:{}", own.join(":"), std::env::var("PATH").unwrap())
}

pub fn argo_cd() -> ArgoCdPrograms {
    ArgoCdPrograms {
        argocd: package("argocd-cli", Some("3.4")).join("argocd"),
        redis: package("redis-server", None).join("redis-server"),
        path: path(),
    }
}

/// Runs the calling test again, in a network namespace that has nothing but loopback, and `test` only there.
pub fn in_network_namespace(test: impl Future<Output = ()>) {
    if std::env::var_os(INSIDE).is_some() {
        return tokio::runtime::Runtime::new().unwrap().block_on(test);
    }
    let unshare = |program: &str| {
        let mut command = Command::new("unshare");
        command.args(["--user", "--map-root-user", "--net", "sh", "-c"]);
        command.arg(r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@""#).args(["sh", program]);
        command
    };
    if !unshare("true").output().is_ok_and(|it| it.status.success()) {
        let reason = "Argo CD runs only in a network namespace, which takes `unshare` and `ip`";
        assert!(std::env::var_os("UNWEDGE_SKIP_NO_TEST").is_none(), "{reason}");
        return println!("skipped: {reason}");
    }
    // Nothing can be fetched from inside.
    let _ = (argo_cd(), binaries("1.34"));
    let (program, thread) = (std::env::current_exe().unwrap(), std::thread::current());
    let mut again = unshare(program.to_str().unwrap());
    again.env("PATH", path());
    let output =
        again.args(["--exact", thread.name().unwrap(), "--nocapture"]).env(INSIDE, "1").output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    println!("{said}");
    assert!(output.status.success() && said.contains("1 passed"), "it failed in the network namespace");
}
