//! A folder to work in, with the tools on PATH.

use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::Value as Json;
use tempfile::TempDir;
use unwedge_lab::Fetcher;

pub const UNWEDGE: &str = env!("CARGO_BIN_EXE_unwedge");

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The folder with the programs of a conda-forge package.
pub fn package(name: &str) -> PathBuf {
    Fetcher::new(Fetcher::DEFAULT_CHANNEL).and_then(|it| it.package(name, None, &|_| ())).unwrap()
}

/// The folders on this machine's own PATH.
pub fn system_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect()
}

pub fn helm_3() -> PathBuf {
    Fetcher::new(Fetcher::DEFAULT_CHANNEL)
        .and_then(|it| it.package("kubernetes-helm", Some("3"), &|_| ()))
        .unwrap()
}

/// A pod webhook called `name`, with its backend, in the namespace of that name.
pub fn addon(name: &str, skipped: &str) -> String {
    let text = ["backend.yaml", "webhook.yaml"]
        .map(|file| fs::read_to_string(repository().join("examples/gitops/addons/mesh").join(file)).unwrap());
    let text = text.join("---\n").replace("[mesh, kube-system]", "[SKIPPED]");
    let text =
        text.replace("metadata:\n  name: mesh\nspec", "metadata:\n  name: mesh\n  namespace: mesh\nspec");
    text.replace("mesh", name).replace("SKIPPED", &format!("kube-system, {skipped}"))
}

pub struct Project {
    folder: TempDir,
    /// What commands get as PATH.
    pub tools: Vec<PathBuf>,
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// With no tool on PATH.
    pub fn bare() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), tools: Vec::new() }
    }

    /// The folders of Helm and kustomize.
    pub fn tools() -> Vec<PathBuf> {
        ["kubernetes-helm", "kustomize"].map(package).into()
    }

    /// With Helm and kustomize, and a copy of the examples `chart` and `gitops`.
    pub fn with_tools() -> Self {
        let project = Self { tools: Self::tools(), ..Self::bare() };
        let examples = ["chart", "gitops"].map(|name| repository().join("examples").join(name));
        assert!(
            Command::new("cp").arg("-R").args(examples).arg(project.path("")).status().unwrap().success()
        );
        project
    }

    /// With the tools, and the example `chart` alone.
    pub fn with_chart() -> Self {
        let project = Self::with_tools();
        fs::remove_dir_all(project.path("gitops")).unwrap();
        project
    }

    /// The verdict of a cold start, for an input that has to be read whole.
    #[track_caller]
    pub fn cold_start(&self, words: &str) -> String {
        let run = self.check(&format!("{words} --scenario cold-start"));
        assert!(run.stderr.is_empty() && !run.stdout.contains("\"unread\""), "{}{}", run.stderr, run.stdout);
        run.verdict("cold-start")
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, text: impl AsRef<str>) -> &Self {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text.as_ref()).unwrap();
        self
    }

    pub fn link(&self, file: &str, target: impl AsRef<Path>) -> &Self {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(file)).unwrap();
        self
    }

    pub fn replace(&self, file: &str, old: &str, new: &str) -> &Self {
        assert!(self.read(file).contains(old), "{file} has no {old:?}");
        self.write(file, self.read(file).replace(old, new))
    }

    /// Writes a script that leaves the file `ran` behind.
    pub fn write_telltale(&self, file: &str) {
        self.write(file, format!("#!/bin/sh\n: > '{}'\n", self.path("ran").display()));
        fs::set_permissions(self.path(file), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn command(&self, program: impl Into<OsString>) -> Command {
        let mut command = Command::new(program.into());
        command.current_dir(self.path("")).env_clear().env("HOME", self.path(".home"));
        command.env("PATH", std::env::join_paths(&self.tools).unwrap());
        command
    }

    /// Runs git with these words. It has to be among the `tools`.
    pub fn git(&self, words: &str) -> &Self {
        let author = ["-c", "user.name=a", "-c", "user.email=a@example.com"];
        Run::of(self.command("git").args(author).args(words.split(' '))).exits(0);
        self
    }

    /// Makes it a checkout, with all of its files in one commit.
    pub fn committed(mut self) -> Self {
        self.tools.extend(system_path());
        self.write(".gitignore", ".home\n").git("init -q").git("add .").git("commit -qm base");
        self
    }

    /// Runs unwedge with these words.
    pub fn run(&self, words: &str) -> Run {
        Run::of(self.command(UNWEDGE).args(words.split_whitespace()))
    }

    pub fn check(&self, words: &str) -> Run {
        self.run(&format!("check -o json {words}"))
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in {}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(!said.contains(text), "{text:?} in {said}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON: {}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn ids(&self) -> Vec<String> {
        self.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["id"].as_str().unwrap().into())
            .collect()
    }

    #[track_caller]
    pub fn verdict(&self, scenario: &str) -> String {
        let json = self.json();
        let found = json["scenarios"].as_array().unwrap().iter().find(|it| it["name"] == scenario);
        found.map_or("not tried", |it| it["verdict"].as_str().unwrap()).into()
    }

    /// The file of the first finding, and the text of its line.
    #[track_caller]
    pub fn place(&self, project: &Project) -> (String, String) {
        let location = &self.json()["findings"][0]["location"];
        let (file, line) = (location["file"].as_str().unwrap(), location["line"].as_u64().unwrap() as usize);
        (file.into(), project.read(file).lines().nth(line - 1).unwrap().trim().into())
    }
}

pub const GIT: &str = "repoURL: 'https://git.example.com/team/fleet.git'";
pub const FROM_GIT: &str = "sourceRef: {kind: GitRepository, name: flux-system}";

pub fn application(spec: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: gate, namespace: argocd}}\n\
         spec: {{destination: {{name: in-cluster, namespace: gate}}, {spec}}}\n"
    )
}

