//! Rules about Helm settings.

register! {
    values_shadowed,
    values_dotted,
    param_dollar,
    release_name,
}
