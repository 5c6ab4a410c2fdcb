//! Reports for people and CI, from `check` and from `scan`.

mod github;
mod json;
mod sarif;
mod text;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::argo::{Kind, Object};
use crate::manifest::Excerpt;
use crate::review::Judged;
use crate::rules::Severity;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Compiler-style messages
    #[default]
    Text,
    /// One JSON document
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Debug, Default)]
pub struct Report {
    /// Every object that was reviewed, with or without findings.
    pub objects: Vec<Reviewed>,
    /// Input that could not be read, and fixes that could not be written.
    pub errors: Vec<Trouble>,
    /// Files that were left out on purpose.
    pub skipped: Vec<Skipped>,
    /// Sentences about the run as a whole.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Reviewed {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    /// `None` for an object in a cluster.
    pub location: Option<Location>,
    pub findings: Vec<Located>,
    /// More keys for this object in the JSON report.
    pub extra: Map<String, Value>,
    /// Sentences about this object in the text report.
    pub remarks: Vec<String>,
}

#[derive(Debug)]
pub struct Located {
    pub judged: Judged,
    pub location: Option<Location>,
    pub excerpt: Option<Excerpt>,
}

/// Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

#[derive(Debug, Serialize)]
pub struct Trouble {
    /// A path, or the name of an object in a cluster.
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

#[derive(Debug, Serialize)]
pub struct Skipped {
    pub file: String,
    pub reason: SkipReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    HelmTemplate,
    /// Found in a folder, and with no sign of Argo CD in it.
    NotYaml,
}

impl Reviewed {
    /// An object that has no file.
    pub fn new(object: &Object, findings: Vec<Judged>) -> Self {
        let metadata = object.metadata();
        Self {
            kind: object.kind(),
            namespace: metadata.namespace.clone(),
            name: if metadata.name.is_empty() { &metadata.generate_name } else { &metadata.name }.clone(),
            location: None,
            findings: findings
                .into_iter()
                .map(|judged| Located { judged, location: None, excerpt: None })
                .collect(),
            extra: Map::new(),
            remarks: Vec::new(),
        }
    }

    /// Such as `Application argocd/shop`.
    fn title(&self) -> String {
        let title = format!("{} {}/{}", self.kind.name(), self.namespace, self.name);
        crate::text::short_line(&title, 340)
    }
}

impl Located {
    /// The finding in one paragraph, for the formats that have a single message.
    fn message(&self, object: &Reviewed) -> String {
        let finding = &self.judged.finding;
        let mut message =
            format!("{}, {}: {}\nFix: {}", object.title(), finding.path, finding.problem, finding.fix);
        if let Some(exemption) = &self.judged.exemption {
            message += &format!("\nExempt by {}: {}", exemption.source, exemption.reason);
        }
        message
    }
}

impl Report {
    fn findings(&self) -> impl Iterator<Item = (&Reviewed, &Located)> {
        self.objects.iter().flat_map(|object| object.findings.iter().map(move |found| (object, found)))
    }

    fn count(&self, severity: Severity) -> usize {
        self.findings().filter(|(_, found)| found.judged.severity == severity).count()
    }

    /// 2 after an error, 1 if anything is denied or, when `strict`, warned about, and otherwise 0.
    pub fn exit_code(&self, strict: bool) -> ExitCode {
        let failed = self.count(Severity::Deny) > 0 || (strict && self.count(Severity::Warn) > 0);
        ExitCode::from(if self.errors.is_empty() { failed.into() } else { 2 })
    }

    /// Writes to standard output, in colour on a terminal.
    pub fn print(&self, format: Format) -> io::Result<()> {
        let colour =
            io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty());
        let mut out = BufWriter::new(io::stdout().lock());
        match format {
            Format::Text => text::write(self, colour, &mut out)?,
            Format::Github => github::write(self, &mut out)?,
            Format::Json => write_json(&json::document(self), &mut out)?,
            Format::Sarif => write_json(&sarif::document(self), &mut out)?,
        }
        out.flush()
    }
}

fn write_json(document: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    writeln!(out)
}
