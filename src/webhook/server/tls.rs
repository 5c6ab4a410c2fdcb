//! The TLS settings, and the handshake.

use std::io;
use std::sync::Arc;

use arc_swap::ArcSwap;
use rustls::ServerConfig;
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{NoClientAuth, NoServerSessionStorage, ResolvesServerCert};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

const NOT_TLS: &[u8] =
    b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-length: 23\r\n\r\nthis port speaks HTTPS\n";

#[derive(Clone)]
pub struct Tls(Arc<ArcSwap<ServerConfig>>);

impl Tls {
    pub fn new(identity: Arc<dyn ResolvesServerCert>) -> Result<Self, rustls::Error> {
        Ok(Self(Arc::new(ArcSwap::from_pointee(config(identity, Arc::new(NoClientAuth))?))))
    }

    /// Applies to the handshakes from now on.
    pub fn verify_clients(&self, verifier: Arc<dyn ClientCertVerifier>) -> Result<(), rustls::Error> {
        let identity = Arc::clone(&self.0.load().cert_resolver);
        self.0.store(Arc::new(config(identity, verifier)?));
        Ok(())
    }

    /// `None` if the client left without a word, as a TCP health check does.
    pub(super) async fn accept<'a>(
        &self,
        socket: &'a mut TcpStream,
    ) -> io::Result<Option<TlsStream<&'a mut TcpStream>>> {
        let mut first = [0];
        if socket.peek(&mut first).await.unwrap_or(0) == 0 {
            return Ok(None);
        }
        if first[0].is_ascii_uppercase() {
            socket.write_all(NOT_TLS).await?;
            return Err(io::Error::other("the client speaks plain HTTP"));
        }
        TlsAcceptor::from(self.0.load_full()).accept(socket).await.map(Some)
    }
}

fn config(
    identity: Arc<dyn ResolvesServerCert>,
    clients: Arc<dyn ClientCertVerifier>,
) -> Result<ServerConfig, rustls::Error> {
    let mut config = ServerConfig::builder_with_provider(Arc::new(crate::certs::provider()))
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients)
        .with_cert_resolver(identity);
    // The API server uses HTTP/2 only for loopback, so offering it would make tests differ from clusters.
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    // A resumed session would outlive a change of certificate on either side.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(config)
}
