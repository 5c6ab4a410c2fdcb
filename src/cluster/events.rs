//! Kubernetes Events. Argo CD shows admission warnings to nobody, so this is how its users hear from us.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use kube::api::PostParams;
use kube::{Api, Client};
use tokio::sync::mpsc;

use super::api::has_code;
use crate::argo::object::API_VERSION;
use crate::argo::{Kind, Object};
use crate::text::shortened;

const QUEUE: usize = 1024;
const PAUSE: Duration = Duration::from_millis(50);
const REPOST_SECONDS: i64 = 600;
const MESSAGE_LIMIT: usize = 4096;

#[derive(Clone, Debug, Hash, PartialEq)]
pub struct Notice {
    warning: bool,
    standing: bool,
    reason: &'static str,
    message: String,
}

impl Notice {
    pub fn warning(reason: &'static str, message: String) -> Self {
        Self {
            warning: true,
            standing: false,
            reason,
            message: shortened(&message, MESSAGE_LIMIT).into_owned(),
        }
    }

    pub fn normal(reason: &'static str, message: String) -> Self {
        Self { warning: false, ..Self::warning(reason, message) }
    }

    /// Events expire after an hour. This one is the only report of its subject, so it is posted again.
    pub fn standing(self) -> Self {
        Self { standing: true, ..self }
    }

    pub fn fingerprint(&self, now: Timestamp) -> u64 {
        fingerprint((self, self.standing.then(|| now.as_second() / REPOST_SECONDS)))
    }
}

pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

struct Queued {
    kind: Kind,
    namespace: String,
    name: String,
    /// Empty for an object that was never stored.
    uid: String,
    notice: Notice,
}

pub struct Events(mpsc::Sender<Queued>);

impl Events {
    pub fn start(client: Client) -> Self {
        let (sender, mut queue) = mpsc::channel::<Queued>(QUEUE);
        tokio::spawn(async move {
            while let Some(queued) = queue.recv().await {
                let api: Api<Event> = Api::namespaced(client.clone(), &queued.namespace);
                match api.create(&PostParams::default(), &queued.into_event()).await {
                    Err(error) if !has_code(&error, 409) => {
                        tracing::warn!(%error, "could not record an Event")
                    }
                    _ => {}
                }
                tokio::time::sleep(PAUSE).await;
            }
        });
        Self(sender)
    }

    /// Never waits. False if the queue is full.
    pub fn post(&self, object: &Object, notice: Notice) -> bool {
        let metadata = object.metadata();
        // The API server makes up a new uid for each attempt to create an object.
        let uid = if metadata.resource_version.is_empty() { String::new() } else { metadata.uid.clone() };
        let (namespace, name) = (metadata.namespace.clone(), metadata.name.clone());
        self.0.try_send(Queued { kind: object.kind(), namespace, name, uid, notice }).is_ok()
    }

    /// Whether there is room beyond what denials and renewals may need.
    pub fn has_room_to_spare(&self) -> bool {
        self.0.capacity() > QUEUE / 8
    }
}

impl Queued {
    /// The name comes from the content, so the API server refuses a repeat from any replica.
    fn into_event(self) -> Event {
        let Self { kind, namespace, name, uid, notice } = self;
        let prefix = name[..name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
        let event_name = format!("{prefix}.{:016x}", fingerprint((kind, &name, &uid, &notice)));
        let now = Some(Time(Timestamp::now()));
        Event {
            metadata: ObjectMeta { name: Some(event_name), ..ObjectMeta::default() },
            involved_object: ObjectReference {
                api_version: Some(API_VERSION.to_owned()),
                kind: Some(kind.name().to_owned()),
                namespace: Some(namespace),
                name: Some(name),
                uid: Some(uid),
                ..ObjectReference::default()
            },
            type_: Some(if notice.warning { "Warning" } else { "Normal" }.to_owned()),
            reason: Some(notice.reason.to_owned()),
            message: Some(notice.message),
            source: Some(EventSource { component: Some("syncguard".to_owned()), host: None }),
            count: Some(1),
            first_timestamp: now.clone(),
            last_timestamp: now,
            ..Event::default()
        }
    }
}
