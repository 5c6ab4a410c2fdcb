//! A limit that slow clients cannot use to shut others out.
//!
//! When all seats or bytes are taken, the newcomer gets in and whoever has kept us waiting longest is sent
//! away. The API server needs its seat for a millisecond, so that is never its request.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

#[derive(Clone)]
pub struct Seats(Arc<Mutex<Table>>);

struct Table {
    most_seats: usize,
    most_bytes: usize,
    bytes: usize,
    next_id: u64,
    holders: HashMap<u64, Holder>,
}

struct Holder {
    since: Instant,
    bytes: usize,
    /// Has been renewed: a connection that carried a request.
    regular: bool,
    /// Is waiting for us and not for its client.
    pinned: bool,
    evicted: Arc<Notify>,
}

pub struct Seat {
    seats: Seats,
    id: u64,
    evicted: Arc<Notify>,
}

impl Seats {
    pub fn new(most_seats: usize, most_bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(Table {
            most_seats,
            most_bytes,
            bytes: 0,
            next_id: 0,
            holders: HashMap::new(),
        })))
    }

    pub fn take(&self) -> Seat {
        let evicted = Arc::new(Notify::new());
        let holder = Holder {
            since: Instant::now(),
            bytes: 0,
            regular: false,
            pinned: false,
            evicted: Arc::clone(&evicted),
        };
        let mut table = self.lock();
        let id = table.next_id;
        table.next_id += 1;
        table.holders.insert(id, holder);
        if table.holders.len() > table.most_seats {
            // A flood of connections that send nothing displaces its own kind, not the API server's pool.
            let flooded =
                table.holders.values().filter(|holder| !holder.regular).count() > table.most_seats / 2;
            table.evict_oldest(|holder| !(flooded && holder.regular));
        }
        Seat { seats: self.clone(), id, evicted }
    }

    fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Table {
    fn evict_oldest(&mut self, eligible: impl Fn(&Holder) -> bool) -> bool {
        let candidates = self.holders.iter().filter(|(_, holder)| !holder.pinned && eligible(holder));
        let oldest = candidates.min_by_key(|(id, holder)| (holder.since, **id)).map(|(id, _)| *id);
        oldest.and_then(|id| self.remove(id)).inspect(|holder| holder.evicted.notify_one()).is_some()
    }

    fn remove(&mut self, id: u64) -> Option<Holder> {
        let holder = self.holders.remove(&id)?;
        self.bytes -= holder.bytes;
        Some(holder)
    }
}

impl Seat {
    /// Ends when the seat has been given to someone else.
    pub async fn evicted(&self) {
        self.evicted.notified().await;
    }

    /// Makes room for more bytes. False if that cost this very seat, or it was lost before.
    pub fn grow(&self, bytes: usize) -> bool {
        let mut table = self.seats.lock();
        let Some(holder) = table.holders.get_mut(&self.id) else { return false };
        holder.bytes += bytes;
        table.bytes += bytes;
        while table.bytes > table.most_bytes && table.evict_oldest(|holder| holder.bytes > 0) {}
        table.holders.contains_key(&self.id)
    }

    /// Goes to the back of the line for eviction.
    pub fn renew(&self) {
        self.update(|holder| (holder.since, holder.regular) = (Instant::now(), true));
    }

    /// Rules out eviction, which could not free anything now. False if it is too late.
    pub fn pin(&self) -> bool {
        self.update(|holder| holder.pinned = true).is_some()
    }

    pub fn age(&self) -> Duration {
        self.update(|holder| holder.since.elapsed()).unwrap_or_default()
    }

    fn update<T>(&self, change: impl FnOnce(&mut Holder) -> T) -> Option<T> {
        self.seats.lock().holders.get_mut(&self.id).map(change)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.seats.lock().remove(self.id);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn evicted<const N: usize>(seats: [&Seat; N]) -> [bool; N] {
        seats.map(|seat| seat.evicted().now_or_never().is_some())
    }

    #[test]
    fn a_flood_of_newcomers_spares_a_regular() {
        let seats = Seats::new(2, 0);
        let regular = seats.take();
        regular.renew();
        let [first, second] = [seats.take(), seats.take()];
        assert_eq!(evicted([&regular, &first, &second]), [false, true, false]);
    }

    #[test]
    fn idle_regulars_make_way_for_a_newcomer() {
        let seats = Seats::new(2, 0);
        let [first, second] = [seats.take(), seats.take()];
        second.renew();
        first.renew();
        let newcomer = seats.take();
        assert_eq!(evicted([&first, &second, &newcomer]), [false, true, false]);
    }

    #[test]
    fn bytes_come_from_the_oldest_holder_that_can_give_them_up() {
        let seats = Seats::new(9, 100);
        let [pinned, empty, slow, newcomer] = [(); 4].map(|()| seats.take());
        assert!(pinned.grow(50) && pinned.pin() && slow.grow(50) && newcomer.grow(10));
        assert_eq!(evicted([&pinned, &empty, &slow, &newcomer]), [false, false, true, false]);
        assert!(!newcomer.grow(41));
        drop(pinned);
        assert!(empty.grow(100));
    }
}
