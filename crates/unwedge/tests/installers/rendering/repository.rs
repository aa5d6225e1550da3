//! The Git and Helm repositories that the rows are rendered from.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use unwedge_manifest::to_yaml;

pub fn run(folder: &Path, program: &str, arguments: &[&str]) {
    let mut command = Command::new(program);
    command.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null").args(arguments);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

pub fn write_files(root: &Path, files: &Value) {
    for (name, content) in files.as_object().into_iter().flatten() {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if let Some(target) = content["link"].as_str() {
            std::os::unix::fs::symlink(target, path).unwrap();
        } else if let Some(text) = content.as_str() {
            fs::write(path, text).unwrap();
        } else if let Some(object) = content.get("object") {
            let metadata = json!({"name": object});
            let map =
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"in": name}});
            fs::write(path, map.to_string()).unwrap();
        } else {
            fs::write(path, to_yaml(&content.into())).unwrap();
        }
    }
}

/// Argo CD keeps what it has rendered by the commit, so the message has to tell the rows apart.
pub fn commit(repository: &Path, message: &str) {
    run(repository, "git", &["add", "--all"]);
    run(
        repository,
        "git",
        &["-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-m", message],
    );
}

/// Serves the common chart as a Helm repository on loopback, and gives its address.
pub fn serve_chart(folder: PathBuf, common: &Value) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    write_files(&folder, common);
    run(&folder, "helm", &["package", "chart"]);
    run(&folder, "helm", &["repo", "index", "."]);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let name = request[0].split([' ', '/']).nth(2).unwrap();
            let body = fs::read(folder.join(name)).unwrap_or_default();
            let head = format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.into_bytes(), body].concat()).unwrap();
        }
    });
    address
}
