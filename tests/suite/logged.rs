//! A run with a call of each kind, whose log is the same on any back end, lanes and ranks.

use latsum::logbook::{self, Detail};
use latsum::{
    Backend, Buffer, Complex, Complex64, Field, Geometry, Lanes, Lattice, LatticeMut, Links, Max,
    Neighbours, Parity, Partition, Result, Shape, basis, cg_update, deferred, gram_matrix, qcd,
    range_fn, reduce, site_fn, slice_block_inner_product,
};

/// Users store logs, so this one must replay in every release.
const LOG: &str = include_str!("every_call.log");

fn run<B: Backend>(backend: &B, lanes: Lanes) -> Result<()> {
    let shape = Shape::from(Geometry::new([4, 4, 4, 12])?).with_lanes(lanes);
    let field = |seed| {
        Field::<Vec<Complex<f64>>, B>::gaussian(backend, shape.clone().with_site_len(2), seed)
    };
    let (mut x, mut r, mut all) = (field(1)?, field(2)?, [field(3)?, field(4)?, field(5)?]);
    let (real, mut out) = (
        Field::<f32, B>::uniform(backend, shape.clone(), 6)?,
        Field::<f64, B>::zeros(backend, shape.clone())?,
    );

    logbook::step("reductions");
    _ = (
        x.sum_d()?,
        real.sum()?,
        x.exact_norm2()?,
        x.inner_product(&r)?,
        x.vdot(&r)?,
        real.maximum()?,
    );
    _ = (x.slice_norm2(3)?, real.slice_sum(0)?, x.local().norm2()?, x.fingerprint()?);
    _ = (gram_matrix(&all)?, slice_block_inner_product(&all, &all, 3, &[[0, 0, 0], [1, 0, 0]])?);
    _ = (x.sum_by(&Partition::axes([0, 3]))?, x.norm2_by(&Partition::blocks([2, 2, 2, 1]))?);

    logbook::step("updates, \"quoted\"\n# and more");
    x.axpy(&deferred::inner_product(&x, &r)?, &r)?;
    cg_update(0.5, &mut x, &all[0], &mut r, &all[1])?;
    x.pick_checkerboard(Parity::Odd)?.norm2()?;
    site_fn!([out = &mut out, real = Neighbours(&real)], {
        out.set(real.shift(3, 1).get());
        (out.get(), Max(out.get()))
    })
    .run()?;
    site_fn!([out = &mut out], out.set(out.get() * 2.0)).named("doubling").run()?;

    logbook::step("bases");
    let mut coarse = Field::<Vec<Complex<f64>>, B>::zeros(
        backend,
        x.shape().coarsened([2, 2, 2, 1])?.with_site_len(3),
    )?;
    basis::orthonormalize(&mut all, [2, 2, 2, 1])?;
    basis::project(&mut coarse, &x, &all)?;
    basis::promote(&mut r, &coarse, &all)?;
    basis::axpy(&mut x, &[Complex64::I; 3], &all)?;

    logbook::step("links and loops");
    let u = Field::<Links<f64>, B>::gaussian(backend, shape, 7)?;
    _ = (qcd::plaquette(&u)?, qcd::polyakov_loop(&u)?);
    let counts = Buffer::from_slice(backend, [4], &[3_i32, 1, 4, 1])?;
    range_fn!(backend, [i in 0..4], [counts = &counts], {
        (counts.at([i]), counts.at([i]).to_number() / 3.0, reduce::first(i.equals(9), [i]))
    })
    .run()?;
    logbook::note("my own", &[f64::NAN, -0.0, f64::INFINITY, 5e-324], &[("x", x.fingerprint()?)])
}

/// The caller must be alone in its process, and all its ranks must name one new path.
pub(crate) fn record_and_replay(
    backend: &impl Backend,
    lanes: Lanes,
    path: &std::path::Path,
) -> Result<()> {
    logbook::record(path, Detail::Operands)?;
    run(backend, lanes.clone())?;
    backend.ranks().agree(logbook::finish())?;
    assert_eq!(std::fs::read_to_string(path).unwrap(), LOG);
    logbook::replay(path)?;
    run(backend, lanes)?;
    logbook::finish()
}
