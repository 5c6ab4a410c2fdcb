//! The reviews that are measured, each as the API server would send it to either webhook.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use arc_swap::ArcSwap;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use prometheus_client::registry::Registry;
use serde_json::Value;
use syncguard::policy::Policy;
use syncguard::report::sink::Sink;
use syncguard::webhook::Admission;

use crate::lab::project_path;
use crate::samples::{self, create_review, synced, update_review};

/// Some reviews, with the policies of syncguard and of OPA.
pub struct Suite {
    pub policy: Option<PathBuf>,
    pub rego: PathBuf,
    pub reviews: Vec<Review>,
}

pub struct Review {
    pub name: String,
    /// For `/mutate` and OPA.
    pub submitted: Bytes,
    /// For `/validate`, which sees the object as the mutator has left it.
    pub patched: Bytes,
}

/// Our own, or those in a folder: `peer.rego`, and each `review-NAME.json`.
pub fn suites(folder: Option<&Path>) -> Vec<Suite> {
    if let Some(folder) = folder.map(|folder| std::path::absolute(folder).unwrap()) {
        let mut files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        files.sort();
        let read = |file: &PathBuf| {
            let name = file.file_name()?.to_str()?.strip_prefix("review-")?.strip_suffix(".json")?;
            Some((name.to_owned(), fs::read(file).unwrap().into()))
        };
        return vec![Suite::new(None, folder.join("peer.rego"), files.iter().filter_map(read))];
    }
    let (plain, team, child) = (samples::manifest(0), samples::of_a_team(), samples::child());
    let built_in = [
        ("Create", create_review(&plain)),
        ("Update", update_review(&synced(plain))),
        ("Create of a known chart", create_review(&samples::known_chart())),
        ("Create of a child with values", create_review(&child)),
        ("Update of a child with values", update_review(&synced(child))),
        ("Create of a set of 200", create_review(&samples::set(200))),
        ("Create of a project of 1,000", create_review(&samples::project(1000))),
    ];
    let custom = [
        ("Create, the example policy", create_review(&team)),
        ("Update, the example policy", update_review(&synced(team))),
    ];
    let company = Some(project_path("examples/company-policy.yaml"));
    vec![
        Suite::new(None, project_path("benches/baseline.rego"), built_in),
        Suite::new(company, project_path("benches/company.rego"), custom),
    ]
}

impl Suite {
    fn new(
        policy: Option<PathBuf>,
        rego: PathBuf,
        bodies: impl IntoIterator<Item = (impl Into<String>, Bytes)>,
    ) -> Self {
        let mut suite = Self { policy, rego, reviews: Vec::new() };
        let admission = suite.admission();
        for (name, submitted) in bodies {
            let patched = patched(&admission, &submitted);
            suite.reviews.push(Review { name: name.into(), submitted, patched });
        }
        suite
    }

    /// Both webhooks, with no server around them.
    pub fn admission(&self) -> Admission {
        let read = |file| Policy::parse(&fs::read(file).unwrap()).unwrap();
        let policy = Arc::new(ArcSwap::from_pointee(self.policy.as_ref().map(read).unwrap_or_default()));
        Admission::new(policy, None, Sink::new(io::sink(), 1 << 20), &mut Registry::default())
    }
}

fn patched(admission: &Admission, body: &Bytes) -> Bytes {
    let answer: Value = serde_json::from_slice(&admission.mutate(body).unwrap()).unwrap();
    let Some(patch) = answer["response"]["patch"].as_str() else { return body.clone() };
    let patch: json_patch::Patch = serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
    let mut review: Value = serde_json::from_slice(body).unwrap();
    json_patch::patch(&mut review["request"]["object"], &patch).unwrap();
    review.to_string().into()
}
