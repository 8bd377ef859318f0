//! What multigrid and deflation do to a *basis*: a list of fields of any length, all laid out alike.
//!
//! A *coarse* field has a site for each block of the fine lattice, so its extents give the size of a block. It
//! holds a number for each vector of the basis: a complex one, unless the fine sites hold only reals. Its lanes,
//! order and precision are its own, and it may lack the fifth dimension.
//!
//! [The guide](crate::guide::bins) has an example.

use latsum_lattice::blocks::Blocks;
use latsum_lattice::{Complex, FixedSite, Lanes, ShapeError};

use super::ops::combination::{
    AXPY, Combination, Normalization, PROMOTE, ROWS_AT_ONCE, Rotation, SUBTRACT,
};
use super::ops::tile::{self, TILE_ROWS, Tile};
use super::ops::{binned, copy, factor, products};
use super::partition::{BinnedSums, By};
use super::{Factor, Field, Lattice, LatticeMut, Like, RealOf, UnitOf};
use crate::backend::Backend;
use crate::base::host_memory;
use crate::call::{Logged, SiteCall, Wanted};
use crate::error::{Error, Result};

/// `y += Σ a[k] * x[k]` in one pass, with the bits of one [`axpy`](LatticeMut::axpy) after the other.
///
/// The factors are `f64` or complex.
pub fn axpy<Y: LatticeMut, X: Like<Y>, A>(y: &mut Y, a: &[A], x: &[X]) -> Result<()>
where
    A: Factor<Y::Backend> + FixedSite,
{
    ShapeError::check_length("factors", x.len(), a.len())?;
    if x.is_empty() {
        return Ok(());
    }
    let mut call = SiteCall::writing(y).named("basis_axpy", &["y", "x"]);
    call.read_list(x);
    call.pass([x.len() as u64]);
    a.iter().for_each(|a| factor::pass::<Y, A>(&mut call, a));
    call.start::<Combination<A::Kind, RealOf<Y>, RealOf<X>, AXPY>>().map(drop)
}

/// `basis[j] = Σ q[j][k] * basis[k]` for each row j, in place and in one pass.
///
/// Each row has a factor for each vector. There may be fewer rows, and the other vectors then stay as they are.
///
/// ```
/// # use latsum::*;
/// let field = |x| Field::from_sites(&Cpu::new(), Geometry::new([1])?, &[x]);
/// let mut vectors = [field(1.0)?, field(10.0)?];
/// basis::rotate(&mut vectors, &[[1.0, 1.0], [1.0, -1.0]])?;
/// assert_eq!([vectors[0].sum()?, vectors[1].sum()?], [11.0, -9.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn rotate<L: LatticeMut, A>(basis: &mut [L], q: &[impl AsRef<[A]>]) -> Result<()>
where
    A: Factor<L::Backend> + FixedSite<Scalar = f64>,
{
    let (rows, columns, runs) = (q.len(), basis.len(), q.len().div_ceil(ROWS_AT_ONCE));
    ShapeError::check_length("rows at most", columns, rows.max(columns))?;
    q.iter().try_for_each(|row| {
        ShapeError::check_length("factors in a row", columns, row.as_ref().len())
    })?;
    factor::check::<L>(A::REALS)?;
    if rows == 0 {
        return Ok(());
    }
    let run_len = columns * ROWS_AT_ONCE * A::REALS;
    let mut words = host_memory::reserve(3 + runs * (1 + run_len))?;
    let starts = (0..runs).map(|run| 3 + runs + run * run_len);
    words.extend([columns, rows, runs].into_iter().chain(starts).map(|word| word as u64));
    for run in q.chunks(ROWS_AT_ONCE) {
        for (column, row) in
            (0..columns * ROWS_AT_ONCE).map(|k| (k / ROWS_AT_ONCE, k % ROWS_AT_ONCE))
        {
            run[row.min(run.len() - 1)].as_ref()[column]
                .for_each(&mut |real| words.push(real.to_bits()));
        }
    }
    let mut call = SiteCall::new()
        .named("rotate", &["basis"])
        .keeping((columns + runs * ROWS_AT_ONCE) * A::REALS);
    call.write_list(basis);
    call.pass(words);
    call.start::<Rotation<A::Kind, RealOf<L>>>().map(drop)
}

/// Sets number k of each coarse site to ⟨`basis[k]`, `fine`⟩ on its block: an exact sum over the sites, rounded once
/// to `f64`.
pub fn project<C, F: Lattice, L: Like<F>>(coarse: &mut C, fine: &F, basis: &[L]) -> Result<()>
where
    C: LatticeMut<Backend = F::Backend>,
{
    let sums = check_coarse::<F>(coarse, basis.len())?;
    if basis.is_empty() {
        return Ok(());
    }
    let logged = Logged::of("project", true, fine).read("fine", fine)?.read_list("basis", basis)?;
    let corners = products::corners([basis.len(), 1], [TILE_ROWS, 1]);
    let mut call = SiteCall::new().named("project", &[]).in_batches(corners.len());
    call.read_list(tile::padded(basis, TILE_ROWS));
    call.read_list([fine]);
    call.pass([1].iter().chain(corners.as_flattened()).map(|&word| word as u64));
    fine.backend().ranks().check_same(coarse.backend().ranks())?;
    let projected = BinnedSums::of(
        call,
        (By::Coarse(coarse.layout().part()), sums, Wanted::Rounded),
        SiteCall::start::<Tile<UnitOf<F>, RealOf<L>, RealOf<F>, 1, false>>,
    );
    copy::assign(coarse, &projected?.into_plain_field::<Vec<f64>>(sums)?)?;
    logged.end_with_field(|| coarse.fingerprint())
}

