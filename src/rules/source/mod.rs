//! Rules about sources.

register! {
    source_incomplete,
    source_shadowed,
    source_tools_clash,
    source_path_invalid,
    chart_and_path,
    ref_invalid,
    ref_in_single_source,
    source_name_duplicate,
    oci_chart_mismatch,
}
