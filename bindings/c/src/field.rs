//! How a caller describes its memory.

use std::borrow::Cow;
use std::ffi::c_void;

use latsum::{Geometry, Shape};
use latsum_erased::{Array, Entry, Failure};

use crate::pointers::input;

/// The most directions that a lattice can have.
pub const LATSUM_MAX_DIMENSIONS: usize = 6;

const _: () = assert!(LATSUM_MAX_DIMENSIONS == Geometry::MAX_DIMENSIONS);

/// The type of the entries of a site. A complex one is `re`, and then `im`.
#[repr(C)]
#[expect(missing_docs, reason = "they are named for the types of C")]
pub enum Type {
    LatsumFloat = 1,
    LatsumDouble = 2,
    LatsumComplexFloat = 3,
    LatsumComplexDouble = 4,
    /// These two are only for the index of `latsum_indexed_sum`.
    LatsumInt32 = 5,
    LatsumInt64 = 6,
}

/// How memory holds a field. Sites are numbered with direction 0 running fastest.
#[repr(C)]
pub enum Order {
    /// `[site][entry]`.
    LatsumSiteMajor = 1,
    /// `[entry][site]`.
    LatsumComponentMajor = 2,
    /// `[outer site][entry][lane]`, as in the Grid library. A real entry is held twice.
    LatsumGrid = 3,
    /// `[outer site][real][lane]`, as in Grid's GPU-RRII builds.
    LatsumPacked = 4,
    /// `[parity][site][entry]`: the even sites of the box, and then its odd ones, as in MILC. Parity is
    /// that on the whole lattice.
    LatsumEvenThenOdd = 5,
    /// The same with the odd sites first.
    LatsumOddThenEven = 6,
}

/// Which sites a field has. A checkerboard holds them as a lattice of half the extent in x.
#[repr(C)]
pub enum Parity {
    /// Both parities.
    LatsumAllSites = 0,
    /// Those whose coordinates have an even sum.
    LatsumEven = 1,
    /// The others.
    LatsumOdd = 2,
}

/// A field in memory of your own. Start from zeros: the members after `extents` may stay so.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Field {
    /// It need be aligned only to a real. Only the fields that an update sets are written.
    pub data: *const c_void,
    /// The size of that memory, which is checked against the rest.
    pub bytes: usize,
    /// A `latsum_type`.
    pub entry_type: u32,
    /// A `latsum_order`.
    pub order: u32,
    /// How many entries a site has: 12 for a spinor.
    pub entries: usize,
    /// How many directions the lattice has, from 1 to 6.
    pub dimensions: usize,
    /// Those of the whole lattice, with both parities and all ranks.
    pub extents: [usize; LATSUM_MAX_DIMENSIONS],
    /// Grid's `simd_layout`. Only `LATSUM_GRID` and `LATSUM_PACKED` have lanes.
    pub lanes: [usize; LATSUM_MAX_DIMENSIONS],
    /// A `latsum_parity`.
    pub parity: u32,
    /// If this is not 0, direction 0 is s, which does not count in the parity, and x is direction 1.
    pub has_fifth_dimension: u32,
    /// The first corner of the box that the memory holds.
    pub box_origin: [usize; LATSUM_MAX_DIMENSIONS],
    /// The extents of that box, with both parities. All zeros stand for the whole lattice.
    pub box_extents: [usize; LATSUM_MAX_DIMENSIONS],
    /// The bytes from a site to the next, for a member of an array of structs; or 0 if nothing lies between
    /// them. `bytes` may then end with the last site, or count all of the last stride.
    pub site_stride: u64,
    /// How many of the `bytes`, at their end, are not the field's: a halo, say.
    pub tail: u64,
    /// Room for the members of later releases. These must be 0.
    pub reserved: [u64; 14],
}

const ENTRIES: [Entry; 4] = [Entry::F32, Entry::F64, Entry::Complex32, Entry::Complex64];

/// The reals that have the size of each type of index.
const INDICES: [Type; 2] = [Type::LatsumFloat, Type::LatsumDouble];

fn index_type(entry_type: u32) -> Result<u32, Failure> {
    meaning(
        "index: entry_type",
        entry_type,
        Type::LatsumInt32 as u32,
        &INDICES.map(|real| real as u32),
    )
}

/// Describes a plain array of `length` entries of a `latsum_type`, as a line of sites with one entry each.
#[unsafe(no_mangle)]
pub extern "C" fn latsum_array(data: *const c_void, entry_type: u32, length: usize) -> Field {
    // The call that takes the field reports a wrong type.
    let entry_bytes = match meaning("", entry_type, 1, &ENTRIES) {
        Ok(entry) => entry.bytes(),
        Err(_) => index_type(entry_type).map_or(0, |real| ENTRIES[real as usize - 1].bytes()),
    };
    // SAFETY: zeros are valid for each member.
    let mut field: Field = unsafe { std::mem::zeroed() };
    (field.entries, field.dimensions, field.extents[0]) = (1, 1, length);
    let (bytes, order) = (length.saturating_mul(entry_bytes), Order::LatsumSiteMajor as u32);
    Field { data, bytes, entry_type, order, ..field }
}

