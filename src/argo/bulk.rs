//! Tells from JSON text, without building anything, whether an object is too bulky to decode.
//!
//! Decoded and reviewed, `{},` takes some 400 times its size, so a limit on bytes alone does not bound memory.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

/// The limit on maps, lists and their entries together. A list generator with 5,000 elements of ten keys has 55,000.
pub(crate) const MAX_PARTS: usize = 100_000;
/// The limit on maps in a status. One that fills etcd's 1.5 MiB with resources has about 15,000.
const MAX_STATUS_MAPS: usize = 40_000;

/// Whether a status, or an object with its status, has so many maps that the status is left unread.
pub(crate) fn has_too_many_maps(json: &str) -> bool {
    json.len() > 2 * MAX_STATUS_MAPS && json.bytes().filter(|byte| *byte == b'{').count() > MAX_STATUS_MAPS
}

/// Whether a whole object has more than [`MAX_PARTS`] in its spec or its operation. Status and metadata do not
/// count: they grow with what an Application deploys.
pub(crate) fn is_too_bulky(object: &str) -> bool {
    #[derive(Deserialize)]
    struct Written<'a> {
        #[serde(borrow)]
        spec: Option<&'a RawValue>,
        #[serde(borrow)]
        operation: Option<&'a RawValue>,
    }

    if object.len() <= MAX_PARTS {
        return false;
    }
    match serde_json::from_str(object) {
        Ok(Written { spec, operation }) => are_too_bulky(spec, operation),
        Err(_) => parts(object) > MAX_PARTS,
    }
}

/// [`is_too_bulky`], for an object whose fields have been found already.
pub(crate) fn are_too_bulky(spec: Option<&RawValue>, operation: Option<&RawValue>) -> bool {
    // Each counts alone, because Argo CD copies the spec's sources into its request.
    [spec, operation].into_iter().flatten().any(|raw| has_too_many_parts(raw.get()))
}

pub(crate) fn has_too_many_parts(json: &str) -> bool {
    // A part takes at least a byte, so a usual text needs no counting.
    json.len() > MAX_PARTS && parts(json) > MAX_PARTS
}

/// Whether a spec stays within [`MAX_PARTS`] with a patch of syncguard's, which is far smaller than that.
pub(crate) fn has_room_for(spec: &str, patch: &impl Serialize) -> bool {
    spec.len() <= MAX_PARTS / 2 || parts(spec) + parts(&json!(patch).to_string()) <= MAX_PARTS
}

/// The maps and lists in a JSON text, and their entries.
fn parts(json: &str) -> usize {
    let (mut count, mut in_string) = (0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            _ => count += usize::from(!in_string && matches!(byte, b'{' | b'[' | b',')),
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_structure_of_spec_and_operation_counts() {
        let many = json!(vec![json!({}); MAX_PARTS]);
        assert!(is_too_bulky(&json!({"spec": {"sources": many}}).to_string()));
        assert!(is_too_bulky(&json!({"operation": {"sync": {"resources": many}}}).to_string()));
        assert!(!is_too_bulky(&json!({"spec": {}, "status": {"resources": many}}).to_string()));
        assert!(!is_too_bulky(&json!({"spec": {"values": format!("\"{many}")}}).to_string()));
    }

    #[test]
    fn a_spec_within_the_limit_can_be_synced() {
        let sources = json!({"sources": vec![json!({}); MAX_PARTS / 3]});
        assert!(!is_too_bulky(&json!({"spec": sources, "operation": {"sync": sources}}).to_string()));
    }
}
