//! The hopping term H of the Wilson operator, as a site function.

use latsum::{
    Algebra, Arithmetic, Backend, Field, Key, Links, Neighbours, Number, Projector, Result, Spinor,
    Stencil, site_fn, site_helper,
};

pub(crate) type Fermion<T, B> = Field<Spinor<T>, B>;
pub(crate) type Gauge<T, B> = Field<Links<T>, B>;

site_helper! {
    /// Hψ(x) = Σ_μ (1 − γ_μ) U_μ(x) ψ(x + μ) + (1 + γ_μ) U_μ(x − μ)† ψ(x − μ).
    ///
    /// H† has the other signs of γ.
    pub(crate) fn hopping<N: Number>(
        u: impl Stencil<Links<N>>,
        psi: impl Stencil<Spinor<N>>,
        dagger: bool,
    ) -> Spinor<N> {
        let (plus, minus) = (Projector::PLUS, Projector::MINUS);
        let (forward, backward) = if dagger { (plus, minus) } else { (minus, plus) };
        let mut sum = Spinor::zero();
        for mu in 0..4 {
            let (link, half) = (u.element(mu), forward[mu].project(psi.shift(mu, 1).get()));
            sum += forward[mu].reconstruct(link.get() * half);

            let (link, half) = (link.shift(mu, -1), backward[mu].project(psi.shift(mu, -1).get()));
            sum += backward[mu].reconstruct(link.get().adjoint() * half);
        }
        sum
    }
}

/// out = Hψ, in the arithmetic of `T`. On checkerboards, `out` and `psi` have opposite parities.
pub(crate) fn hop<T: Arithmetic, B: Backend>(
    out: &mut Fermion<T, B>,
    u: &Gauge<T, B>,
    psi: &Fermion<T, B>,
    dagger: bool,
) -> Result<()> {
    site_fn!(
        T,
        [out, u = Neighbours(u), psi = Neighbours(psi), dagger = Key(dagger)],
        out.set(hopping(u, psi, dagger))
    )
    .run()
}
