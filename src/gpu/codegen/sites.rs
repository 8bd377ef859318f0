//! All that the kernel of a site function depends on. The rest of a call is in its arguments.

use latsum_lattice::Precision;
use latsum_lattice::addressing::Addressing;
use latsum_lattice::order::Placement;

use super::recorder::{self, Recorder};
use super::table::TableVariant;
use super::teams::Teams;
use super::{PACKET_BYTES, define, inline_words, library};
use crate::gpu::Cuda;
use crate::gpu::driver::Properties;
use crate::work::{Operand, SiteSignature, SiteWork, Table};

/// Lattices of fewer dimensions are padded to this many, and so share their kernels.
const LEAST_DIMENSIONS: usize = 4;

/// Powers of two, as teams must be. Small blocks waste fewer registers.
const REDUCING_THREADS: usize = 256;
const MAPPING_THREADS: usize = 128;

const CACHE_LINE: usize = 128;

/// A spinor of f64, which takes 48 registers.
const MOST_STAGED_BYTES: usize = 192;

#[derive(Hash)]
pub(in crate::gpu) struct SiteVariant {
    pub(in crate::gpu) signature: SiteSignature,
    pub(in crate::gpu) fields: Vec<FieldVariant>,
    pub(in crate::gpu) resident: Vec<usize>,
    pub(in crate::gpu) dimensions: usize,
    /// The room for the call's arguments among those of the launch, or 0.
    inline_words: usize,
    pub(in crate::gpu) teams: Teams,
    /// Whether some field has a `packet`.
    stages: bool,
    is_sliced: bool,
    has_wide_slots: bool,
    layouts: usize,
    has_blocks: bool,
    pub(in crate::gpu) table: Option<TableVariant>,
    /// If threads walk through the members of regular bins, whether those have only one digit.
    walk: Option<bool>,
    /// How many sites a thread starts on at once.
    sites_at_once: usize,
}

#[derive(Clone, Copy, Hash)]
pub(in crate::gpu) struct FieldVariant {
    pub(in crate::gpu) precision: Precision,
    pub(in crate::gpu) reals: Option<usize>,
    pub(in crate::gpu) lanes: usize,
    pub(in crate::gpu) is_packed: bool,
    /// These four are as in `Placement`.
    pub(in crate::gpu) is_site_major: bool,
    pub(in crate::gpu) has_halves: bool,
    pub(in crate::gpu) parts: usize,
    pub(in crate::gpu) copies: usize,
    /// How many reals each load takes, if the site is staged in registers.
    pub(in crate::gpu) packet: Option<usize>,
    /// Whether two threads stage their sites together.
    pub(in crate::gpu) is_staged_in_pairs: bool,
    /// Otherwise, whether one load takes both parts of a complex number.
    pub(in crate::gpu) loads_pairs: bool,
    pub(in crate::gpu) has_offsets: bool,
    pub(in crate::gpu) is_written: bool,
    pub(in crate::gpu) is_coarse: bool,
    /// Its place among the call's layouts. 0 is that of the visited sites.
    pub(in crate::gpu) layout: usize,
    /// Its place among the call's halos.
    pub(in crate::gpu) halo: Option<usize>,
}

