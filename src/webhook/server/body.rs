//! Reads a request's body within the limits on size and shared memory.

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;

use super::LARGEST_BODY;
use super::refusal::Refusal;
use super::seats::Seat;

/// Holds a usual review. The one allocation after it is large, so its pages cost nothing until they are filled.
const FIRST_ALLOCATION: usize = 64 << 10;

pub async fn read(mut body: Body, seat: &Seat) -> Result<Vec<u8>, Refusal> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if announced > LARGEST_BODY {
        return Err(Refusal::TooLarge);
    }
    let largest = if announced == 0 { LARGEST_BODY } else { announced };
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let frame =
            frame.map_err(|_| Refusal::Malformed("the request body is cut short or badly framed".into()))?;
        let Some(data) = frame.data_ref() else { continue };
        let needed = bytes.len() + data.len();
        if needed > largest {
            return Err(Refusal::TooLarge);
        }
        if !seat.grow(data.len()) {
            return Err(Refusal::Busy);
        }
        if needed > bytes.capacity() {
            let capacity = if needed > FIRST_ALLOCATION { largest } else { largest.min(FIRST_ALLOCATION) };
            bytes.reserve_exact(capacity - bytes.len());
        }
        bytes.extend_from_slice(data);
    }
    Ok(bytes)
}
