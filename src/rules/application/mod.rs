//! Rules about an Application's name, destination and finalizers.

register! {
    destination_invalid,
    app_name_long,
    finalizer_typo,
}