impl SiteVariant {
    /// Also gives the distinct layouts of the call.
    pub(in crate::gpu) fn of(
        device: &Properties,
        signature: SiteSignature,
        (work, words): (&SiteWork<'_, Cuda>, usize),
        (table, walk): (Option<&Table<'_, Cuda>>, Option<bool>),
    ) -> (Self, Vec<Addressing>) {
        let (sites, mut layouts) = (work.layout.geometry(), vec![work.layout.addressing()]);
        let mut halos = 0..;
        let packet = |number| packet_reals(signature, work, number);
        // Registers cannot be indexed, so the loops over a staged site must have known lengths.
        let stages = (0..work.fields.len()).any(|number| packet(number).is_some());
        let is_light = has_light_sites(signature, work)
            && table.map_or_else(|| is_plain_reduction(signature, work), |table| !table.is_exact());
        // Each direction costs a division, where a field is found from coordinates.
        let is_strided = work.fields.iter().any(|field| field.placement.is_strided);
        let has_whole_warps = sites.volume().is_multiple_of(device.warp_size)
            && table.is_none()
            && work.axis.is_none()
            && work.stencils.is_empty();
        let fields = work.fields.iter().enumerate().map(|(number, field)| {
            let addressing =
                if field.is_coarse { work.layout.addressing() } else { field.addressing(sites) };
            let known = layouts.iter().position(|known| known.has_slots_of(&addressing));
            let layout = known.unwrap_or(layouts.len());
            layouts.extend(known.is_none().then_some(addressing));
            FieldVariant {
                precision: field.precision,
                reals: (field.is_fixed || stages || (is_light && work.batches == 1))
                    .then_some(field.reals),
                lanes: field.layout.lanes(),
                is_packed: field.placement.is_packed(),
                is_site_major: field.placement.is_site_major(),
                has_halves: field.placement.has_halves(),
                parts: field.placement.parts,
                copies: field.placement.copies,
                packet: packet(number),
                is_staged_in_pairs: has_whole_warps
                    && layout == 0
                    && packet(number) == Some(2)
                    && has_dense_sectors(field),
                loads_pairs: packet(number).is_none() && has_aligned_pairs(work, field),
                has_offsets: field.offsets().is_some(),
                is_written: field.access.is_written(),
                is_coarse: field.is_coarse,
                layout,
                halo: field.ghosts.as_ref().and_then(|_| halos.next()),
            }
        });
        let variant = Self {
            signature,
            fields: fields.collect(),
            resident: work.arguments.resident.clone(),
            dimensions: sites.extents().len().max(if is_strided { 2 } else { LEAST_DIMENSIONS }),
            inline_words: inline_words(words),
            teams: table.map_or_else(
                || Teams::of(signature, work, &layouts[0], REDUCING_THREADS),
                |_| Teams::SINGLE,
            ),
            stages,
            is_sliced: work.axis.is_some(),
            has_wide_slots: work.fields.iter().any(|field| largest_index(field) >= 1 << 31),
            layouts: layouts.len(),
            has_blocks: work.blocks.is_some() || table.is_some_and(|table| table.blocks.is_some()),
            table: table.map(|table| TableVariant::of(device, table, walk.is_some())),
            walk,
            sites_at_once: if is_light { 4 } else { 1 },
        };
        (variant, layouts)
    }

    pub(in crate::gpu) fn reduces(&self) -> bool {
        self.signature.sums + self.signature.maxima > 0
    }

    pub(in crate::gpu) fn has_halves(&self) -> bool {
        self.fields.iter().any(|field| field.has_halves)
    }

    pub(in crate::gpu) fn threads(&self) -> usize {
        if self.reduces() { REDUCING_THREADS } else { MAPPING_THREADS }
    }

    /// The arguments of `LAUNCH_BOUNDS`. With a least count of resident blocks, the compiler
    /// spends the registers that this leaves on loads in flight, which pays where a site is much
    /// work. The loads of a staged site share their cache lines, which are gone if they are spread.
    fn bounds(&self) -> &'static str {
        if !self.reduces() {
            "THREADS, 3"
        } else if self.stages
            || self.fields.iter().any(|field| field.loads_pairs)
            || self.has_teams_of_batches()
            || (self.table.is_some() && self.signature.sums <= 8)
        {
            "THREADS, 2"
        } else {
            "THREADS"
        }
    }

    fn has_teams_of_batches(&self) -> bool {
        self.teams.count > 1 && !self.is_sliced
    }

    /// How many of the blocks that would fit to start. A site-major site of more than a cache line
    /// is read piece by piece, and with fewer threads more of those lines stay in the cache.
    pub(in crate::gpu) fn blocks_to_start(&self, resident: usize) -> usize {
        let is_wide = |field: &FieldVariant| {
            let bytes = field.reals.unwrap_or(0) * field.precision.bytes();
            field.loads_pairs
                || (field.packet.is_some() && field.is_site_major && bytes > CACHE_LINE)
        };
        if self.fields.iter().any(is_wide) { resident.div_ceil(2) } else { resident }
    }

    pub(in crate::gpu) fn sums_per_block(&self) -> usize {
        self.teams.count * self.signature.sums
    }

    pub(in crate::gpu) fn source(
        &self,
        warp_size: usize,
        function: &dyn Fn(Recorder<'_>),
    ) -> String {
        let definitions = define(&[
            ("Index", &if self.has_wide_slots { "u64" } else { "u32" }),
            ("DIMENSIONS", &self.dimensions),
            ("HAS_LANES", &u8::from(self.fields.iter().any(|field| field.lanes > 1))),
            ("LAYOUTS", &self.layouts),
            ("HALOS", &self.fields.iter().filter_map(|field| field.halo).count()),
            ("HAS_HALVES", &u8::from(self.has_halves())),
            ("FIELDS", &self.fields.len()),
            ("INLINE_WORDS", &self.inline_words),
            ("SUMS", &self.signature.sums),
            ("STREAMS", &self.signature.streams),
            ("MAXIMA", &self.signature.maxima),
            ("SLICED", &u8::from(self.is_sliced)),
            ("THREADS", &self.threads()),
            ("TEAMS", &self.teams.count),
            ("HAS_BLOCKS", &u8::from(self.has_blocks)),
            ("WALKS", &u8::from(self.walk.is_some())),
            ("HAS_ONE_DIGIT", &u8::from(self.walk == Some(true))),
            ("SITES_AT_ONCE", &self.sites_at_once),
            ("BOUNDS", &self.bounds()),
        ]);
        let common = concat!(
            include_str!("../../../kernels/sites/addressing.cuh"),
            include_str!("../../../kernels/sites/halo.cuh"),
            include_str!("../../../kernels/sites/maxima.cuh"),
            include_str!("../../../kernels/sites/staged.cuh"),
            include_str!("../../../kernels/sites/site.cuh"),
        );
        let skeleton = match self.table {
            Some(_) => include_str!("../../../kernels/sites/bins.cu"),
            None => include_str!("../../../kernels/sites/sites.cu"),
        };
        let library = library(warp_size, self.sums_per_block()) + &TableVariant::source(self.table);
        let body = recorder::record(self, function);
        format!(
            "{library}{definitions}{common}{skeleton}\nDEVICE void site_function(Site& site) {{\n{body}}}\n"
        )
    }
}

/// The reals in the widest load that suits a field, if staging it is worthwhile. Batches and lists would pick
/// their reals at run time.
fn packet_reals(
    signature: SiteSignature,
    work: &SiteWork<'_, Cuda>,
    number: usize,
) -> Option<usize> {
    let field = &work.fields[number];
    if work.batches > 1
        || work.has_lists()
        || work.stencils.contains(&number)
        || field.offsets().is_some()
        || field.site_bytes() > MOST_STAGED_BYTES
    {
        return None;
    }
    let Placement { parts, outer_stride, entry_stride, .. } = field.placement;
    let is_site_major = field.placement.is_site_major();
    let adjacent = outer_stride | if is_site_major { field.reals } else { parts | entry_stride };
    let (bytes, address) = (field.precision.bytes(), field.access.memory().address() as usize);
    let packet = (1 << (PACKET_BYTES | address | (adjacent * bytes)).trailing_zeros()) / bytes;
    // A stream branches after each entry, and the compiler moves no load ahead of that.
    (packet >= parts && (packet > 1 || signature.streams > 0)).then_some(packet)
}

/// A warp's loads from large sites do not coalesce, so they cost the same whatever their width.
fn has_aligned_pairs(work: &SiteWork<'_, Cuda>, field: &Operand<'_, Cuda>) -> bool {
    let (bytes, address) = (field.precision.bytes(), field.access.memory().address() as usize);
    work.is_local_operation
        && field.unit_reals == 2
        && field.placement.is_site_major()
        && (address | (field.placement.outer_stride * bytes)).is_multiple_of(2 * bytes)
}

/// Whether it is a plain array of f64 sites, each of which is several sectors of 32 bytes.
fn has_dense_sectors(field: &Operand<'_, Cuda>) -> bool {
    let placement = field.placement;
    let is_plain = placement.is_site_major() && !placement.is_strided && !placement.has_halves();
    is_plain
        && (field.precision, placement.outer_stride) == (Precision::F64, field.reals)
        && field.reals.is_multiple_of(4)
        && field.reals > 8
}

/// Whether it is latsum's own, whose code is short, and only makes a term of each site.
fn is_plain_reduction(signature: SiteSignature, work: &SiteWork<'_, Cuda>) -> bool {
    let only_reads = work.fields.iter().all(|field| !field.access.is_written());
    (work.is_local_operation || work.fields.first().is_some_and(|field| !field.is_fixed))
        && (signature.streams, signature.maxima, work.axis) == (0, 0, None)
        && only_reads
}

/// Whether one site has too few loads to keep memory busy.
fn has_light_sites(signature: SiteSignature, work: &SiteWork<'_, Cuda>) -> bool {
    let bytes: usize = work.fields.iter().map(Operand::site_bytes).sum();
    signature.sums <= 3
        && work.stencils.is_empty()
        && !work.has_lists()
        && bytes / work.batches <= 32
}

/// A bound on the slots and the coordinates of a field.
fn largest_index(field: &Operand<'_, Cuda>) -> usize {
    let slots = field.ghosts.as_ref().map_or(0, |ghosts| ghosts.halo.slots.end);
    let slots = field.strided.map_or(slots, |strided| strided.span / field.placement.outer_stride);
    let extents = field.layout.part().lattice().extents().iter().copied();
    extents.fold(slots.max(field.layout.geometry().whole().volume()), usize::max)
}
