//! Certificate files, the throwaway pair and client certificates.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use tempfile::TempDir;

use crate::client::{Client, Pair, exchange, post, review, wait_until};
use crate::process::Serve;

const EXPIRY: &str = r#"certificate_expiry_timestamp_seconds{certificate="serving"}"#;

/// Replaces the files under `volume/` at once, as the kubelet does.
fn mount(folder: &Path, certificate: &str, key: &str) {
    let version = TempDir::new_in(folder).unwrap().keep();
    fs::write(version.join("tls.crt"), certificate).unwrap();
    fs::write(version.join("tls.key"), key).unwrap();
    symlink(version, folder.join("next")).unwrap();
    fs::rename(folder.join("next"), folder.join("volume")).unwrap();
}

fn folder_with(pair: &Pair) -> TempDir {
    let folder = TempDir::new().unwrap();
    mount(folder.path(), &pair.certificate, &pair.key);
    folder
}

#[test]
fn a_swapped_volume_is_served_and_a_bad_one_is_not() {
    let (first, second, expired) = (Pair::new(), Pair::expiring_in(2100), Pair::expiring_in(2001));
    let flags = ["--tls-cert", "volume/tls.crt", "--tls-key", "volume/tls.key"];
    let serve = Serve::start_in(folder_with(&first), &flags);
    let trusting = |pair: &Pair| Client::new(serve.address, &pair.certificate, None);
    let request = post("/validate", &review(0));
    let mut kept_alive = trusting(&first).connect();
    assert_eq!(exchange(&mut kept_alive, &request).unwrap().status, 200);

    for (certificate, key) in [
        (&*second.certificate, &*first.key),
        (&second.certificate[..200], &second.key),
        (&expired.certificate, &expired.key),
    ] {
        mount(serve.folder.path(), certificate, key);
        let errors = serve.metric("certificate_errors_total");
        // The next error may still be about the files before these.
        wait_until("the files are refused", || serve.metric("certificate_errors_total") > errors + 1);
        assert!(trusting(&first).is_answered());
        assert_eq!(serve.probe("/readyz").status, 200);
    }

    mount(serve.folder.path(), &second.certificate, &second.key);
    wait_until("the new pair is loaded", || serve.metric(EXPIRY) == 4_102_444_800);
    assert!(trusting(&second).is_answered() && !trusting(&first).is_answered());
    assert_eq!(exchange(&mut kept_alive, &request).unwrap().status, 200);
}

#[test]
fn the_throwaway_pair_is_private_and_survives_a_restart() {
    let mut serve = Serve::start(&[]);
    let certificate = serve.throwaway_certificate();
    let key = fs::metadata(serve.folder.path().join("certs/throwaway.key")).unwrap();
    assert_eq!(key.permissions().mode() & 0o077, 0);
    let again = Serve::start_in(std::mem::replace(&mut serve.folder, TempDir::new().unwrap()), &[]);
    assert!(Client::new(again.address, &certificate, None).is_answered());
}

#[test]
fn only_clients_from_the_current_client_ca_are_answered() {
    let (known, other) = (Pair::new(), Pair::new());
    let serve = Serve::start_in(folder_with(&known), &["--client-ca", "volume/tls.crt"]);
    let is_answered = |own| Client::new(serve.address, &serve.throwaway_certificate(), own).is_answered();
    assert_eq!([Some(&known), Some(&other), None].map(is_answered), [true, false, false]);
    assert_eq!(serve.refused("handshake"), 2);
    assert_eq!(serve.probe("/readyz").status, 200);

    mount(serve.folder.path(), &other.certificate, "");
    wait_until("the new CA is trusted", || is_answered(Some(&other)));
    assert!(!is_answered(Some(&known)));
}
