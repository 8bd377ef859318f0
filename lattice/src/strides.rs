//! Maps from one numbering to another, written as data that any back end can evaluate.

use smallvec::SmallVec;

/// One digit of a mixed-radix index, and how far a step in it moves the mapped index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digit {
    /// How many values the digit takes.
    pub count: usize,
    /// The mapped index grows by this much for each step.
    pub stride: usize,
}

/// A map that splits an index into digits, fastest first, and weighs each by its stride.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strides(Digits);

/// The slices of a lattice in four dimensions need no more than these.
type Digits = SmallVec<[Digit; 4]>;

impl Strides {
    /// The digits of a dense array with these extents, the first running fastest.
    pub fn dense(extents: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Digit> {
        extents.into_iter().scan(1, |next, count| {
            let stride = *next;
            *next *= count;
            Some(Digit { count, stride })
        })
    }

    /// The digits of an index into such an array. The last has no bound.
    #[inline(always)]
    pub fn digits_of<const N: usize>(mut index: usize, extents: &[usize]) -> [usize; N] {
        let mut digits = [0; N];
        for (axis, &extent) in extents.iter().enumerate() {
            // With no division that can panic, the compiler drops the digits that are not used.
            let extent = extent.max(1);
            digits[axis] = if axis + 1 < extents.len() { index % extent } else { index };
            index /= extent;
        }
        digits
    }

    /// The digits, with neighbours merged where that leaves the map as it is.
    pub fn digits(&self) -> &[Digit] {
        &self.0
    }

    /// How many indices it maps, unless a count was zero.
    pub fn count(&self) -> usize {
        self.0.iter().map(|digit| digit.count).product()
    }

    /// Maps an index below the product of the counts.
    #[inline]
    pub fn map(&self, mut index: usize) -> usize {
        let Some((slowest, faster)) = self.0.split_last() else { return 0 };
        let mut mapped = 0;
        for digit in faster {
            mapped += index % digit.count * digit.stride;
            index /= digit.count;
        }
        mapped + index * slowest.stride
    }

    /// Maps 0, 1, 2 and so on without dividing, and starts again after the last index.
    pub fn into_cycle(self) -> Cycle {
        Cycle { values: vec![0; self.0.len()], digits: self.0, mapped: 0 }
    }
}

impl FromIterator<Digit> for Strides {
    fn from_iter<I: IntoIterator<Item = Digit>>(given: I) -> Self {
        let mut digits = Digits::new();
        for digit in given.into_iter().filter(|digit| digit.count > 1) {
            match digits.last_mut() {
                Some(last) if last.count * last.stride == digit.stride => last.count *= digit.count,
                _ => digits.push(digit),
            }
        }
        Self(digits)
    }
}

/// An odometer over the mapped indices of [`Strides`].
#[derive(Clone, Debug)]
pub struct Cycle {
    digits: Digits,
    values: Vec<usize>,
    mapped: usize,
}

impl Cycle {
    /// The mapped index at the present position.
    #[inline]
    pub fn current(&self) -> usize {
        self.mapped
    }

    /// Steps on, and tells whether that went round to the start.
    #[inline]
    pub fn advance(&mut self) -> bool {
        for (digit, value) in self.digits.iter().zip(&mut self.values) {
            if *value + 1 < digit.count {
                *value += 1;
                self.mapped += digit.stride;
                return false;
            }
            self.mapped -= *value * digit.stride;
            *value = 0;
        }
        true
    }
}