pub fn release(spec: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: gate, namespace: gate}}\nspec: {{{spec}}}\n"
    )
}

/// A HelmRelease of the example chart.
pub fn local_release(more: &str) -> String {
    release(&format!("chart: {{spec: {{chart: chart, {FROM_GIT}}}}}, {more}"))
}

pub fn kustomization(spec: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: gate, namespace: gate}}\n\
         spec: {{{FROM_GIT}, {spec}}}\n"
    )
}

pub fn digest(bytes: &[u8]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
    digest.as_ref().iter().fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}"))
}

pub struct Server {
    pub address: String,
    /// The head of each request.
    pub asked: Arc<Mutex<Vec<String>>>,
}

/// Serves the files of a folder on a port of this machine, as a chart repository does.
pub fn serve(folder: PathBuf) -> Server {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let asked = Arc::new(Mutex::new(Vec::new()));
    let (log, own) = (asked.clone(), address.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|it| !it.is_empty())
                .collect();
            log.lock().unwrap().push(head.join("\n"));
            let file = head[0].split([' ', '?']).nth(1).unwrap().trim_start_matches('/');
            // A registry that has this file gives anyone a token, and nothing without one.
            let has_token = head.iter().any(|line| line.ends_with("Bearer anyone"));
            if folder.join("token").exists() && file.starts_with("v2/") && !has_token {
                let challenge = format!("WWW-Authenticate: Bearer realm=\"{own}/token\",service=\"a\"");
                write!(stream, "HTTP/1.1 401 Unauthorized\r\n{challenge}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").unwrap();
                continue;
            }
            let (status, body) =
                std::fs::read(folder.join(file)).map_or(("404 Not Found", Vec::new()), |it| ("200 OK", it));
            // These make it an OCI registry too.
            let kind =
                if file.contains("/manifests/") { "vnd.oci.image.manifest.v1+json" } else { "octet-stream" };
            let (digest, length) = (digest(&body), body.len());
            let fields = format!(
                "Content-Type: application/{kind}\r\nDocker-Content-Digest: {digest}\r\nContent-Length: {length}"
            );
            // A file beside it names the next page.
            let next = std::fs::read_to_string(folder.join(format!("{file}.next")));
            let link = next.map(|it| format!("Link: <{it}>; rel=\"next\"\r\n")).unwrap_or_default();
            write!(stream, "HTTP/1.1 {status}\r\n{link}{fields}\r\nConnection: close\r\n\r\n").unwrap();
            if !head[0].starts_with("HEAD") {
                stream.write_all(&body).unwrap();
            }
        }
    });
    Server { address, asked }
}
