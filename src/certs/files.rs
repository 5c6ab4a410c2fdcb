//! Certificates from files, read again when they change.
//!
//! The files are polled: the kubelet updates a volume by swapping a symbolic link above them, which a
//! watch on the files themselves misses.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::sign::CertifiedKey;

use super::{Identity, UnixTime, date, now, x509};
use crate::bounded;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const MOST_MEBIBYTES: u64 = 1;

/// Serves the pair, and from then on each good pair that replaces it.
pub fn serve(certificate: PathBuf, key: PathBuf, identity: &Arc<Identity>) -> anyhow::Result<()> {
    let served = Arc::clone(identity);
    follow([certificate, key], identity, move |[certificate, key]| {
        let (pair, expires) = parse_pair(certificate, key)?;
        served.serve(pair, expires);
        Ok(())
    })
}

/// Hands `apply` a verifier for the CAs in `path`, now and whenever they change.
pub fn trust_clients(
    path: PathBuf,
    identity: &Arc<Identity>,
    apply: impl Fn(Arc<dyn ClientCertVerifier>) -> anyhow::Result<()> + Send + 'static,
) -> anyhow::Result<()> {
    follow([path], identity, move |[pem]| {
        let mut roots = RootCertStore::empty();
        for certificate in parse_certificates(pem)? {
            roots.add(certificate)?;
        }
        let provider = Arc::new(super::provider());
        apply(WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider).build()?)
    })
}

/// Only the first load can fail. Later, whatever loaded last stays in use.
fn follow<const N: usize>(
    paths: [PathBuf; N],
    identity: &Arc<Identity>,
    load: impl Fn(&[Vec<u8>; N]) -> anyhow::Result<()> + Send + 'static,
) -> anyhow::Result<()> {
    let names = paths.each_ref().map(|path| path.display().to_string()).join(" and ");
    let mut loaded = None;
    let mut refresh = move || {
        let mut contents = [const { Vec::new() }; N];
        for (path, content) in paths.iter().zip(&mut contents) {
            *content = read(path)?;
        }
        if loaded.as_ref() != Some(&contents) {
            load(&contents).with_context(|| format!("cannot use {names}"))?;
            loaded = Some(contents);
        }
        anyhow::Ok(())
    };
    refresh()?;
    let identity = Arc::clone(identity);
    // A thread, because a read from a sick volume can hang.
    std::thread::Builder::new().name("certificates".into()).spawn(move || {
        let mut reported = None;
        loop {
            std::thread::sleep(POLL_INTERVAL);
            let failure = refresh().err().map(|error| format!("{error:#}"));
            if let Some(message) = &failure {
                identity.count_error();
                if failure != reported {
                    tracing::warn!("{message}; keeping what was loaded before");
                }
            }
            reported = failure;
        }
    })?;
    Ok(())
}

pub(super) fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    bounded::read_file(path, MOST_MEBIBYTES).with_context(|| format!("cannot read {}", path.display()))
}

pub(super) fn parse_pair(certificate: &[u8], key: &[u8]) -> anyhow::Result<(CertifiedKey, UnixTime)> {
    let chain = parse_certificates(certificate)?;
    let expires =
        chain.first().and_then(|leaf| x509::expiry(leaf)).context("the certificate is not X.509")?;
    ensure!(now() <= expires, "the certificate expired at {}", date(expires));
    // The parser's own errors quote the file.
    let key =
        PrivateKeyDer::from_pem_slice(key).map_err(|_| anyhow!("found no unencrypted PEM private key"))?;
    match x509::pair(chain, key) {
        Ok(pair) => Ok((pair, expires)),
        Err(rustls::Error::InconsistentKeys(_)) => Err(anyhow!("the key does not belong to the certificate")),
        Err(error) => Err(error.into()),
    }
}

fn parse_certificates(pem: &[u8]) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let certificates = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    let certificates = certificates.map_err(|_| anyhow!("a PEM certificate is damaged or cut short"))?;
    ensure!(!certificates.is_empty(), "found no PEM certificate");
    Ok(certificates)
}
