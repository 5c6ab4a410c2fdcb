//! Waiting on conditions.

use std::time::{Duration, Instant};

/// Generous, because a passing test never waits this long and a loaded machine is slow.
const DEADLINE: Duration = Duration::from_secs(180);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Polls until the probe gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    wait_for_within(what, DEADLINE, probe)
}

/// Polls until the probe holds.
#[track_caller]
pub fn wait_until(what: &str, mut probe: impl FnMut() -> bool) {
    wait_for(what, || probe().then_some(()));
}

#[track_caller]
pub fn wait_for_within<T>(what: &str, limit: Duration, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        let waited = start.elapsed();
        assert!(waited < limit, "gave up after {limit:?} of waiting for {what}");
        // A tenth of the time so far keeps short waits exact and long ones cheap.
        std::thread::sleep((waited / 10).clamp(Duration::from_millis(20), LONGEST_PAUSE));
    }
}
