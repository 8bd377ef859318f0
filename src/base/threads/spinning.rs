//! latsum's own threads. Each has a share of its own, and stays awake between a solver's calls.
//!
//! The caller does share 0, and posts the work in the mailbox of each other thread. It then takes
//! back any share that has not been started, so it never waits for a thread that is asleep.

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering, fence};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};
use std::{hint, io, ptr, thread};

use super::Work;
use crate::base::unpoisoned;

/// How long a thread waits for more work before it sleeps.
const LINGER: Duration = Duration::from_micros(500);

/// After this many looks, some microseconds, it offers its core to any thread that has work.
const SPINS_BEFORE_YIELDING: usize = 1 << 8;

/// A mailbox holds one of these, or else the address of a `&Work`.
const EMPTY: *mut () = ptr::null_mut();
const STARTED: *mut () = ptr::without_provenance_mut(1);

#[derive(Default)]
#[repr(align(128))]
struct Mailbox(AtomicPtr<()>);

pub(super) struct SpinningPool {
    shared: Arc<Shared>,
    is_leased: AtomicBool,
    started: Instant,
    /// When a small call last found the threads asleep, in nanoseconds from the start.
    last_missed: AtomicU64,
}

struct Shared {
    /// For the shares from 1 on.
    mailboxes: Box<[Mailbox]>,
    /// These seldom change, and so lie apart from the mailboxes.
    sleepers: Box<[AtomicBool]>,
    has_ended: Mutex<bool>,
    alarm: Condvar,
}

impl SpinningPool {
    /// The caller counts as one of the threads.
    pub(super) fn new(threads: usize) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            mailboxes: (1..threads).map(|_| Mailbox::default()).collect(),
            sleepers: (1..threads).map(|_| false.into()).collect(),
            has_ended: false.into(),
            alarm: Condvar::new(),
        });
        let (is_leased, last_missed) = Default::default();
        let pool = Self { shared, is_leased, started: Instant::now(), last_missed };
        for share in 1..threads {
            let shared = pool.shared.clone();
            thread::Builder::new()
                .name(format!("latsum {share}"))
                .spawn(move || shared.serve(share))?;
        }
        Ok(pool)
    }

    /// The threads serve one caller at a time.
    pub(super) fn lease(&self) -> Option<Lease<'_>> {
        (!self.is_leased.swap(true, Ordering::Acquire)).then(|| Lease(self))
    }
}

impl Drop for SpinningPool {
    fn drop(&mut self) {
        *unpoisoned(self.shared.has_ended.lock()) = true;
        self.shared.alarm.notify_all();
    }
}

impl Shared {
    fn serve(&self, share: usize) {
        let Mailbox(mailbox) = &self.mailboxes[share - 1];
        while self.sleep(mailbox, &self.sleepers[share - 1]) {
            let mut idle_since = Instant::now();
            while idle_since.elapsed() < LINGER {
                let Some(work) = spin_for(|| claim(mailbox, STARTED)) else {
                    thread::yield_now();
                    continue;
                };
                // SAFETY: the caller keeps its work alive until the mailbox is empty again.
                unsafe { (*work.cast::<&Work<'_>>())(share) };
                mailbox.store(EMPTY, Ordering::Release);
                idle_since = Instant::now();
            }
        }
    }

    /// Tells whether to go on.
    fn sleep(&self, mailbox: &AtomicPtr<()>, is_asleep: &AtomicBool) -> bool {
        let mut has_ended = unpoisoned(self.has_ended.lock());
        // Either this thread sees the work, or the caller sees that it is asleep.
        is_asleep.store(true, Ordering::SeqCst);
        if !*has_ended && mailbox.load(Ordering::SeqCst) == EMPTY {
            has_ended = unpoisoned(self.alarm.wait(has_ended));
        }
        is_asleep.store(false, Ordering::SeqCst);
        !*has_ended
    }
}

/// Takes work that nobody has started, and leaves a `mark` in its place.
fn claim(mailbox: &AtomicPtr<()>, mark: *mut ()) -> Option<*mut ()> {
    let swap = |work| (work != EMPTY && work != STARTED).then_some(mark);
    mailbox.fetch_update(Ordering::Acquire, Ordering::Acquire, swap).ok()
}

fn spin_for<T>(look: impl Fn() -> Option<T>) -> Option<T> {
    for _ in 0..SPINS_BEFORE_YIELDING {
        if let found @ Some(_) = look() {
            return found;
        }
        hint::spin_loop();
    }
    None
}

pub(super) struct Lease<'a>(&'a SpinningPool);

impl Lease<'_> {
    /// Whether calls come so often that small ones gain too: some threads are awake, or they would be
    /// if the last call had woken them.
    pub(super) fn is_in_demand(&self) -> bool {
        let SpinningPool { shared, started, last_missed, .. } = self.0;
        shared.sleepers.iter().any(|is_asleep| !is_asleep.load(Ordering::Relaxed)) || {
            let now = started.elapsed().as_nanos() as u64;
            now - last_missed.swap(now, Ordering::Relaxed).min(now) < LINGER.as_nanos() as u64
        }
    }

    /// `work` must not panic.
    pub(super) fn broadcast(&self, shares: usize, work: &Work<'_>) {
        let shared = &self.0.shared;
        let mailboxes = &shared.mailboxes[..shared.mailboxes.len().min(shares - 1)];
        for Mailbox(mailbox) in mailboxes {
            mailbox.store((&raw const work).cast_mut().cast(), Ordering::Release);
        }
        fence(Ordering::SeqCst);
        let needed = &shared.sleepers[..mailboxes.len()];
        if needed.iter().any(|is_asleep| is_asleep.load(Ordering::SeqCst)) {
            drop(shared.has_ended.lock());
            shared.alarm.notify_all();
        }
        work(0);
        for (share, Mailbox(mailbox)) in (1..).zip(mailboxes) {
            if claim(mailbox, EMPTY).is_some() {
                work(share);
            }
        }
        for Mailbox(mailbox) in mailboxes {
            while spin_for(|| (mailbox.load(Ordering::Acquire) == EMPTY).then_some(())).is_none() {
                thread::yield_now();
            }
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.is_leased.store(false, Ordering::Release);
    }
}
