//! The linear algebra of a CG iteration with plain sums, as an OpenMP program has it: each thread
//! keeps its own part of the fields, and spins at a barrier after each of the four loops.

use std::hint::{black_box, spin_loop};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use latsum::Simd;

use super::cpu_peers::in_tier;

/// The factors are fixed, so that the fields stay as large as they are.
pub(crate) const ALPHA: f64 = 1e-6;
pub(crate) const BETA: f64 = 0.5;

const LANES: usize = 16;

/// The real parts of some complex numbers, and their imaginary parts.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Block([[f64; LANES]; 2]);

#[repr(align(128))]
struct Part {
    fields: Mutex<[Vec<Block>; 4]>,
    /// The bits of its sums: of the inner product, and of the norm.
    sums: [AtomicU64; 3],
}

pub(crate) struct PlainCg {
    simd: Simd,
    parts: Vec<Part>,
    arrivals: AtomicUsize,
}

impl PlainCg {
    pub(crate) fn new(simd: Simd, reals: usize) -> Self {
        let parts = rayon::broadcast(|own| {
            let block = Block([std::array::from_fn(|lane| 0.1 + lane as f64); 2]);
            let field = || vec![block; (reals / (2 * LANES)).div_ceil(own.num_threads())];
            Part { fields: Mutex::new(std::array::from_fn(|_| field())), sums: Default::default() }
        });
        Self { simd, parts, arrivals: 0.into() }
    }

    pub(crate) fn run(&self, iterations: usize) {
        rayon::broadcast(|own| {
            in_tier(
                self.simd,
                #[inline(always)]
                |_| self.iterate(&self.parts[own.index()], iterations),
            );
        });
    }

    #[inline(always)]
    fn iterate(&self, part: &Part, iterations: usize) {
        let [x, r, p, q] = &mut *part.fields.lock().expect("nothing here panics");
        for _ in 0..iterations {
            let (mut re, mut im) = ([0.0; LANES], [0.0; LANES]);
            for (Block(p), Block(q)) in p.iter().zip(&*q) {
                for k in 0..LANES {
                    re[k] += p[0][k] * q[0][k] + p[1][k] * q[1][k];
                    im[k] += p[0][k] * q[1][k] - p[1][k] * q[0][k];
                }
                end_block();
            }
            self.reduce(part, 0, &[re, im]);
            let norm2 = update(r, q, 1.0, -ALPHA);
            self.reduce(part, 2, &[norm2]);
            update(x, p, 1.0, ALPHA);
            self.wait_for_all();
            update(p, r, BETA, 1.0);
            self.wait_for_all();
        }
    }

    #[inline(never)]
    fn reduce(&self, own: &Part, first: usize, sums: &[[f64; LANES]]) {
        for (sum, lanes) in own.sums[first..].iter().zip(sums) {
            sum.store(lanes.iter().sum::<f64>().to_bits(), Ordering::Relaxed);
        }
        self.wait_for_all();
        if std::ptr::eq(own, &self.parts[0]) {
            let all = self.parts.iter().flat_map(|part| &part.sums[first..][..sums.len()]);
            black_box(all.map(|sum| f64::from_bits(sum.load(Ordering::Relaxed))).sum::<f64>());
        }
    }

    fn wait_for_all(&self) {
        let all =
            (self.arrivals.fetch_add(1, Ordering::AcqRel) + 1).next_multiple_of(self.parts.len());
        while self.arrivals.load(Ordering::Acquire) < all {
            spin_loop();
        }
    }
}

/// `y = b y + a x`. The compiler drops the norm where it is not used.
#[inline(always)]
fn update(y: &mut [Block], x: &[Block], b: f64, a: f64) -> [f64; LANES] {
    let mut norm2 = [0.0; LANES];
    for (Block(y), Block(x)) in y.iter_mut().zip(x) {
        let mut new = *y;
        for k in 0..LANES {
            new[0][k] = b * y[0][k] + a * x[0][k];
            new[1][k] = b * y[1][k] + a * x[1][k];
        }
        *y = new;
        for k in 0..LANES {
            norm2[k] += y[0][k] * y[0][k] + y[1][k] * y[1][k];
        }
        end_block();
    }
    norm2
}

/// Without this barrier, the compiler fills an AVX-512 vector from several blocks, by gathers that are far slower.
#[inline(always)]
fn end_block() {
    black_box(());
}
