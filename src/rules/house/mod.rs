//! Conventions that a team may choose to enforce. All are off by default.

mod projects;

register! {
    no_default_project,
    project_immutable,
    pinned_revision,
    no_automated_prune,
    self_heal_required,
    finalizer_required,
    no_wildcard_repos,
    no_wildcard_destinations,
    no_wildcard_cluster_resources,
    deny_cluster_resources,
    appset_project_fixed,
    appset_name_is_project,
}
