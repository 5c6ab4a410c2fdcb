//! The finalizers that Argo CD acts on.

pub const RESOURCES: &str = "resources-finalizer.argocd.argoproj.io";

/// The controller adds and removes these itself, some with a suffix.
pub const DELETE_HOOKS: [&str; 2] =
    ["pre-delete-finalizer.argocd.argoproj.io", "post-delete-finalizer.argocd.argoproj.io"];

/// Whether it makes deleting an Application delete its resources.
pub fn cascades(finalizer: &str) -> bool {
    matches!(finalizer.strip_prefix(RESOURCES), Some("" | "/foreground" | "/background"))
}
