//! Has the kernel keep a renderer to its copy, where the kernel can: <https://docs.kernel.org/userspace-api/landlock.html>

use std::io;
use std::path::Path as FilePath;
use std::process::{Child, Command};

/// Starts `command` so that it can use `folder`, read the system's programs and libraries, and reach nothing else.
#[cfg(target_os = "linux")]
pub(super) fn spawn(command: &mut Command, folder: &FilePath) -> io::Result<Child> {
    // A restriction holds for one thread and all that it starts, and cannot be lifted. So it gets its own thread.
    let confined = || {
        linux::restrict_this_thread(command.get_program().as_ref(), folder).map_err(io::Error::other)?;
        command.spawn()
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, confined)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg(not(target_os = "linux"))]
pub(super) fn spawn(command: &mut Command, _folder: &FilePath) -> io::Result<Child> {
    command.spawn()
}

#[cfg(target_os = "linux")]
mod linux {
    use std::path::{Path as FilePath, PathBuf};

    use landlock::{
        ABI, Access, AccessFs, AccessNet, RestrictionStatus, Ruleset, RulesetAttr, RulesetCreatedAttr,
        RulesetError, Scope, path_beneath_rules,
    };

    use crate::tool::run::all_on_path;

    /// An older kernel enforces as much of this as it knows.
    const WANTED: ABI = ABI::V10;

    /// Not all of `/usr` or `/opt`, under which containers often have their checkout.
    const SYSTEM: [&str; 12] = [
        "/bin",
        "/lib",
        "/lib64",
        "/usr/bin",
        "/usr/lib",
        "/usr/lib64",
        "/usr/local/lib",
        "/etc/ld.so.cache",
        "/nix/store",
        "/home/linuxbrew/.linuxbrew",
        "/dev/null",
        "/dev/urandom",
    ];

    pub(super) fn restrict_this_thread(
        program: &FilePath,
        folder: &FilePath,
    ) -> Result<RestrictionStatus, RulesetError> {
        // The first on PATH may be a script that starts a later one.
        let namesakes = all_on_path(program.file_name().unwrap_or_default());
        let mut readable: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
        for file in namesakes.iter().filter_map(|file| file.canonicalize().ok()) {
            // A package such as conda's has its libraries in `PREFIX/lib`, beside `PREFIX/bin/program`.
            readable
                .extend(file.parent().filter(|it| it.ends_with("bin")).map(|it| it.with_file_name("lib")));
            readable.push(file);
        }
        Ruleset::default()
            .handle_access(AccessFs::from_all(WANTED))?
            .handle_access(AccessNet::from_all(WANTED))?
            .scope(Scope::from_all(WANTED))?
            .create()?
            .add_rules(path_beneath_rules(readable, AccessFs::from_read(WANTED)))?
            .add_rules(path_beneath_rules([folder, "/dev/null".as_ref()], AccessFs::from_all(WANTED)))?
            .restrict_self()
    }

    #[cfg(test)]
    mod tests {
        use std::net::{TcpListener, TcpStream};

        use landlock::LandlockStatus;

        use super::*;

        #[test]
        fn a_confined_thread_reaches_what_its_kernel_cannot_keep_from_it_and_no_more() {
            let [own, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
            let files = [&own, &other].map(|folder| folder.path().join("file"));
            files.iter().for_each(|file| std::fs::write(file, "").unwrap());
            let server = TcpListener::bind("127.0.0.1:0").unwrap();
            let confined = || {
                let abi = match restrict_this_thread("helm".as_ref(), own.path()).unwrap().landlock {
                    LandlockStatus::Available { effective_abi, .. } => effective_abi,
                    _ => ABI::Unsupported,
                };
                assert!(std::fs::read(&files[0]).is_ok());
                assert_eq!(std::fs::read(&files[1]).is_err(), abi >= ABI::V1);
                assert_eq!(std::fs::write(&files[1], "").is_err(), abi >= ABI::V1);
                assert_eq!(TcpStream::connect(server.local_addr().unwrap()).is_err(), abi >= ABI::V4);
            };
            std::thread::scope(|scope| scope.spawn(confined).join().unwrap());
            assert!(std::fs::read(&files[1]).is_ok());
        }
    }
}
