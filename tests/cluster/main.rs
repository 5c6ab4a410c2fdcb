//! Tests against a real kube-apiserver and a real Argo CD. `make test` installs them and runs these.
#![cfg(feature = "cluster-tests")]
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod admission;
mod charts;
mod fleet;
mod harm;
mod install;
mod lab;
mod learn;
mod loops;
mod observed;
mod parents;
mod policy;
mod renewal;
mod respect;
mod rotation;
mod sets;
