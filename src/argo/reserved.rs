//! serde_json reserves one key for itself, and refuses or misreads a map that has it. Anyone can put that key into their Helm
//! values, so all JSON from the API server has it respelt before it is parsed.

use memchr::memmem;

const KEY: &[u8] = b"$serde_json::private::RawValue";

pub(crate) fn respell(json: &mut [u8]) {
    let mut from = 0;
    while let Some(at) = memmem::find(&json[from..], KEY) {
        from += at + KEY.len();
        json[from - 1].make_ascii_uppercase();
    }
}

/// [`respell`], for JSON that arrives in pieces. Only the key's last byte changes, so no piece has to wait for the next.
#[derive(Default)]
pub(crate) struct Respeller {
    /// The end of the last piece.
    tail: Vec<u8>,
}

impl Respeller {
    pub(crate) fn next(&mut self, piece: &[u8]) -> Vec<u8> {
        let (mut joined, start) = ([&self.tail, piece].concat(), self.tail.len());
        respell(&mut joined);
        self.tail = joined[joined.len().saturating_sub(KEY.len())..].to_vec();
        joined.drain(..start);
        joined
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    use super::*;

    #[test]
    fn the_key_can_be_parsed_wherever_a_piece_ends() {
        let text = br#"[{"$serde_json::private::RawValue":1},{"$serde_json::private::RawValue":"x"}]"#;
        for size in 1..=text.len() {
            let mut respeller = Respeller::default();
            let json: Vec<u8> = text.chunks(size).flat_map(|piece| respeller.next(piece)).collect();
            assert!(json.eq_ignore_ascii_case(text));
            serde_json::from_slice::<&RawValue>(&json).unwrap();
            serde_json::from_slice::<serde_json::Value>(&json).unwrap();
        }
    }
}
