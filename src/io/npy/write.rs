use std::any::TypeId;
use std::path::Path;

use latsum_lattice::{Complex, FixedSite, Site};
use ndarray_npy::npy::header::{Header, Layout};

use crate::backend::Backend;
use crate::error::Result;
use crate::field::{Lattice, RealOf, UnitOf};
use crate::io::FileError;
use crate::io::draft::Draft;
use crate::io::payload::ByteOrder;

/// Writes a field on a whole lattice as a NumPy array, little-endian and in C order.
///
/// The shape is the extents with x last, and then the axes of the site object. So links make a
/// complex array of shape (T, Z, Y, X, 4, 3, 3). A struct of your own is one axis of reals.
pub fn write_npy<L: Lattice>(path: impl AsRef<Path>, field: &L) -> Result<()> {
    let (path, sites) = (path.as_ref(), field.geometry());
    if sites.parity().is_some() {
        let problem = format!("an array holds a whole lattice, not a {sites} one");
        return Err(FileError::Unwritable { problem }.at(path));
    }
    let mut shape: Vec<_> = sites.extents().iter().rev().copied().collect();
    shape.extend((!L::Site::FIXED).then_some(field.packing().site_len));
    shape.extend(<L::Site as Site>::Element::axes());
    write_array(path, field, shape)
}

/// The same with any shape that has as many entries.
pub fn write_array<L: Lattice>(path: &Path, field: &L, shape: Vec<usize>) -> Result<()> {
    let unwritable = |problem| FileError::Unwritable { problem }.at(path);
    let is_complex = TypeId::of::<UnitOf<L>>() == TypeId::of::<Complex<f64>>();
    let bytes = size_of::<RealOf<L>>();
    let dtype = if is_complex { format!("'<c{}'", 2 * bytes) } else { format!("'<f{bytes}'") };
    let type_descriptor = dtype.parse().expect("it is a Python string");
    let header = Header { type_descriptor, layout: Layout::Standard, shape };
    let header = header.to_bytes().map_err(|error| unwritable(error.to_string()))?;

    let draft = Draft::new(path, &header, field.backend().ranks())?;
    draft.put(0, &header)?;
    draft.put_field(header.len(), field, ByteOrder::Little, None)?;
    draft.commit()
}
