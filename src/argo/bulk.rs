//! Tells from JSON text, without building anything, whether an object has too many parts to decode.
//!
//! Decoded and reviewed, `{},` takes some 400 times its size, so a limit on bytes alone bounds nothing.

use serde::Deserialize;
use serde_json::value::RawValue;

/// Of maps, lists and their entries. A list generator with 5,000 elements of ten keys has 55,000.
pub const MOST_PARTS: usize = 100_000;

/// False if no object within this text, which may be a whole review, can be too bulky. Free for short texts.
pub fn may_be_too_bulky(json: &str) -> bool {
    json.len() > MOST_PARTS && json.bytes().filter(|byte| begins_a_part(*byte)).count() > MOST_PARTS
}

/// A status that fills etcd's 1.5 MiB with resources has about 15,000 maps. One with more is not read.
pub fn has_too_many_maps(json: &str) -> bool {
    const MOST_MAPS: usize = 40_000;
    json.len() > 2 * MOST_MAPS && json.bytes().filter(|byte| *byte == b'{').count() > MOST_MAPS
}

/// Status and metadata do not count: they grow with what an Application deploys.
pub fn is_too_bulky(object: &str) -> bool {
    #[derive(Deserialize)]
    struct Written<'a> {
        #[serde(borrow)]
        spec: Option<&'a RawValue>,
        #[serde(borrow)]
        operation: Option<&'a RawValue>,
    }

    may_be_too_bulky(object)
        && serde_json::from_str(object).ok().is_none_or(|Written { spec, operation }| {
            spec.into_iter().chain(operation).map(|raw| parts(raw.get())).sum::<usize>() > MOST_PARTS
        })
}

fn begins_a_part(byte: u8) -> bool {
    matches!(byte, b'{' | b'[' | b',')
}

fn parts(json: &str) -> usize {
    let (mut count, mut in_string) = (0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            _ => count += usize::from(!in_string && begins_a_part(byte)),
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_structure_of_spec_and_operation_counts() {
        let many = json!(vec![json!({}); MOST_PARTS]);
        assert!(is_too_bulky(&json!({"spec": {"sources": many}}).to_string()));
        assert!(is_too_bulky(&json!({"operation": {"sync": {"resources": many}}}).to_string()));
        assert!(!is_too_bulky(&json!({"spec": {}, "status": {"resources": many}}).to_string()));
        assert!(!is_too_bulky(&json!({"spec": {"values": format!("\"{many}")}}).to_string()));
    }
}
