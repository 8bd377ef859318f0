//! Where recorded code sets numbers aside.

use super::index::Index;
use super::tape::{self, Variable};
use super::values::Recorded;
use crate::work::Room;

/// An SU(3) matrix. Larger rooms would not stay in registers anyway.
const MOST_IN_REGISTERS: usize = 18;

#[derive(Clone, Copy)]
pub(crate) struct RecordedRoom {
    /// That of the thread, with its length. Without one, the room is in the launch's memory.
    array: Option<(Variable, usize)>,
}

impl RecordedRoom {
    pub(super) const KEPT: Self = Self { array: None };

    pub(super) fn declare(len: usize) -> Self {
        let array = tape::new_variable();
        // C++ has no empty arrays.
        tape::write(format_args!("[[maybe_unused]] double {array}[{}];", len.max(1)));
        tape::count(|counts| counts.rooms += 1);
        Self { array: Some((array, len)) }
    }

    pub(super) fn len(self) -> usize {
        self.array.expect("the room has a known size").1
    }

    fn element(self, position: Index) -> String {
        let Some((array, len)) = self.array else { return format!("site.kept({position})") };
        tape::count(|counts| counts.staged += usize::from(len <= MOST_IN_REGISTERS));
        format!("{array}[{position}]")
    }
}

impl Room<Recorded<f64>, Index> for RecordedRoom {
    fn get(self, position: Index) -> Recorded<f64> {
        Recorded::of(format_args!("{}", self.element(position)))
    }

    fn set(self, position: Index, x: Recorded<f64>) {
        tape::write(format_args!("{} = {x};", self.element(position)));
    }
}
