//! Compiler-style messages.

use std::io::{self, Write};

use super::{Located, Report, Reviewed, SkipReason};
use crate::rules::Severity;
use crate::text::one_line;

#[derive(Clone, Copy)]
struct Palette {
    colour: bool,
}

impl Palette {
    fn paint(self, severity: Severity, text: &str) -> String {
        let code = match severity {
            Severity::Deny => 31,
            Severity::Warn => 33,
            Severity::Audit | Severity::Off => 36,
        };
        if self.colour { format!("\x1b[1;{code}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

pub fn write(report: &Report, colour: bool, out: &mut impl Write) -> io::Result<()> {
    let palette = Palette { colour };
    for object in &report.objects {
        for found in &object.findings {
            write_finding(object, found, palette, out)?;
        }
    }
    for error in &report.errors {
        let line = error.line.map(|line| format!(":{line}")).unwrap_or_default();
        let label = palette.paint(Severity::Deny, "error");
        writeln!(out, "{label}: {}{line}: {}", one_line(&error.file), one_line(&error.message))?;
    }
    for note in notes(report) {
        writeln!(out, "{}: {}", palette.paint(Severity::Audit, "note"), one_line(&note))?;
    }
    writeln!(out, "{}", summary(report))
}

fn write_finding(
    object: &Reviewed,
    found: &Located,
    palette: Palette,
    out: &mut impl Write,
) -> io::Result<()> {
    let (finding, severity) = (&found.judged.finding, found.judged.severity);
    let label = palette.paint(severity, &format!("{}[{}]", severity.name(), finding.rule.id));
    writeln!(out, "{label}: {}", one_line(&finding.problem))?;
    let line = found.location.as_ref().map(|location| location.line.to_string()).unwrap_or_default();
    let gutter = " ".repeat(line.len().max(1));
    if let Some(location) = &found.location {
        writeln!(out, "{gutter}--> {}:{line}:{}", one_line(&location.file), location.column)?;
    }
    if let Some(excerpt) = &found.excerpt {
        let carets = palette.paint(severity, &"^".repeat(excerpt.marked.len().max(1)));
        writeln!(out, "{gutter} |\n{line} | {}", excerpt.text)?;
        writeln!(out, "{gutter} | {}{carets}", " ".repeat(excerpt.marked.start))?;
    }
    writeln!(out, "{gutter} = in: {}, {}", object.title(), finding.path)?;
    // A fix may hold YAML to paste.
    for (index, text) in finding.fix.lines().enumerate() {
        writeln!(out, "{gutter} {} {}", if index == 0 { "= fix:" } else { "      " }, one_line(text))?;
    }
    if let Some(exemption) = &found.judged.exemption {
        writeln!(out, "{gutter} = exempt by {}: {}", exemption.source, one_line(&exemption.reason))?;
    }
    writeln!(out)
}

pub fn notes(report: &Report) -> impl Iterator<Item = String> {
    let remarks = report.objects.iter().flat_map(|object| {
        let file =
            object.location.as_ref().map(|at| format!("{}:{}: ", at.file, at.line)).unwrap_or_default();
        object.remarks.iter().map(move |remark| format!("{file}{}: {remark}", object.title()))
    });
    remarks.chain(report.notes.iter().cloned())
}

pub fn summary(report: &Report) -> String {
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let mut summary = format!(
        "Checked {}: {}, {}",
        counted(report.objects.len(), "object"),
        counted(report.count(Severity::Deny), "denial"),
        counted(report.count(Severity::Warn), "warning"),
    );
    for (count, noun) in [(report.count(Severity::Audit), "audit finding"), (report.errors.len(), "error")] {
        if count > 0 {
            summary += &format!(", {}", counted(count, noun));
        }
    }
    summary.push('.');
    for (reason, noun) in
        [(SkipReason::HelmTemplate, "Helm template"), (SkipReason::NotYaml, "unrelated, unparsable file")]
    {
        let count = report.skipped.iter().filter(|skipped| skipped.reason == reason).count();
        if count > 0 {
            summary += &format!(" Skipped {}.", counted(count, noun));
        }
    }
    summary
}
