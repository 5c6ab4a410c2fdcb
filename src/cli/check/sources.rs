//! Finds the files to check and reads their text.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

use super::parallel;
use crate::argo::settings::CONFIG_MAP;
use crate::bounded;
use crate::manifest::{Encoding, Lines};
use crate::report::files::{Location, Report, SkipReason, Skipped, Trouble};

pub const STANDARD_INPUT: &str = "-";
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
/// Other hidden folders are searched, since `.argocd` is a common home for Applications.
const SKIPPED_FOLDERS: [&str; 2] = [".git", "node_modules"];
const MOST_MEBIBYTES: u64 = 256;

pub struct Source {
    /// As the user wrote it.
    pub name: String,
    /// With symlinks resolved; `None` for a pipe.
    pub path: Option<PathBuf>,
    pub text: String,
    pub encoding: Encoding,
    /// It came with a folder and shows no sign of Argo CD, so its faults are not ours to fail on.
    pub unrelated: bool,
    lines: OnceLock<Lines>,
}

impl Source {
    pub fn location(&self, offset: usize) -> Location {
        let (line, column) = self.lines.get_or_init(|| Lines::of(&self.text)).position(&self.text, offset);
        Location { file: self.name.clone(), line, column }
    }

    pub fn trouble(&self, offset: usize, message: String) -> Trouble {
        Trouble { file: self.name.clone(), line: Some(self.location(offset).line), message }
    }

    pub fn replace_text(&mut self, text: String) {
        (self.text, self.lines) = (text, OnceLock::new());
    }
}

enum Refused {
    Error(Trouble),
    Skipped(Skipped),
}

/// Each file once, in the order of the arguments and then of the names.
pub fn read(paths: &[PathBuf], report: &mut Report) -> Vec<Source> {
    let mut files = Vec::new();
    for path in paths {
        if path != Path::new(STANDARD_INPUT) && path.is_dir() {
            walk(path, &mut files, report);
        } else {
            files.push((path.clone(), true));
        }
    }
    let mut seen = HashSet::new();
    let mut sources = Vec::new();
    for outcome in parallel::map(&files, |(path, named)| source(path, *named)) {
        match outcome {
            Ok(source) if source.path.clone().is_none_or(|path| seen.insert(path)) => sources.push(source),
            Ok(_) => {}
            Err(Refused::Error(trouble)) => report.errors.push(trouble),
            Err(Refused::Skipped(skipped)) => report.skipped.push(skipped),
        }
    }
    sources
}

/// Links to folders are not followed, so there are no cycles.
fn walk(folder: &Path, files: &mut Vec<(PathBuf, bool)>, report: &mut Report) {
    let mut entries = match fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Ok(entries) => entries,
        Err(error) => return report.errors.push(unreadable(name_of(folder), &error)),
    };
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if !SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name) {
                walk(&path, files, report);
            }
        } else if path
            .extension()
            .is_some_and(|given| EXTENSIONS.iter().any(|known| given.eq_ignore_ascii_case(known)))
            && path.is_file()
        {
            files.push((path, false));
        }
    }
}

fn source(path: &Path, named: bool) -> Result<Source, Refused> {
    let piped = path == Path::new(STANDARD_INPUT);
    let name = if piped { "<stdin>".to_owned() } else { name_of(path) };
    let bytes = if piped {
        bounded::read(io::stdin(), MOST_MEBIBYTES)
    } else {
        bounded::read_file(path, MOST_MEBIBYTES)
    };
    let bytes = bytes.map_err(|error| Refused::Error(unreadable(name.clone(), &error)))?;
    let error = |line, message| Refused::Error(Trouble { file: name.clone(), line, message });
    // More likely a failed `helm template` than a clean bill of health.
    if piped && bytes.is_empty() {
        return Err(error(None, "standard input is empty".to_owned()));
    }
    let (text, encoding) = Encoding::decode(&bytes).map_err(|fault| {
        if named || mentions_argo(&String::from_utf8_lossy(&bytes).replace('\0', "")) {
            error(Some(fault.line), fault.to_string())
        } else {
            Refused::Skipped(Skipped { file: name.clone(), reason: SkipReason::NotYaml })
        }
    })?;
    let path = if piped { None } else { fs::canonicalize(path).ok() };
    Ok(Source {
        name,
        path,
        unrelated: !named && !mentions_argo(&text),
        text,
        encoding,
        lines: OnceLock::new(),
    })
}

fn mentions_argo(text: &str) -> bool {
    ["argoproj.io", "kind: App", CONFIG_MAP].iter().any(|sign| text.contains(sign))
}

/// GitHub matches annotations to files only by a plain relative path.
fn name_of(path: &Path) -> String {
    path.strip_prefix(".").ok().filter(|rest| *rest != Path::new("")).unwrap_or(path).display().to_string()
}

fn unreadable(file: String, error: &io::Error) -> Trouble {
    Trouble { file, line: None, message: format!("cannot read it: {error}") }
}
