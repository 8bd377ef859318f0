//! Checks what can be checked of a caller's pointers.

use latsum_erased::Failure;

fn check<T>(name: &str, pointer: *const T, count: usize) -> Result<(), Failure> {
    let problem = if pointer.is_null() {
        "is a null pointer".into()
    } else if !pointer.is_aligned() {
        format!("at {pointer:p} is not aligned to {} bytes", align_of::<T>())
    } else if count > isize::MAX as usize / size_of::<T>() {
        format!("cannot have {count} elements")
    } else {
        return Ok(());
    };
    Err(Failure::Argument(format!("{name} {problem}")))
}

/// # Safety
/// Unless it is null, the pointer must lead to that many, which nothing writes meanwhile.
pub(crate) unsafe fn input<'a, T>(
    name: &str,
    pointer: *const T,
    count: usize,
) -> Result<&'a [T], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller's promise.
    check(name, pointer, count).map(|()| unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// Room for results, which may be uninitialised and may lie within an input.
pub(crate) struct Room<T> {
    name: &'static str,
    pointer: *mut T,
    count: usize,
}

impl<T: Copy> Room<T> {
    /// # Safety
    /// Unless it is null, the pointer must lead to room for that many.
    pub(crate) unsafe fn new(
        name: &'static str,
        pointer: *mut T,
        count: usize,
    ) -> Result<Self, Failure> {
        if count > 0 {
            check(name, pointer, count)?;
        }
        Ok(Self { name, pointer, count })
    }

    pub(crate) fn check_fits(&self, found: usize) -> Result<(), Failure> {
        let &Self { name, count, .. } = self;
        let misfit = || {
            Failure::Argument(format!("{name} has room for {count} sums, but there are {found}"))
        };
        (found == count).then_some(()).ok_or_else(misfit)
    }

    pub(crate) fn fill(self, values: &[T]) -> Result<(), Failure> {
        self.fill_from(values.iter().copied())
    }

    pub(crate) fn fill_from(self, values: impl ExactSizeIterator<Item = T>) -> Result<(), Failure> {
        self.check_fits(values.len())?;
        for (k, value) in (0..self.count).zip(values) {
            // SAFETY: `new` was promised the room.
            unsafe { self.pointer.add(k).write(value) };
        }
        Ok(())
    }
}