/// # Safety
/// Unless it is null, the pointer must lead to that many.
pub(crate) unsafe fn arrays(
    name: &'static str,
    fields: *const Field,
    count: usize,
) -> Result<Vec<Array>, Failure> {
    // SAFETY: the caller's promise.
    let fields = unsafe { input(name, fields, count) }?;
    let described = |(k, field): (usize, &Field)| {
        field.array(if count > 1 { format!("{name}[{k}]").into() } else { name.into() })
    };
    fields.iter().enumerate().map(described).collect()
}

/// # Safety
/// As for [`arrays`].
pub(crate) unsafe fn array(name: &'static str, field: *const Field) -> Result<Array, Failure> {
    // SAFETY: the caller's promise.
    let field = unsafe { input(name, field, 1) }?;
    field[0].array(name.into())
}

/// Integers, described as reals of their size.
///
/// # Safety
/// As for [`arrays`].
pub(crate) unsafe fn index_array(field: *const Field) -> Result<Array, Failure> {
    // SAFETY: the caller's promise.
    let field = unsafe { input("index", field, 1) }?[0];
    Field { entry_type: index_type(field.entry_type)?, ..field }.array("index".into())
}

/// What a member's constant stands for. The constants count from `first`.
pub(crate) fn meaning<T: Copy>(
    member: &str,
    value: u32,
    first: u32,
    meanings: &[T],
) -> Result<T, Failure> {
    let last = first as usize + meanings.len() - 1;
    let unknown =
        || Failure::Argument(format!("{member} is {value}, but must be from {first} to {last}"));
    value.checked_sub(first).and_then(|k| meanings.get(k as usize).copied()).ok_or_else(unknown)
}

impl Field {
    fn array(&self, name: Cow<'static, str>) -> Result<Array, Failure> {
        self.named(name.clone()).map_err(|failure| Failure::Argument(format!("{name}: {failure}")))
    }

    fn named(&self, name: Cow<'static, str>) -> Result<Array, Failure> {
        use latsum::Order::{ComponentMajor, EvenThenOdd, Grid, OddThenEven, Packed, SiteMajor};
        if self.reserved != [0; _] {
            return Err(Failure::Argument(format!(
                "reserved is {:?}, but must be zeros",
                self.reserved
            )));
        }
        let orders = [SiteMajor, ComponentMajor, Grid, Packed, EvenThenOdd, OddThenEven];
        Ok(Array {
            name,
            address: self.data.expose_provenance(),
            bytes: self.bytes,
            entry: meaning("entry_type", self.entry_type, 1, &ENTRIES)?,
            entries: self.entries,
            site_stride: self.site_stride as usize,
            tail: self.tail as usize,
            order: meaning("order", self.order, 1, &orders)?,
            shape: self.shape()?,
            is_apart: false,
        })
    }

    fn shape(&self) -> Result<Shape, Failure> {
        let (geometry, dimensions) = (self.geometry()?, self.dimensions);
        let lanes = &self.lanes[..dimensions];
        let shape = Shape::from(geometry).with_split(lanes);
        let side =
            |d: usize| self.box_origin[d]..self.box_origin[d].saturating_add(self.box_extents[d]);
        let ranges = &std::array::from_fn::<_, LATSUM_MAX_DIMENSIONS, _>(side)[..dimensions];
        Ok(if ranges.iter().all(|range| range.end == 0) { shape } else { shape.with_box(ranges) })
    }

    fn geometry(&self) -> Result<Geometry, Failure> {
        use latsum::Parity::{Even, Odd};
        let (least, dimensions) = (1 + usize::from(self.has_fifth_dimension != 0), self.dimensions);
        if !(least..=LATSUM_MAX_DIMENSIONS).contains(&dimensions) {
            let most = LATSUM_MAX_DIMENSIONS;
            return Err(Failure::Argument(format!(
                "dimensions is {dimensions}, but must be from {least} to {most}"
            )));
        }
        let (fifth, spacetime) = self.extents[..dimensions].split_at(least - 1);
        let mut geometry = Geometry::new(spacetime)?;
        if let [extent] = fifth {
            geometry = geometry.with_fifth_dimension(*extent)?;
        }
        match meaning("parity", self.parity, 0, &[None, Some(Even), Some(Odd)])? {
            Some(parity) => Ok(geometry.checkerboard(parity)?),
            None => Ok(geometry),
        }
    }
}
