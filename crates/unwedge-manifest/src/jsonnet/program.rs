//! Copies a Jsonnet file with all that it imports, and evaluates the copy.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path as FilePath, PathBuf};

use super::source::{self, Import};
use crate::bounds::{Bounds, resolved};
use crate::read::{read_bytes, read_text};
use crate::tool::{RenderError, Sandbox};
use crate::unread::Obstacle;

/// A Jsonnet file, and what it is evaluated with.
pub(crate) struct Program<'a> {
    pub file: &'a FilePath,
    /// Where an import is looked for that is not beside its importer; the last comes first.
    pub libraries: Vec<PathBuf>,
    pub variables: Vec<Variable<'a>>,
    /// What it may import.
    pub bounds: Bounds,
}

/// An external variable or a top-level argument.
pub(crate) struct Variable<'a> {
    pub name: &'a str,
    pub value: String,
    pub is_argument: bool,
    pub is_code: bool,
}

/// Copies one program into its sandbox.
struct Copier<'a> {
    program: &'a Program<'a>,
    sandbox: Sandbox,
    /// Each file that has been imported, in its real folder.
    imported: BTreeSet<(PathBuf, Import)>,
    /// Those of them that have yet to be copied.
    pending: Vec<(PathBuf, Import)>,
}

impl Program<'_> {
    /// The JSON that it evaluates to.
    pub fn evaluate(&self) -> Result<String, RenderError> {
        let mut copy = Copier {
            program: self,
            sandbox: Sandbox::new()?,
            imported: BTreeSet::new(),
            pending: Vec::new(),
        };
        let mut arguments: Vec<OsString> = Vec::new();
        for Variable { name, value, is_argument, is_code } in &self.variables {
            // `jsonnet` would take all after the first such sign for the value.
            if name.contains('=') {
                return Err(Obstacle::unsupported("the name of a Jsonnet variable has an equals sign").into());
            }
            let (scope, form) =
                (if *is_argument { "tla" } else { "ext" }, if *is_code { "code" } else { "str" });
            let value = if *is_code { copy.code(value, None)? } else { value.clone() };
            arguments.extend([format!("--{scope}-{form}").into(), format!("{name}={value}").into()]);
        }
        arguments.extend(["--".into(), copy.import(self.file, Import::Code)?.into()]);
        copy.finish()?;
        copy.sandbox.run("jsonnet", &arguments, "", "jsonnet").map_err(|error| match error {
            RenderError::MissingTool(_) => {
                Obstacle::unsupported("it holds Jsonnet, which needs jsonnet on PATH").into()
            }
            error => error,
        })
    }
}

/// A file may be imported both ways, and its code is not copied as it is.
fn name_in_copy(file: &FilePath, kind: Import) -> PathBuf {
    match kind {
        Import::Code => file.to_owned(),
        Import::Data => file.with_added_extension("unwedge-data"),
    }
}

impl Copier<'_> {
    /// `code` with imports of copies. It is written in `file`, unless it is a variable's.
    fn code(&mut self, code: &str, file: Option<&FilePath>) -> Result<String, RenderError> {
        let mut refusal = None;
        let written = source::with_imports(code, |name, kind| {
            let folders = file.and_then(FilePath::parent).into_iter();
            let libraries = self.program.libraries.iter().rev().map(PathBuf::as_path);
            let found = folders.chain(libraries).map(|folder| folder.join(name)).find(|path| path.is_file());
            // An import that is never evaluated may name nothing. If it is, `jsonnet` says what is missing.
            let place = found.map_or(Ok(self.sandbox.place(name.as_ref())), |path| self.import(&path, kind));
            place.map_err(|error| refusal = Some(error)).unwrap_or_default().display().to_string()
        });
        let subject =
            file.map_or("a Jsonnet variable".to_owned(), |file| resolved(file).display().to_string());
        let written = written.map_err(|why| RenderError::Refused(format!("in {subject}, {why}")))?;
        refusal.map_or(Ok(written), Err)
    }

    /// Gives the place that the copy of `path` will have.
    fn import(&mut self, path: &FilePath, kind: Import) -> Result<PathBuf, RenderError> {
        if !self.program.bounds.holds(path) {
            return Err(Obstacle::outside("an import of its Jsonnet").into());
        }
        // The imports of a link start from the link's folder, and not from its target's.
        let folder = FilePath::new(".").join(path).with_file_name("").canonicalize()?;
        let file = folder.join(path.file_name().unwrap_or_default());
        if self.imported.insert((file.clone(), kind)) {
            self.pending.push((file.clone(), kind));
        }
        Ok(self.sandbox.place(&name_in_copy(&file, kind)))
    }

    fn finish(&mut self) -> Result<(), RenderError> {
        while let Some((file, kind)) = self.pending.pop() {
            let content = match kind {
                Import::Code => self.code(&read_text(&file)?, Some(&file))?.into_bytes(),
                Import::Data => read_bytes(File::open(&file)?, 0)?,
            };
            self.sandbox.write(&name_in_copy(&file, kind), &content)?;
        }
        Ok(())
    }
}
