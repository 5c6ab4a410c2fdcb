//! The Applications that an ApplicationSet generates, worked out as its controller does.
//!
//! An error in this layer is a sentence for the user. What cannot be worked out exactly is such an error.

mod application;
mod budget;
mod generators;
mod params;
mod preview;
mod template;

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::argo::appset::drop_nulls;
use crate::text::{listed, short_line};
pub(crate) use application::is_dns_subdomain;
use generators::Generators;
pub(crate) use params::clean_path;
pub use preview::{Failure, Preview, Previewed};
use template::Templates;
pub(crate) use template::outline::outline;

const MAX_REASON_BYTES: usize = 600;

/// What generators read.
pub trait World {
    /// Every file's path from the repository's root.
    fn files(&self, repo_url: &str, revision: &str) -> Result<Vec<String>, String>;

    fn read(&self, repo_url: &str, revision: &str, path: &str) -> Result<String, String>;

    /// The manifests of the Secrets labelled `argocd.argoproj.io/secret-type=cluster`. Empty means that none is
    /// among the inputs, and so that the clusters are unknown.
    fn cluster_secrets(&self) -> &[Value];

    /// Whether the controller runs with `--enable-new-git-file-globbing`.
    fn has_new_globbing(&self) -> bool {
        false
    }
}

/// What a set generates.
#[derive(Debug, Default)]
pub struct Expansion {
    /// Whole manifests, as the controller would create them.
    pub applications: Vec<Value>,
    /// One reason for each generator or template that could not be expanded.
    pub unexpanded: Vec<String>,
    /// The Git generators' paths that are written out, and that match nothing.
    pub unmatched: Vec<String>,
}

/// Whether a reason in [`Expansion::unexpanded`] is one for which the controller fails too. Any other names syncguard, or
/// one of the limits here.
pub fn is_refusal(reason: &str) -> bool {
    let limits = [
        "syncguard",
        "too much work",
        "more than",
        " too deeply",
        " too many",
        " too large",
        "no cluster Secret",
        "SOPS",
    ];
    !limits.iter().any(|words| reason.contains(words))
}

/// Expands a set's manifest. A generator that cannot be expanded does not hide the others.
pub fn applications(set: &Value, world: &dyn World) -> Expansion {
    let mut expansion = Expansion::default();
    if let Err(reason) = expansion.expand(set, world) {
        expansion.unexpanded.push(reason);
    }
    expansion.drop_namesakes();
    for reason in &mut expansion.unexpanded {
        *reason = short_line(reason, MAX_REASON_BYTES);
    }
    expansion
}

impl Expansion {
    fn expand(&mut self, set: &Value, world: &dyn World) -> Result<(), String> {
        let spec = &set["spec"];
        let requested = spec["generators"].as_array().ok_or("spec.generators is not a list")?;
        if !spec["template"].is_object() {
            return Err("spec.template is not a map".into());
        }
        let templates = Templates::new(spec, budget::FOR_EXPANSION)?;
        let generators = Generators::new(Some(world), &templates);
        for (index, generator) in requested.iter().enumerate() {
            let at = |reason| format!("spec.generators[{index}]: {reason}");
            if let Err(reason) = self.add(set, generator, &generators, &templates) {
                if templates.budget().is_spent() {
                    return Err(at(reason));
                }
                self.unexpanded.push(at(reason));
            }
        }
        // A matrix fills in the others, and some of its results may well have no such path.
        let written = spec["generators"].to_string();
        self.unmatched = generators.unmatched_paths();
        self.unmatched.retain(|path| written.contains(&format!("\"path\":{}", Value::from(&**path))));
        Ok(())
    }

    /// Adds the Applications of one entry of `spec.generators`, as far as its template can be filled in.
    fn add(
        &mut self,
        set: &Value,
        generator: &Value,
        generators: &Generators,
        templates: &Templates,
    ) -> Result<(), String> {
        let (mut first_failure, mut failed, mut total) = (None, 0, 0);
        for (kind, all_params) in generators.run(generator)? {
            total += all_params.len();
            budget::check_count(self.applications.len() + all_params.len())?;
            templates.budget().spend_on(&set["spec"]["template"])?;
            let template = application::template(&generator[kind]["template"], &set["spec"]["template"]);
            for params in all_params {
                match application::of(set, &template, &params, templates) {
                    Ok(application) => self.applications.push(application),
                    Err(reason) if templates.budget().is_spent() => return Err(reason),
                    Err(reason) => {
                        failed += 1;
                        first_failure.get_or_insert(reason);
                    }
                }
            }
        }
        first_failure.map_or(Ok(()), |reason| Err(format!("for {failed} of {total} Applications, {reason}")))
    }

    /// The controller creates none of the Applications that share a name.
    fn drop_namesakes(&mut self) {
        let name = |application: &Value| text(&application["metadata"]["name"]).to_owned();
        let mut counts = BTreeMap::<String, usize>::new();
        for application in &self.applications {
            *counts.entry(name(application)).or_default() += 1;
        }
        counts.retain(|_, count| *count > 1);
        if !counts.is_empty() {
            self.applications.retain(|application| !counts.contains_key(&name(application)));
            let names = listed(counts.keys().map(String::as_str));
            self.unexpanded.push(format!("Argo CD creates no Application whose name is used twice: {names}"));
        }
    }
}

/// A string field, which is empty if absent.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Reads a part of a manifest. The error names the field and not its value, which may be secret.
fn read<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    // The slow way drops nulls, and names the field that has the wrong type.
    if let Ok(read) = T::deserialize(value) {
        return Ok(read);
    }
    let mut value = value.clone();
    drop_nulls(&mut value);
    serde_path_to_error::deserialize(value).map_err(|error| match error.path().to_string().as_str() {
        "." => "it has the wrong type".to_owned(),
        path => format!("`{path}` has the wrong type"),
    })
}
