//! The Kubernetes client that every command uses: each call has a timeout, and no error quotes a credential.

use std::error::Error;
use std::time::Duration;

use axum::body::Bytes;
use futures::{StreamExt, TryStreamExt};
use http::{Request, Response};
use http_body_util::{BodyStream, StreamBody};
use kube::Client;
use kube::client::{AuthError, Body};
use kube::config::KubeconfigError;
use tokio::time::{Instant, timeout_at};
use tower::BoxError;

use crate::argo::reserved::Respeller;
use crate::text::{one_line, short_line};

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_MESSAGE_BYTES: usize = 1000;

/// A client for the kubeconfig's current context, or else for the pod's service account. The error says why there is
/// none. kube itself follows `HTTPS_PROXY` and `NO_PROXY`.
pub async fn connect() -> Result<Client, String> {
    let client = Client::try_default().await.map_err(|error| describe(&error))?;
    Ok(with_timeout(client, TIMEOUT))
}

/// Gives each call `timeout` to complete, body and retries included. A list or watch gets its `timeoutSeconds` on top.
pub fn with_timeout(client: Client, timeout: Duration) -> Client {
    let namespace = client.default_namespace().to_owned();
    let service = tower::service_fn(move |request: Request<Body>| {
        let (client, deadline) = (client.clone(), Deadline::of(&request, timeout));
        async move {
            let response = deadline.limit(client.send(request)).await?.map_err(|error| describe(&error))?;
            let (head, body) = response.into_parts();
            let frames = futures::stream::try_unfold(
                (BodyStream::new(body), deadline),
                |(mut body, deadline)| async {
                    let frame = deadline.limit(body.next()).await?.transpose()?;
                    Ok::<_, BoxError>(frame.map(|frame| (frame, (body, deadline))))
                },
            );
            let mut respeller = Respeller::default();
            let frames =
                frames.map_ok(move |frame| frame.map_data(|data| Bytes::from(respeller.next(&data))));
            Ok::<_, BoxError>(Response::from_parts(head, StreamBody::new(frames)))
        }
    });
    Client::new(service, namespace)
}

/// When to give up on one call.
struct Deadline {
    at: Instant,
    timeout: Duration,
    call: String,
}

impl Deadline {
    fn of(request: &Request<Body>, timeout: Duration) -> Self {
        let mut query = request.uri().query().unwrap_or_default().split('&');
        let seconds = query.find_map(|pair| pair.strip_prefix("timeoutSeconds=")?.parse().ok());
        let timeout = timeout + Duration::from_secs(seconds.unwrap_or(0));
        Self {
            at: Instant::now() + timeout,
            timeout,
            call: format!("{} {}", request.method(), request.uri().path()),
        }
    }

    async fn limit<T>(&self, wait: impl Future<Output = T>) -> Result<T, BoxError> {
        timeout_at(self.at, wait).await.map_err(|_| {
            let message =
                format!("timed out: the API server did not answer {} within {:?}", self.call, self.timeout);
            // Logged here, because some callers retry in silence.
            tracing::warn!("{message}");
            message.into()
        })
    }
}

/// One line that names the cause. kube's own text repeats each cause, and quotes the kubeconfig, a proxy's URL and an
/// exec plugin's output, all of which hold credentials.
pub fn describe(error: &kube::Error) -> String {
    let mut causes = Vec::new();
    let mut next: Option<&(dyn Error + 'static)> = Some(error);
    while let Some(cause) = next {
        if let Some(error) = cause.downcast_ref::<KubeconfigError>() {
            return kubeconfig_problem(error);
        }
        if let Some(error) = cause.downcast_ref::<AuthError>() {
            return credentials_problem(error);
        }
        match cause.downcast_ref::<kube::Error>() {
            Some(kube::Error::Api(status)) => return short_line(&status.message, MAX_MESSAGE_BYTES),
            Some(kube::Error::ProxyProtocolUnsupported { .. }) => {
                return "the proxy's URL must start with http://, https:// or socks5://".to_owned();
            }
            Some(kube::Error::RustlsTls(_)) => {
                return "cannot set up TLS: a CA, client certificate or key is missing or unusable"
                    .to_owned();
            }
            // These only wrap their source.
            Some(_) if cause.source().is_some() => {}
            _ => causes.push(cause.to_string()),
        }
        next = cause.source();
    }
    // Some errors print their source too.
    causes.dedup_by(|later, earlier| earlier.ends_with(later.as_str()));
    short_line(causes.join(": ").trim_start_matches("ServiceError: "), MAX_MESSAGE_BYTES)
}

/// Names no value from the file: in a malformed one, a token or a key can stand where a name or a path should.
fn kubeconfig_problem(error: &KubeconfigError) -> String {
    let problem = match error {
        KubeconfigError::ReadConfig(cause, path) => {
            return format!("cannot read the kubeconfig {}: {cause}", one_line(&path.to_string_lossy()));
        }
        KubeconfigError::Parse(cause) => match cause.location() {
            Some(at) => &format!("is malformed at line {}, column {}", at.line(), at.column()),
            None => "is malformed",
        },
        KubeconfigError::ParseProxyUrl(_) => return "the proxy's URL is malformed".to_owned(),
        KubeconfigError::ParseNoProxy(_) => return "NO_PROXY is malformed".to_owned(),
        KubeconfigError::FindPath => "was not found",
        KubeconfigError::KindMismatch | KubeconfigError::ApiVersionMismatch => {
            "is made of files that differ in kind or apiVersion"
        }
        KubeconfigError::CurrentContextNotSet => "has no current-context",
        KubeconfigError::LoadContext(_) => "does not define its current-context",
        KubeconfigError::LoadClusterOfContext(_) => "does not define the current context's cluster",
        KubeconfigError::MissingClusterUrl | KubeconfigError::ParseClusterUrl(_) => "has no valid server URL",
        KubeconfigError::LoadCertificateAuthority(_) | KubeconfigError::ParseCertificates(_) => {
            "has a certificate-authority that cannot be read"
        }
        KubeconfigError::LoadClientCertificate(_) => "has a client-certificate that cannot be read",
        KubeconfigError::LoadClientKey(_) => "has a client-key that cannot be read",
    };
    format!("the kubeconfig {problem}")
}

fn credentials_problem(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecStart(cause) => format!("cannot start the kubeconfig's exec plugin: {cause}"),
        AuthError::AuthExecRun { out, .. } => format!("the kubeconfig's exec plugin failed ({})", out.status),
        AuthError::AuthExecParse(_) | AuthError::ExecPluginFailed => {
            "the kubeconfig's exec plugin printed no valid ExecCredential".to_owned()
        }
        AuthError::ReadTokenFile(cause, _) => format!("cannot read the token file: {cause}"),
        _ => "the kubeconfig's user has credentials that cannot be used".to_owned(),
    }
}
