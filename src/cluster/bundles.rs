//! Reads a chart's certificate dates from its CA bundles, which are public. We never read a Secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use kube::Client;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use serde_json::Value;
use x509_parser::pem::Pem;

use crate::argo::ResourceId;
use crate::argo::stored::StoredApp;
use crate::review::mutation::Record;
use crate::review::renewal::{Held, Validity};

pub struct Reading {
    pub validity: Validity,
    /// The dates come from a certificate, not from an estimate.
    pub exact: bool,
    /// A webhook configuration with an entry that has no bundle.
    pub unbundled: Option<String>,
}

impl Reading {
    pub fn expiry(&self) -> String {
        format!("{}{}", if self.exact { "" } else { "about " }, self.validity.until.strftime("%F %R UTC"))
    }
}

pub async fn read(client: &Client, stored: StoredApp<'_>, held: &Held) -> kube::Result<Option<Reading>> {
    let (mut soonest, mut unbundled) = (None::<Validity>, None);
    let is_here = stored.app.spec.destination.as_ref().is_some_and(|destination| {
        destination.server.trim_end_matches('/') == "https://kubernetes.default.svc"
            || destination.name == "in-cluster"
    });
    for id in held.resources.iter().filter(|_| is_here) {
        for bundle in bundles(client, id).await? {
            let validity = bundle.and_then(|bundle| newest_certificate(&bundle));
            if validity.is_none() {
                unbundled = Some(id.name.clone());
            }
            soonest = soonest.into_iter().chain(validity).min_by_key(|validity| validity.until);
        }
    }
    // A CA may outlive the certificate that it signed in the same render.
    let capped = soonest.map(|read| Validity {
        until: read.until.min(Validity::starting(read.from, held.lifetime).until),
        ..read
    });
    let estimate = || Validity::estimate(stored, held, &Record::of(&stored.app.metadata).unwrap_or_default());
    Ok(capped.or_else(estimate).map(|validity| Reading {
        validity,
        exact: Some(validity) == soonest,
        unbundled,
    }))
}

/// One for each entry of the resource, or none if it has no bundles that we can reach.
async fn bundles(client: &Client, id: &ResourceId) -> kube::Result<Vec<Option<String>>> {
    let is_webhook = id.group == "admissionregistration.k8s.io" && id.kind.ends_with("WebhookConfiguration");
    let is_name = id.name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-.".contains(&b));
    if !is_name || !(is_webhook || (id.group == "apiregistration.k8s.io" && id.kind == "APIService")) {
        return Ok(Vec::new());
    }
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(&id.group, "v1", &id.kind));
    let object = match Api::<DynamicObject>::all_with(client.clone(), &resource).get_opt(&id.name).await {
        Ok(Some(object)) => object.data,
        Err(error) if !super::api::has_code(&error, 403) => return Err(error),
        _ => return Ok(Vec::new()),
    };
    let text = |bundle: &Value| bundle.as_str().map(str::to_owned);
    Ok(match object["webhooks"].as_array() {
        Some(entries) => entries.iter().map(|entry| text(&entry["clientConfig"]["caBundle"])).collect(),
        None => Vec::from_iter(text(&object["spec"]["caBundle"]).map(Some)),
    })
}

fn newest_certificate(bundle: &str) -> Option<Validity> {
    let text = STANDARD.decode(bundle).ok()?;
    let dates = |pem: Pem| {
        let certificate = pem.parse_x509().ok()?;
        let [from, until] = [certificate.validity.not_before, certificate.validity.not_after]
            .map(|time| Timestamp::from_second(time.timestamp()).ok());
        Some(Validity { from: from?, until: until? })
    };
    Pem::iter_from_buffer(&text).map_while(Result::ok).filter_map(dates).max_by_key(|validity| validity.until)
}
