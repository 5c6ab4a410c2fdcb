//! What the commands that talk to a cluster share.

use anyhow::Context;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};

use crate::argo::{Settings, settings};
use crate::cluster::api;

/// Runs `work` to its end with a client for the current kubeconfig context.
pub fn with_cluster<T>(work: impl AsyncFnOnce(Client) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let _ = crate::certs::provider().install_default();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        // kube's error repeats each of its causes.
        let client = Client::try_default()
            .await
            .map_err(|error| anyhow::anyhow!("found no cluster: set KUBECONFIG ({error})"))?;
        work(client).await
    })
}

/// The settings in `argocd-cm`, or `None` if there is no such ConfigMap.
pub async fn argocd_settings(client: &Client, namespace: &str) -> anyhow::Result<Option<Settings>> {
    let found = Api::<ConfigMap>::namespaced(client.clone(), namespace).get_opt(settings::CONFIG_MAP).await;
    let found =
        found.map_err(flat).with_context(|| format!("cannot read {namespace}/{}", settings::CONFIG_MAP))?;
    Ok(found.map(|map| api::settings_of(Some(map))))
}

/// The API server's own words, or else kube's error without its repeated causes.
pub fn flat(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow::anyhow!("{}", crate::text::one_line(&status.message)),
        error => anyhow::anyhow!("{error}"),
    }
}
