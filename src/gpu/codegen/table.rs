//! What a kernel's source depends on if it adds to a table.

use super::define;
use crate::gpu::Cuda;
use crate::gpu::driver::Properties;
use crate::work::Table;

/// With more, a multiprocessor would hold too few blocks.
const MOST_SHARED_ENTRIES: usize = 1 << 12;

/// Where threads add only once, a larger table is not crowded enough to be worth a copy.
const MOST_CROWDED_ENTRIES: usize = 1 << 8;

const ENTRY_BYTES: usize = 2 * size_of::<f64>();

#[derive(Clone, Copy, Hash)]
pub(in crate::gpu) struct TableVariant {
    is_exact: bool,
    shared_entries: usize,
}

impl TableVariant {
    pub(in crate::gpu) fn of(
        device: &Properties,
        table: &Table<'_, Cuda>,
        adds_once: bool,
    ) -> Self {
        let room = MOST_SHARED_ENTRIES.min(device.dynamic_shared_bytes / ENTRY_BYTES);
        let shared_entries = match table.len() {
            _ if table.is_exact() => 0,
            _ if adds_once => MOST_CROWDED_ENTRIES,
            len if len <= room => room,
            _ => 0,
        };
        Self { is_exact: table.is_exact(), shared_entries }
    }

    pub(in crate::gpu) fn shared_bytes(self) -> usize {
        self.shared_entries * ENTRY_BYTES
    }

    pub(super) fn source(variant: Option<Self>) -> String {
        let Some(Self { is_exact, shared_entries }) = variant else {
            return define(&[("HAS_TABLE", &0)]);
        };
        define(&[
            ("HAS_TABLE", &1),
            ("IS_EXACT", &u8::from(is_exact)),
            ("SHARED_ENTRIES", &shared_entries),
        ]) + include_str!("../../../kernels/common/table.cuh")
    }
}
