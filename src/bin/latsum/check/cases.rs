//! A spread of reductions, and the bits that they have on a sound machine.

use latsum::{
    Backend, Buffer, Complex64, ExactSum, Field, Geometry, Lattice, LatticeMut, Links, Partition,
    Result, Site, Spinor, cg_update, gram_matrix, qcd, range_fn, reduce,
};

/// Ranks can share it if their number is a product of one number up to each extent.
pub(super) const LATTICE: [usize; 4] = [8, 10, 12, 16];

/// Its name, the CRC-32 of its results, and the work.
type Case<B> = (&'static str, u32, fn(&B) -> Result<Vec<f64>>);

/// The names of those whose bits differ.
pub(super) fn differing<B: Backend>(backend: &B) -> Result<Vec<String>> {
    let cases: [Case<B>; _] = [
        ("random numbers", 0xf153_e087, random_numbers),
        ("sums", 0x3e2a_9e45, sums),
        ("sums over the whole range", 0xb45b_d65a, wide_sums),
        ("norms and inner products", 0x8e9a_c509, products),
        ("updates", 0xb520_577e, updates),
        ("slices and momenta", 0x8132_a320, slices),
        ("block products", 0x2494_062c, blocks),
        ("bins", 0x85fb_afbf, bins),
        ("stencils", 0xbb9f_7a79, stencils),
        ("loops and scans", 0xf67e_0371, loops),
    ];
    let mut names = Vec::new();
    for (name, known, work) in cases {
        let bytes: Vec<_> = work(backend)?.into_iter().flat_map(f64::to_le_bytes).collect();
        names.extend((crc32fast::hash(&bytes) != known).then(|| name.into()));
    }
    Ok(names)
}

fn field<S: Site, B: Backend>(backend: &B, seed: u64) -> Result<Field<S, B>> {
    Field::gaussian(backend, Geometry::new(LATTICE)?, seed)
}

fn spinors<B: Backend>(backend: &B, seed: u64) -> Result<Field<Spinor<f64>, B>> {
    field(backend, seed)
}

fn parts(numbers: impl IntoIterator<Item = Complex64>) -> Vec<f64> {
    numbers.into_iter().flat_map(|z| [z.re, z.im]).collect()
}

/// Rounding would hide most faults of single terms.
fn unrounded(sums: impl IntoIterator<Item = ExactSum>) -> Vec<f64> {
    sums.into_iter().flat_map(|sum| sum.to_words()).map(|word| word as f64).collect()
}

fn bits(field: &impl Lattice) -> Result<Vec<f64>> {
    Ok(field.fingerprint()?.to_string().bytes().map(f64::from).collect())
}

fn random_numbers<B: Backend>(backend: &B) -> Result<Vec<f64>> {
    Ok([bits(&spinors(backend, 1)?)?, bits(&field::<Spinor<f32>, B>(backend, 1)?)?].concat())
}

fn sums<B: Backend>(backend: &B) -> Result<Vec<f64>> {
    let singles = field::<Spinor<f32>, B>(backend, 2)?;
    Ok(unrounded([spinors(backend, 2)?.exact_sum()?, singles.exact_sum()?].concat()))
}

/// Enough terms for every core of a GPU, with any exponent.
fn wide_sums<B: Backend>(backend: &B) -> Result<Vec<f64>> {
    let term = |x: &[usize]| {
        let bits = ((x[1] << 10 | x[0]) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Some(f64::from_bits(bits)).filter(|term| term.abs() < 1e300).unwrap_or(5e-324)
    };
    let x = Field::from_fn(backend, Geometry::new([1 << 10; 2])?, term)?;
    let greatest = x.maximum()?.map(|greatest| greatest.value);
    Ok([unrounded(x.exact_sum()?), vec![x.sum_d()?], Vec::from_iter(greatest)].concat())
}

fn products<B: Backend>(backend: &B) -> Result<Vec<f64>> {
    let (x, y, singles) =
        (spinors(backend, 3)?, spinors(backend, 4)?, field::<Spinor<f32>, B>(backend, 5)?);
    Ok([
        unrounded([x.exact_norm2()?, singles.exact_norm2()?]),
        parts([x.inner_product(&y)?, x.vdot(&y)?]),
    ]
    .concat())
}

fn updates<B: Backend>(backend: &B) -> Result<Vec<f64>> {
    let (mut x, p, mut r, q) =
        (spinors(backend, 6)?, spinors(backend, 7)?, spinors(backend, 8)?, spinors(backend, 9)?);
    let norms = vec![cg_update(0.3, &mut x, &p, &mut r, &q)?, x.axpy_norm2(-0.7, &r)?];
    Ok([norms, bits(&x)?].concat())
}

fn slices<B: Backend>(backend: &B) -> Result<Vec<f64>> {
    let x = field::<latsum::Complex<f64>, B>(backend, 10)?;
    let sums = x.slice_momentum_sums(3, &[[0, 0, 0], [1, -2, 3]])?.concat();
    Ok([x.slice_norm2(0)?, parts(sums.concat())].concat())
}

fn blocks<B: Backend>(backend: &B) -> Result<Vec<f64>> {
    let fields = (11..19).map(|seed| spinors(backend, seed)).collect::<Result<Vec<_>>>()?;
    Ok(parts(gram_matrix(&fields)?.concat()))
}

fn bins<B: Backend>(backend: &B) -> Result<Vec<f64>> {
    field::<f64, B>(backend, 19)?.sum_by(&Partition::axes([1, 3]))?.to_sites()
}

fn stencils<B: Backend>(backend: &B) -> Result<Vec<f64>> {
    let u = field::<Links<f64>, B>(backend, 20)?;
    Ok([unrounded([qcd::exact_wilson_action(&u, 6.0)?]), parts([qcd::polyakov_loop(&u)?])].concat())
}

fn loops<B: Backend>(backend: &B) -> Result<Vec<f64>> {
    const LEN: usize = 100_003;
    let (x, mut prefixes) = (
        Buffer::from_fn(backend, [LEN], |[i]| 1.0 / (i as f64 - 777.5))?,
        Buffer::zeros(backend, [LEN])?,
    );
    let (sum, product) = range_fn!(backend, [i in 0..LEN], [x = &x], (x.at([i]).abs().sqrt(), reduce::product(x.at([i]) * 0.1 + 1.0))).run()?;
    range_fn!(backend, [i in 0..LEN], [x = &x], x.at([i])).inclusive_scan(&mut prefixes)?;
    Ok([vec![sum, product], prefixes.to_vec()?].concat())
}
