//! BiCGStab for the Wilson operator, as a user would write it: a crate whose only dependency is
//! latsum. It fails unless it converges, with the same bits on each back end.

use latsum::{
    Backend, ColourMatrix, Complex64, Cpu, Cuda, Field, FixedSite, Geometry, Lattice, LatticeMut,
    Links, Neighbours, Projector, Real, Result, Spinor, cg_update, site_fn,
};

const KAPPA: f64 = 0.11;
const TOLERANCE: f64 = 1e-10;
const MOST_ITERATIONS: usize = 200;

type Fermion<B> = Field<Spinor<f64>, B>;

/// out = (1 − κH)ψ.
fn wilson<B: Backend>(
    out: &mut Fermion<B>,
    u: &Field<Links<f64>, B>,
    psi: &Fermion<B>,
) -> Result<()> {
    site_fn!([out, u = Neighbours(u), psi = Neighbours(psi)], {
        let mut sum = Spinor::zero();
        for mu in 0..4 {
            let (link, ahead, behind) = (u.element(mu), Projector::MINUS[mu], Projector::PLUS[mu]);
            sum += ahead.reconstruct(link.get() * ahead.project(psi.shift(mu, 1).get()));
            let link = link.shift(mu, -1).get().adjoint();
            sum += behind.reconstruct(link * behind.project(psi.shift(mu, -1).get()));
        }
        out.set(psi.get().add_scaled(-KAPPA, sum));
    })
    .run()
}

/// Solves Ax = b from x = 0, for any complex site. `work` is four more fields of zeros.
fn bicgstab<L: LatticeMut<Site: FixedSite<Scalar: Real>>>(
    apply: impl Fn(&mut L, &L) -> Result<()>,
    x: &mut L,
    b: &L,
    work: &mut [L; 4],
) -> Result<usize> {
    let [r, p, v, t] = work;
    r.assign(b)?;
    p.assign(b)?;
    let mut rho = Complex64::from(b.norm2()?);
    let target = TOLERANCE * TOLERANCE * rho.re;
    for iteration in 1..MOST_ITERATIONS {
        apply(v, p)?;
        let alpha = rho / b.inner_product(v)?;
        cg_update(alpha, x, p, r, v)?;
        apply(t, r)?;
        let (product, norm2) = t.inner_product_norm2(r)?;
        let omega = product / norm2;
        let (next_rho, residual) = site_fn!([x, r, t = &*t, b, omega], {
            x.set(x.get().add_scaled(omega, r.get()));
            r.set(r.get().add_scaled(-omega, t));
            (b.inner_product(r.get()), r.get().norm2())
        })
        .run()?;
        if residual <= target {
            return Ok(iteration);
        }
        let next_rho = Complex64::from(next_rho);
        let beta = next_rho / rho * alpha / omega;
        p.axpy(-omega, v)?;
        p.axpby(1.0, r, beta)?;
        rho = next_rho;
    }
    Ok(MOST_ITERATIONS)
}

fn solve(backend: &impl Backend) -> Result<(usize, f64)> {
    let geometry = Geometry::new([8; 4])?;
    let mut u = Field::<Links<f64>, _>::gaussian(backend, &geometry, 1)?;
    site_fn!([u = &mut u], {
        for mu in 0..4 {
            u.element(mu).set(ColourMatrix::identity() + 0.05 * u.element(mu).get());
        }
    })
    .run()?;
    let b = Fermion::gaussian(backend, &geometry, 2)?;
    let mut x = b.zeros_like()?;
    let mut work = [b.zeros_like()?, b.zeros_like()?, b.zeros_like()?, b.zeros_like()?];
    let iterations = bicgstab(|out, psi| wilson(out, &u, psi), &mut x, &b, &mut work)?;

    wilson(&mut work[0], &u, &x)?;
    Ok((iterations, (work[0].axpy_norm2(-1.0, &b)? / b.norm2()?).sqrt()))
}

fn main() -> Result<()> {
    let (iterations, residual) = solve(&Cpu::new())?;
    println!("BiCGStab: {iterations} iterations, true residual {residual:e}");
    assert!(residual < 2.0 * TOLERANCE);
    assert_eq!(solve(&Cpu::new().with_threads(3)?)?, (iterations, residual));
    if let Ok(gpu) = Cuda::new(0) {
        assert_eq!(solve(&gpu)?, (iterations, residual));
        println!("The same on {}", gpu.device_name());
    }
    Ok(())
}
