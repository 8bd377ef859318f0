//! The moments of a distribution, in two ways that have the same bits.

use std::ops::Range;

use latsum::range::{Inner, Source};
use latsum::{Backend, Buffer, Double, Int, Result, Vector, inner_reduce, range_fn};

use crate::distribution::{Distribution, SPACING, WIDTH};

const CELL_VOLUME: f64 = SPACING * SPACING * SPACING;

#[derive(Debug, PartialEq)]
pub(crate) struct Moments {
    pub(crate) density: f64,
    pub(crate) bulk_velocity: [f64; 3],
    /// A third of the trace of the pressure tensor.
    pub(crate) pressure: f64,
}

/// The particles in one velocity cell, and their velocity.
#[inline(always)]
fn particles<N: Double>(
    f: impl Source<N, 4, Element = N>,
    corners: impl Source<N, 2, Element = N>,
    index: [Int<N>; 4],
) -> (N, Vector<N, 3>) {
    let mut v = Vector([N::constant(0.0); 3]);
    for d in 0..3 {
        v[d] = corners.at([Int::from(d as i64), index[3]]) + index[d].to_number() * SPACING;
    }
    (f.at(index) * CELL_VOLUME, v)
}

/// One cell of space, by two loops of rank 4. The first one's result stays on the device.
pub(crate) fn of_one_cell<B: Backend>(
    Distribution { f, corners, .. }: &Distribution<B>,
    blocks: Range<i64>,
) -> Result<Moments> {
    let (backend, cells) = (f.backend(), || 0..WIDTH);
    let first = range_fn!(backend, [i in cells(), j in cells(), k in cells(), b in blocks.clone()], [f, corners], {
        let (n, v) = particles(f, corners, [i, j, k, b]);
        (n, v * n)
    })
    .defer()?;
    let second = range_fn!(backend, [i in cells(), j in cells(), k in cells(), b in blocks], [f, corners, first = &first], {
        let ((density, flux), (n, v)) = (first, particles(f, corners, [i, j, k, b]));
        n * (v - flux / density).norm2()
    });
    let (pressure, (density, flux)) = (second.run()? / 3.0, first.wait()?);
    Ok(Moments { density, bulk_velocity: (flux / density).0, pressure })
}

/// The indices of the velocity cell at a position in `f`.
#[inline(always)]
fn indices<N: Double>(position: Int<N>) -> [Int<N>; 4] {
    const BITS: i64 = WIDTH.ilog2() as i64;
    let (row, plane) = (position >> BITS, position >> (2 * BITS));
    [position & (WIDTH - 1), row & (WIDTH - 1), plane & (WIDTH - 1), plane >> BITS]
}

/// Every cell of space in one launch, with the total number of particles.
pub(crate) fn of_all_cells<B: Backend>(
    Distribution { f, corners, starts }: &Distribution<B>,
) -> Result<(Vec<Moments>, f64)> {
    let (backend, cells) = (f.backend(), starts.len() - 1);
    let zeros = || Buffer::<f64, 1, _>::zeros(backend, [cells]);
    let mut out = [zeros()?, zeros()?, zeros()?, zeros()?, zeros()?];
    let [density, ux, uy, uz, pressure] = &mut out;
    let total = range_fn!(backend, [cell in 0..cells], [f, corners, starts, density, ux, uy, uz, pressure, inner = Inner], {
        let (first, end) = (starts.at([cell]) * WIDTH.pow(3), starts.at([cell + 1]) * WIDTH.pow(3));
        let (number, flux) = inner_reduce!(inner, position in first..end, {
            let (n, v) = particles(f, corners, indices(position));
            (n, v * n)
        });
        let u = flux / number;
        let spread = inner_reduce!(inner, position in first..end, {
            let (n, v) = particles(f, corners, indices(position));
            n * (v - u).norm2()
        });
        density.set(number);
        ux.set(u[0]);
        uy.set(u[1]);
        uz.set(u[2]);
        pressure.set(spread / 3.0);
        number
    })
    .run()?;

    let columns = out.iter().map(Buffer::to_vec).collect::<Result<Vec<_>>>()?;
    let moments = (0..cells).map(|cell| {
        let [density, ux, uy, uz, pressure] = std::array::from_fn(|k| columns[k][cell]);
        Moments { density, bulk_velocity: [ux, uy, uz], pressure }
    });
    Ok((moments.collect(), total))
}
