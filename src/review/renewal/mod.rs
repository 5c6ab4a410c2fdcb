//! Certificates that ignore rules hold in place, and keeping them from expiring.

mod held;
mod schedule;

pub use held::{Held, Refusal, is_genuine, is_marked};
pub use schedule::{Step, Validity, next_step};