/// `fine = Σ coarse[k] * basis[k]`, where each site takes the numbers of its block.
pub fn promote<F: LatticeMut, C, L: Like<F>>(fine: &mut F, coarse: &C, basis: &[L]) -> Result<()>
where
    C: Lattice<Backend = F::Backend>,
{
    let reals = check_coarse::<F>(coarse, basis.len())?;
    let blocks = Blocks::between(fine.layout().part(), coarse.layout().part())?;
    let shape = coarse.shape().with_lanes(Lanes::Count(1)).with_site_len(reals);
    if basis.is_empty() {
        return fine.zeros_like().and_then(|zeros| copy::assign(fine, &zeros));
    }
    let logged =
        Logged::of("promote", false, coarse).read("coarse", coarse)?.read_list("basis", basis)?;
    combine::<PROMOTE, _, _>(fine, basis, (&copy::to_new(coarse, shape)?, blocks))?;
    logged.end(|_| ())
}

/// Makes the basis orthonormal within each block, by modified Gram–Schmidt.
///
/// It is an error if a vector's norm on a block is zero or not finite when its turn comes. The vectors before it
/// are then done, and the others span with them what they did.
pub fn orthonormalize<L: LatticeMut>(basis: &mut [L], blocks: impl AsRef<[usize]>) -> Result<()> {
    let Some(fine) = basis.first().map(|first| first.layout().part().clone()) else {
        return Ok(());
    };
    let coarse = fine.coarsened(&fine.lattice().coarsened(blocks)?)?;
    let (by, blocks) = (By::Coarse(&coarse), Blocks::between(&fine, &coarse)?);
    // This finds what does not fit, before anything is written.
    let mut call = SiteCall::new();
    call.read_list(&*basis);
    call.checks.require(factor::check::<L>(tile::parts::<UnitOf<L>>()));
    call.check()?;
    drop(call);
    let logged = Logged::of("orthonormalize", true, &basis[0]).read_list("basis", basis)?;
    for number in 0..basis.len() {
        let (done, [vector, ..]) = basis.split_at_mut(number) else { break };
        for earlier in &*done {
            // Of real fields, only the first of its two parts is read.
            let overlap = binned::inner_product(earlier, &*vector, by, Wanted::Rounded)?
                .into_plain_field(2)?;
            combine::<SUBTRACT, _, _>(vector, std::slice::from_ref(earlier), (&overlap, blocks))?;
        }
        let norms = binned::norm2(&*vector, by, Wanted::Rounded)?.into_plain_field::<f64>(1)?;
        let extremes = [norms.minimum()?, norms.maximum()?].into_iter().flatten();
        if let Some(worst) =
            { extremes }.find(|norm2| !(norm2.value > 0.0 && norm2.value.is_finite()))
        {
            return Err(Error::DependentBasis {
                vector: number,
                block: worst.coordinates,
                norm2: worst.value,
            });
        }
        let mut call = SiteCall::writing(vector);
        call.read_coarse(&norms, blocks);
        call.start::<Normalization<RealOf<L>>>()?;
    }
    // The last vector depends on all the others.
    logged.end_with_field(|| basis[basis.len() - 1].fingerprint())
}

/// Gives the reals that a coarse site must have.
fn check_coarse<F: Lattice>(coarse: &impl Lattice, vectors: usize) -> Result<usize> {
    let parts = tile::parts::<UnitOf<F>>();
    factor::check::<F>(parts)?;
    ShapeError::check_length("reals on a coarse site", parts * vectors, coarse.reals_per_site())?;
    Ok(parts * vectors)
}

fn combine<const KIND: u8, Y: LatticeMut, X: Lattice<Backend = Y::Backend>>(
    y: &mut Y,
    basis: &[X],
    (coarse, blocks): (&Field<Vec<f64>, Y::Backend>, Blocks),
) -> Result<()> {
    let mut call = SiteCall::writing(y);
    call.read_list(basis);
    call.read_coarse(coarse, blocks);
    call.pass([basis.len() as u64]);
    if const { tile::parts::<UnitOf<Y>>() == 2 } {
        call.start::<Combination<Complex<f64>, RealOf<Y>, RealOf<X>, KIND>>().map(drop)
    } else {
        call.start::<Combination<f64, RealOf<Y>, RealOf<X>, KIND>>().map(drop)
    }
}
