use ndarray_npy::npy::header::{Header, Layout};

use crate::error::Result;
use crate::field::{Lattice, RealOf};
use crate::io::payload::ByteOrder;
use crate::io::writer::Job;

pub(in crate::io) fn write<L: Lattice>(job: &Job<'_>, field: &L) -> Result<()> {
    if field.geometry().parity().is_some() {
        return Err(
            job.refusal(format!("an array holds a whole lattice, not a {} one", field.geometry()))
        );
    }
    let bytes = size_of::<RealOf<L>>();
    let dtype = if job.is_complex { format!("'<c{}'", 2 * bytes) } else { format!("'<f{bytes}'") };
    let type_descriptor = dtype.parse().expect("it is a Python string");
    let header = Header { type_descriptor, layout: Layout::Standard, shape: job.shape.clone() };
    let header = header.to_bytes().map_err(|error| job.refusal(error.to_string()))?;

    let draft = job.draft(&header)?;
    draft.put(0, &header)?;
    draft.put_field(header.len(), field, ByteOrder::Little, None)?;
    draft.commit()
}
