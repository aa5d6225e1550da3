//! A folder to work in, with the tools on PATH.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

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

    /// With Helm and kustomize, and a copy of the examples `chart` and `gitops`.
    pub fn with_tools() -> Self {
        let project = Self { tools: ["kubernetes-helm", "kustomize"].map(package).into(), ..Self::bare() };
        let examples = ["chart", "gitops"].map(|name| repository().join("examples").join(name));
        assert!(
            Command::new("cp").arg("-R").args(examples).arg(project.path("")).status().unwrap().success()
        );
        project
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
