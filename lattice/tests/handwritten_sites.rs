//! A `FixedSite` that lies about its size must not lead a back end out of its memory.

use latsum_lattice::site::{Combine, build, each_real};
use latsum_lattice::{FixedSite, Scalar};

#[derive(Clone, Copy)]
struct Understated<T>([T; 2]);

impl<T: Scalar> FixedSite for Understated<T> {
    type Scalar = T;
    type Map<U: Scalar> = Understated<U>;
    type Form = Understated<f64>;
    type Value<U: Scalar> = Understated<U>;
    type Unit = f64;
    const REALS: usize = 1;
    const ENTRIES: usize = 1;

    fn filled(value: T) -> Self {
        Self([value; 2])
    }
    fn for_each(&self, visit: &mut impl FnMut(T)) {
        self.0.for_each(visit);
    }
    fn for_each_mut(&mut self, visit: &mut impl FnMut(&mut T)) {
        self.0.for_each_mut(visit);
    }
    fn combine(&mut self, other: &Self, visit: &mut impl Combine<T>) {
        self.0.combine(&other.0, visit);
    }
}

#[test]
#[should_panic = "more reals than it states"]
fn it_cannot_read_more_than_it_states() {
    let mut memory = [1.0].into_iter();
    build::<Understated<f64>>(0.0, || memory.next().expect("read past the end"));
}

#[test]
#[should_panic = "more reals than it states"]
fn it_cannot_write_more_than_it_states() {
    let mut room = 1;
    each_real(&Understated([1.0, 2.0]), |_| {
        assert!(room > 0, "wrote past the end");
        room -= 1;
    });
}
