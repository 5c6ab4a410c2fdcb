//! Rules about ApplicationSets.

register! {
    generator_shape,
    preserve_defeated,
    template_dialect,
    static_name,
}
