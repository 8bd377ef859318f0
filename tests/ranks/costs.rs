//! What a rank holds and sends. `docs/ranks.md` states these numbers.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;
use std::{fs, mem};

use latsum::mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Op};
use latsum::{
    Field, Lattice, LatticeMut, Links, Ranks, Spinor, block_inner_product, deferred, qcd,
};

use crate::{lattice, on_ranks};

/// The bytes of each all-reduce.
static REDUCED: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Takes the place of the library's own, as MPI's profiling interface allows.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Allreduce(
    from: *const c_void,
    to: *mut c_void,
    count: c_int,
    kind: MPI_Datatype,
    operation: MPI_Op,
    communicator: MPI_Comm,
) -> c_int {
    let mut size = 0;
    // SAFETY: the arguments are the caller's, unchanged.
    unsafe {
        ffi::PMPI_Type_size(kind, &raw mut size);
        REDUCED.lock().unwrap().push((count * size) as usize);
        ffi::PMPI_Allreduce(from, to, count, kind, operation, communicator)
    }
}

fn all_reduces<T>(call: impl FnOnce() -> latsum::Result<T>) -> Vec<usize> {
    REDUCED.lock().unwrap().clear();
    call().unwrap();
    mem::take(&mut REDUCED.lock().unwrap())
}

/// The number after a name in one of this process's files in /proc.
pub(crate) fn figure(file: &str, name: &str) -> usize {
    let text = fs::read_to_string(format!("/proc/self/{file}")).unwrap();
    let (_, rest) = text.split_once(&format!("{name}:")).unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

pub(crate) fn status_bytes(name: &str) -> usize {
    figure("status", name) << 10
}

#[test]
fn a_call_takes_one_all_reduce_or_two_for_many_results() {
    on_ranks(&[2], || {
        const ROLL_CALL: usize = 328;
        let cpu = Ranks::world()?.cpu()?;
        let field = |seed| Field::<Spinor<f64>, _>::gaussian(&cpu, lattice(&[4, 4, 4, 8]), seed);
        let (x, mut y) = (field(1)?, field(2)?);
        assert_eq!(all_reduces(|| y.axpy(2.0, &x)), []);
        assert_eq!(all_reduces(|| x.local().norm2()), []);
        assert_eq!(all_reduces(|| x.zeros_like()), [ROLL_CALL]);
        assert_eq!(all_reduces(|| deferred::norm2(&x)?.wait()), [ROLL_CALL]);
        assert_eq!(all_reduces(|| x.inner_product_norm2(&y)), [ROLL_CALL]);
        assert_eq!(all_reduces(|| x.max_site_norm2()), [ROLL_CALL, 8, 8]);
        y.scale(1e100)?;
        assert_eq!(all_reduces(|| y.norm2()), [ROLL_CALL, 568]);
        y.scale(1e-100)?;
        for (sums, found) in [
            (24, all_reduces(|| x.sum_d())),
            (8 * 24, all_reduces(|| x.slice_sum(3))),
            (2 * 20 * 9, all_reduces(|| block_inner_product(&[&x; 20], &[&y; 9]))),
        ] {
            assert!(matches!(found[..], [ROLL_CALL, bytes] if bytes <= 80 * sums), "{found:?}");
        }
        Ok(())
    });
}

#[test]
fn memory_falls_with_the_number_of_ranks() {
    on_ranks(&[1, 2, 3, 4], || {
        let ranks = Ranks::world()?;
        let links = |extents| Field::<Links<f64>, _>::gaussian(&ranks.cpu()?, lattice(extents), 1);
        qcd::plaquette(&links(&[8; 4])?)?;
        let before = status_bytes("VmRSS");
        let u = links(&[8, 8, 8, 768])?;
        qcd::plaquette(&u)?;
        let share = u.geometry().volume() * size_of::<Links<f64>>() / ranks.size();
        assert_eq!(size_of_val(u.packed()), share);
        let grown = status_bytes("VmHWM") - before;
        assert!(grown < share + share / 10, "{grown} bytes for a share of {share}");
        Ok(())
    });
}
