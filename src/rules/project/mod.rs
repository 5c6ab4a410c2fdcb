//! Rules about AppProjects.

register! {
    policy_unloadable,
    api_invalid,
    window_unparseable,
    window_kind,
    window_inert,
    window_selectors,
    deny_widens,
    deny_inert,
    name_or_server,
    pattern_inert,
    list_entry_inert,
    empty_ns_allowlist,
}
