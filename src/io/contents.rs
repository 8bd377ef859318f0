//! What a file's header says, in the same terms for every format.

use latsum_lattice::Geometry;

use super::Format;
use super::checksum::Stated;
use super::entries::Entries;
use super::gauge::{DIRECTIONS, site_reals};
use super::listing::Listing;
use super::payload::Payload;
use super::scatter::FileAxis;

#[derive(Debug)]
pub(super) struct Contents {
    pub(super) format: Format,
    pub(super) geometry: Geometry,
    /// Those in the header. The geometry has half of x if the file holds one parity, but not which.
    pub(super) extents: Vec<usize>,
    /// On a site of the field. The file may store fewer.
    pub(super) reals: usize,
    /// The axes of a site's real or complex numbers.
    pub(super) site_shape: Vec<usize>,
    pub(super) is_complex: bool,
    /// Their N, if a site holds links.
    pub(super) colours: Option<usize>,
    pub(super) payload: Payload,
    pub(super) arrangement: Arrangement,
    pub(super) checksum: Option<Stated>,
    pub(super) plaquette: Option<f64>,
    pub(super) link_trace: Option<f64>,
    pub(super) norm2: Option<f64>,
    /// The lines of a text header.
    pub(super) entries: Entries,
    /// What is odd about the header, as `verify` words it.
    pub(super) doubts: Vec<String>,
}

/// The order of the reals in a file.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Arrangement {
    /// Site after site, with x running fastest.
    Sites,
    /// The same, without the last row of each link.
    WithoutLastRows,
    /// Site after site, with z running fastest.
    Listed(Listing),
    /// An array with these axes, the fastest first.
    Permuted(Vec<FileAxis>),
}

impl Contents {
    /// Whole links in site order, with nothing to check them against.
    pub(super) fn gauge(
        format: Format,
        geometry: Geometry,
        colours: usize,
        payload: Payload,
    ) -> Self {
        Self {
            format,
            extents: geometry.extents().into(),
            geometry,
            reals: site_reals(colours),
            site_shape: vec![DIRECTIONS, colours, colours],
            is_complex: true,
            colours: Some(colours),
            payload,
            arrangement: Arrangement::Sites,
            checksum: None,
            plaquette: None,
            link_trace: None,
            norm2: None,
            entries: Entries::default(),
            doubts: Vec::new(),
        }
    }

    /// The same with other sites than links, of which only the size is known.
    pub(super) fn of_other_field(self, reals: usize, is_complex: bool) -> Self {
        let entries = reals >> u32::from(is_complex);
        let site_shape = if entries == 1 { vec![] } else { vec![entries] };
        Self { reals, site_shape, is_complex, colours: None, ..self }
    }
}
