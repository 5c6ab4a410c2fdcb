//! Parses the files, and sets aside templates and what cannot be read.

use std::ops::Range;
use std::path::Path;

use super::kustomize::{Kustomizations, Role};
use super::parallel;
use super::sources::Source;
use crate::manifest::{self, Contents, Manifest};
use crate::report::files::{Report, SkipReason, Skipped};

pub struct Input {
    pub source: Source,
    pub role: Role,
    pub documents: Vec<Document>,
}

pub struct Document {
    pub range: Range<usize>,
    pub contents: Contents,
}

impl Input {
    pub fn text(&self, document: &Document) -> &str {
        &self.source.text[document.range.clone()]
    }

    pub fn is_fragment(&self, manifest: &Manifest) -> bool {
        self.role >= Role::Base || manifest.inspection.incomplete
    }
}

pub fn read(sources: Vec<Source>, namespace: &str, report: &mut Report) -> Vec<Input> {
    let mut kustomizations = Kustomizations::among(&sources);
    let parsed = parse(&sources, namespace);
    let mut inputs = Vec::new();
    for (source, documents) in sources.into_iter().zip(parsed) {
        let faults = || {
            documents
                .iter()
                .flat_map(|document| document.contents.faults.iter().map(move |fault| (document, fault)))
        };
        let broken = faults().next().is_some();
        let reason = if is_helm_template(&source, broken) {
            Some(SkipReason::HelmTemplate)
        } else {
            (broken && source.unrelated).then_some(SkipReason::NotYaml)
        };
        if let Some(reason) = reason {
            report.skipped.push(Skipped { file: source.name, reason });
            continue;
        }
        report.errors.extend(faults().map(|(document, fault)| {
            source.trouble(document.range.start + fault.offset, fault.message.clone())
        }));
        if documents.iter().any(|document| !document.contents.is_empty()) {
            let role = source.path.as_deref().map_or(Role::Alone, |path| kustomizations.role(path));
            inputs.push(Input { source, role, documents });
        }
    }
    inputs
}

/// The documents of each source. Work is shared by document, as the input is often one long stream.
pub fn parse(sources: &[Source], namespace: &str) -> Vec<Vec<Document>> {
    let ranges: Vec<_> = (sources.iter().enumerate())
        .flat_map(|(index, source)| {
            manifest::documents(&source.text).into_iter().map(move |range| (index, range))
        })
        .collect();
    let contents = parallel::map(&ranges, |(index, range)| {
        Contents::read(&sources[*index].text[range.clone()], namespace)
    });
    let mut documents: Vec<Vec<_>> = sources.iter().map(|_| Vec::new()).collect();
    for ((index, range), contents) in ranges.into_iter().zip(contents) {
        documents[index].push(Document { range, contents });
    }
    documents
}

/// An ApplicationSet has `{{` too, so outside a chart only Helm's own words excuse a file that does not parse.
fn is_helm_template(source: &Source, broken: bool) -> bool {
    let in_chart = |path: &Path| {
        path.ancestors()
            .any(|folder| folder.ends_with("templates") && folder.with_file_name("Chart.yaml").is_file())
    };
    let mut actions = source.text.split("{{").skip(1).map(|rest| rest.split("}}").next().unwrap_or_default());
    let helm_only = |action: &str| {
        [".Values", ".Release.", ".Chart.", ".Capabilities.", ".Files.", "include \""]
            .iter()
            .any(|word| action.contains(word))
    };
    source.text.contains("{{")
        && (source.path.as_deref().is_some_and(in_chart) || (broken && actions.any(helm_only)))
}
