//! latsum inside a host program that has threads and a floating-point mode of its own.

use std::thread;

use latsum::io::{Reader, write_nersc};
use latsum::{Backend, Field, Geometry, Lattice, Links, qcd, range_fn, reduce};

use super::line;
use super::loops::{row, scans};
use crate::support::numbers::assert_same_bits;

pub(crate) const THREADS: u32 = 8;

pub(crate) fn threads_that_share_a_back_end_get_their_own_sums(backend: &impl Backend) {
    own_sums_in_threads(|| backend.clone());
}

/// The threads reduce at once, and this one drops their fields.
pub(crate) fn own_sums_in_threads<B: Backend>(backend: impl Fn() -> B + Sync) {
    let work = |thread| own_sums(&backend(), thread);
    thread::scope(|scope| {
        let threads: Vec<_> =
            (0..THREADS).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().for_each(|thread| drop(thread.join().unwrap()));
    });
}

pub(crate) fn own_sums<B: Backend>(backend: &B, thread: u32) -> Field<[f64; 2], B> {
    let (sites, value) = (1000 + 700 * thread, f64::from(thread + 1));
    let field = line(backend, &vec![[value, -1.0]; sites as usize]);
    let sites = f64::from(sites);
    for _ in 0..20 {
        assert_eq!(field.sum_d().unwrap(), [sites * value, -sites]);
        assert_eq!(field.norm2().unwrap(), sites * (value * value + 1.0));
    }
    scans::repeat_scans(backend, 9 * sites as usize, 4);
    field
}

pub(crate) fn the_floating_point_mode_of_the_host_changes_nothing(backend: &impl Backend) {
    let geometry = Geometry::new([600_000]).unwrap();
    let doubles = Field::from_fn(backend, &geometry, |x| f64::from_bits(x[0] as u64)).unwrap();
    let singles = Field::from_fn(backend, &geometry, |x| f32::from_bits(x[0] as u32)).unwrap();
    let subnormals: Vec<_> = (0..600_000).map(f32::from_bits).collect();
    let results = || {
        let gaussian =
            Field::<f32, _>::gaussian(backend, Geometry::new([999]).unwrap(), 1).unwrap();
        let widened = singles.to_precision::<f64>().unwrap();
        let mut x = row(backend, &subnormals);
        let total = range_fn!(backend, [_ in 0..600_000], [x = &mut x], x.get() / 3.0)
            .inclusive_scan_in_place();
        let product =
            range_fn!(backend, [i in 0..600_000], [x = &x], reduce::product(x.at([i]) * 1e28 + 1.0))
                .run();
        let sums = [
            doubles.sum_d(),
            singles.sum_d(),
            widened.sum_d(),
            singles.norm2(),
            gaussian.norm2(),
            singles.vnorm2(),
            Ok(latsum::ExactSum::new()).map(|mut sum| {
                sum.add_product(5e-324, 1.75);
                sum.to_f64()
            }),
            total,
            product,
        ];
        (sums.map(Result::unwrap), singles.sum().unwrap())
    };
    let expected = results();
    assert_eq!(expected.0[0].to_bits(), 600_000 * 599_999 / 2);

    // The pool's threads are in the odd mode too.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).start_handler(|_| mode::set_odd());
    let (found, mode_was_kept) = pool.build().unwrap().install(|| (results(), mode::is_odd()));
    assert!(mode_was_kept);
    assert_same_bits(&found.0, &expected.0, backend);
    assert_same_bits(&[found.1], &[expected.1], backend);
}

/// A trap would end the test's process.
pub(crate) fn no_call_traps_in_a_host_that_has_asked_for_traps(backend: &impl Backend) {
    let (folder, geometry) = (tempfile::tempdir().unwrap(), Geometry::new([4; 4]).unwrap());
    let (path, bare) = (folder.path().join("conf"), folder.path().join("bare"));
    let results = || {
        let u = Field::<Links<f64>, _>::gaussian(backend, &geometry, 1)?;
        write_nersc(&path, &u, &[])?;
        // Its byte order has to be found by trial.
        let mut bytes = std::fs::read(&path).unwrap();
        let order = bytes.windows(3).position(|word| word == b"BIG").unwrap();
        bytes[order..][..3].fill(b' ');
        std::fs::write(&bare, &bytes).unwrap();

        let reader = Reader::open(&bare)?;
        let (u, _) = reader.read_links::<Links<f64>, _>(backend)?;
        let average = qcd::average(&[qcd::plaquette(&u)?.all, qcd::link_trace(&u)?, 5e-324])?;
        let gauge = (qcd::polyakov_loop(&u)?, qcd::unitarity_violation(&u)?);
        latsum::Result::<_>::Ok((
            bytes,
            reader.warnings(),
            average,
            gauge,
            u.exact_sum()?[0].to_f32(),
        ))
    };
    let trapping = || {
        mode::set_trapping();
        results()
    };
    let found = thread::scope(|scope| scope.spawn(trapping).join());
    assert!(found.unwrap().unwrap() == results().unwrap());
}

/// Flushing subnormals, and rounding towards zero.
mod mode {
    use std::hint::black_box;

    pub(super) fn set_odd() {
        // SAFETY: these threads only call latsum, which is built to withstand this.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("ldmxcsr [{}]", in(reg) &0xffc0_u32);
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("msr fpcr, {}", in(reg) 0x1c0_0000_u64);
        }
    }

    /// The same, and every exception traps where the processor can do that.
    pub(super) fn set_trapping() {
        set_odd();
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::asm!("ldmxcsr [{}]", in(reg) &0xe040_u32);
        }
    }

    pub(super) fn is_odd() -> bool {
        (black_box(5e-324_f64) + black_box(5e-324)).to_bits() == 0
    }
}
