//! `--fix`: writes the rules of known charts into the files.

use std::io::{self, Write};
use std::path::Path;
use std::{fs, slice};

use super::inputs::{self, Document, Input};
use super::sources::Source;
use crate::argo::sync_options::RESPECT;
use crate::manifest::Manifest;
use crate::manifest::edit::{self, Append};
use crate::report::files::{Report, Trouble};
use crate::review::{self, Change, Context};
use crate::rules::{App, FieldPath};

/// Changes the files and `inputs` with them. Returns, for each manifest in order, the patterns written.
pub fn apply(inputs: &mut [Input], context: Context, report: &mut Report) -> Vec<Vec<String>> {
    inputs.iter_mut().flat_map(|input| fix_file(input, context, report)).collect()
}

fn fix_file(input: &mut Input, context: Context, report: &mut Report) -> Vec<Vec<String>> {
    let (mut text, mut copied) = (String::new(), 0);
    let mut fixed = Vec::new();
    for document in &input.documents {
        let (edited, mut patterns) = fix_document(input, document, context, report);
        fixed.append(&mut patterns);
        if let Some(edited) = edited {
            text += &input.source.text[copied..document.range.start];
            text += &edited;
            copied = document.range.end;
        }
    }
    if text.is_empty() {
        return fixed;
    }
    text += &input.source.text[copied..];
    match replace(&input.source, &text) {
        Ok(()) => {
            input.source.replace_text(text);
            let parsed = inputs::parse(slice::from_ref(&input.source), &context.policy.argocd.namespace);
            input.documents = parsed.into_iter().flatten().collect();
        }
        Err(error) => {
            let message = format!("cannot write the fix, so the file is as it was: {error}");
            report.errors.push(Trouble { file: input.source.name.clone(), line: None, message });
            fixed.iter_mut().for_each(Vec::clear);
        }
    }
    fixed
}

/// The new text, if any, and the patterns in it for each manifest.
fn fix_document(
    input: &Input,
    document: &Document,
    context: Context,
    report: &mut Report,
) -> (Option<String>, Vec<Vec<String>>) {
    let plans =
        document.contents.manifests.iter().map(|manifest| plan(input, manifest, context).unwrap_or_default());
    let (mut patterns, appends): (Vec<Vec<String>>, Vec<Vec<Append>>) = plans.unzip();
    let appends: Vec<_> = appends.into_iter().flatten().collect();
    if appends.is_empty() {
        return (None, patterns);
    }
    let edited = edit::append(input.text(document), &appends).inspect_err(|error| {
        let message =
            format!("cannot add the rules for {}: {error}; add them by hand", patterns.concat().join(", "));
        report.errors.push(input.source.trouble(document.range.start, message));
        patterns.iter_mut().for_each(Vec::clear);
    });
    (edited.ok(), patterns)
}

/// The patterns that a manifest lacks, and what to append for them.
fn plan(input: &Input, manifest: &Manifest, context: Context) -> Option<(Vec<String>, Vec<Append>)> {
    // A patch's list would replace its base's, and a patch may change the names and values in a base.
    let fragment = input.is_fragment(manifest);
    let app = App::of(Change { fragment, ..Change::new(&manifest.object, None) }, context)
        .filter(|app| !app.partial)?;
    let fix = review::fix_in_git(app.metadata, app.spec, context)?;
    let list = |dotted| FieldPath([manifest.place.0.clone(), app.path(dotted).0].concat());
    let mut appends = Vec::new();
    if !fix.rules.is_empty() {
        appends.push(Append {
            list: list("spec.ignoreDifferences"),
            items: serde_json::to_string(&fix.rules).ok()?,
        });
    }
    if fix.respect && !app.spec.has_option(RESPECT) {
        appends.push(Append { list: list("spec.syncPolicy.syncOptions"), items: format!("[\"{RESPECT}\"]") });
    }
    (!appends.is_empty()).then_some((fix.patterns, appends))
}

/// Renames a finished copy over the file, so that a crash or a full disk leaves the old one whole.
fn replace(source: &Source, text: &str) -> io::Result<()> {
    let path = source
        .path
        .as_deref()
        .filter(|path| path.is_file())
        .ok_or_else(|| io::Error::other("it is not a file"))?;
    let original = fs::metadata(path)?;
    let mut copy =
        tempfile::NamedTempFile::with_prefix_in(".syncguard-", path.parent().unwrap_or(Path::new(".")))?;
    copy.write_all(&source.encoding.encode(text))?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and it is root in a container who needs to.
        let _ = fchown(copy.as_file(), Some(original.uid()), Some(original.gid()));
    }
    copy.as_file().set_permissions(original.permissions())?;
    copy.as_file().sync_all()?;
    if fs::read(path)? != source.encoding.encode(&source.text) {
        return Err(io::Error::other("it changed while it was being checked"));
    }
    copy.persist(path)?;
    Ok(())
}
