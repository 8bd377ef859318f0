use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use latsum_lattice::{FixedSite, Geometry, Precision, Real, Site};

use super::checksum::Digest;
use super::contents::{Arrangement, Contents};
use super::gauge::{check_colours, colours_in};
use super::payload::{ByteOrder, PIECE_BYTES, Payload};
use super::scatter::{FileAxis, Scatter};
use super::site_order::Transfer;
use super::verify::{Verifier, doubt_of_group};
use super::{Checksum, FileError, Format, ReadOptions, format, identity, listing, path_text};
use crate::backend::Backend;
use crate::base::{unpoisoned, with_default_float_mode};
use crate::call::Stored as _;
use crate::error::Result;
use crate::field::{Field, Shape, View};
use crate::logbook;
use crate::qcd::Gauge;
use crate::work::Packing;

/// A file whose header has been read, and found to agree with the file's length.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    file: File,
    contents: Contents,
    options: ReadOptions,
    /// Those that the last read has found.
    doubts: Mutex<Vec<String>>,
}

impl Reader {
    /// Opens a file, and recognises its format by its content.
    ///
    /// This is not collective. If a rank may lack the file, use [`Ranks::agree`](crate::Ranks::agree).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &ReadOptions::new())
    }

    /// The same, with options.
    pub fn open_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let path = path.as_ref();
        let opened = with_default_float_mode(|| open(path, options));
        let (file, contents) = opened.map_err(|cause| cause.at(path))?;
        Ok(Self {
            path: path.into(),
            file,
            contents,
            options: options.clone(),
            doubts: Mutex::default(),
        })
    }

    /// The file's format.
    pub fn format(&self) -> Format {
        self.contents.format
    }

    /// The lattice of its field.
    pub fn geometry(&self) -> &Geometry {
        &self.contents.geometry
    }

    /// The extents that its header states. They are those of the [geometry](Self::geometry), unless
    /// the file needs a [parity](ReadOptions::with_parity) and has got none.
    pub fn extents(&self) -> &[usize] {
        &self.contents.extents
    }

    /// The axes of a site's real or complex numbers: `[4, N, N]` for links, those of an array, or
    /// else one axis for all. A single number has none.
    pub fn site_shape(&self) -> &[usize] {
        &self.contents.site_shape
    }

    /// How many reals each site of the field has.
    pub fn reals_per_site(&self) -> usize {
        self.contents.reals
    }

    /// The precision of the numbers in the file.
    pub fn precision(&self) -> Precision {
        self.contents.payload.precision
    }

    /// Whether the numbers in the file are complex.
    pub fn is_complex(&self) -> bool {
        self.contents.is_complex
    }

    /// The N, from 2 to 6, if the field has the shape of an SU(N) configuration: [`Links`](crate::Links) in four
    /// dimensions. An array of another group than SU(3) needs its [axes](ReadOptions::with_axes) for that.
    pub fn colours(&self) -> Option<usize> {
        self.contents.colours
    }

    /// Whether that N is 3.
    pub fn is_gauge(&self) -> bool {
        self.colours() == Some(3)
    }

    /// The first value of a key in a NERSC header, such as `"SEQUENCE_NUMBER"`, in any letter case.
    /// An empty value counts as none.
    ///
    /// What tmLQCD, Grid and latsum note in a LIME file is found under such keys too, and a logical name under `"ILDG_LFN"`.
    pub fn entry(&self, key: &str) -> Option<&str> {
        self.contents.entries.values(key).next()
    }

    /// All those keys with their values, in the file's order.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.contents.entries.all()
    }

    /// What a user should be told of the file, in sentences that start with its name: a checksum
    /// that is missing or weak, an odd header, or links outside their group. Most come from the last read.
    pub fn warnings(&self) -> Vec<String> {
        let (name, found) = (path_text(&self.path), self.doubts());
        found.iter().chain(&self.contents.doubts).map(|doubt| format!("{name} {doubt}")).collect()
    }

    fn doubts(&self) -> MutexGuard<'_, Vec<String>> {
        unpoisoned(self.doubts.lock())
    }

    /// [`read_with_checksum`](Self::read_with_checksum) for a gauge configuration, which refuses any other field. An array
    /// needs its [axes](ReadOptions::with_axes). Links that are outside their group draw [warnings](Self::warnings).
    pub fn read_links<S: Site, B: Backend>(&self, backend: &B) -> Result<(Field<S, B>, Checksum)> {
        let Contents { format, geometry, reals, site_shape, colours, .. } = &self.contents;
        let refusal = match (format, colours) {
            (Format::Npy, _) if self.options.axes.is_none() => Some(FileError::UnnamedAxes),
            (_, Some(_)) => None,
            _ => (colours_in(site_shape).and_then(|colours| check_colours(colours).err()))
                .or(Some(FileError::NotLinks { geometry: geometry.clone().into(), reals: *reals })),
        };
        backend.ranks().agree(refusal.map_or(Ok(()), |cause| Err(cause.at(&self.path))))?;
        let (u, checksum) = self.read_with_checksum(backend)?;
        let doubt = doubt_of_group(&Gauge::of(&u)?)?;
        self.doubts().extend(doubt);
        Ok((u, checksum))
    }

    /// Reads the field, rounding to the precision of `S` if that is narrower than the file's.
    ///
    /// A site of the file must have as many reals as `S`, or a whole number of elements if `S` is
    /// a `Vec`. It is an error if the checksum is wrong, if a gauge link is not finite, or if the
    /// header's plaquette is off by more than 10⁻⁵ or its link trace by more than 10⁻⁶. Across ranks,
    /// it is an error unless each has this file or a copy of it.
    pub fn read<S: Site, B: Backend>(&self, backend: &B) -> Result<Field<S, B>> {
        self.read_with_checksum(backend).map(|(field, _)| field)
    }

    /// [`read`](Self::read), which also tells how far a checksum vouches for the data.
    pub fn read_with_checksum<S: Site, B: Backend>(
        &self,
        backend: &B,
    ) -> Result<(Field<S, B>, Checksum)> {
        let Self { path, contents, options, .. } = self;
        let (ranks, is_verified) = (backend.ranks(), !options.is_unverified);
        identity::check_same(ranks, (path, &self.file), contents, is_verified)?;
        let site_len =
            backend.ranks().agree(site_len::<S>(contents.reals).map_err(|cause| cause.at(path)))?;
        let shape = Shape::from(&contents.geometry).with_lanes(options.lanes.clone());
        let shape = shape.with_site_len(site_len);

        let (mut field, mut digest) = self.fill(backend, &shape, contents.payload)?;
        if contents.checksum.is_some_and(|stated| stated.needs_little_endian(digest)) {
            drop(field);
            let payload = Payload { order: ByteOrder::Little, ..contents.payload };
            (field, digest) = self.fill(backend, &shape, payload)?;
        }
        let checksum = match contents.checksum {
            _ if options.is_unverified => Checksum::Unchecked,
            Some(stated) => stated.verify(digest).map_err(|cause| cause.at(path))?,
            None => Checksum::Absent,
        };
        // A log must not depend on what a format lets one check.
        let _pause = logbook::pause();
        let verifier = Verifier { path, contents, checksum };
        let doubt = with_default_float_mode(|| match checksum {
            Checksum::Unchecked => Ok(None),
            _ if contents.colours.is_some() => verifier.links(&Gauge::of(&field)?),
            _ => verifier.norm(&View::<Vec<S::Real>, B>::of(field.parts())).map(|()| None),
        })?;
        *self.doubts() = verifier.doubt_of_checksum().into_iter().chain(doubt).collect();
        Ok((field, checksum))
    }

    /// Each rank reads its own box. The digest is that of the whole file.
    fn fill<S: Site, B: Backend>(
        &self,
        backend: &B,
        shape: &Shape,
        payload: Payload,
    ) -> Result<(Field<S, B>, Digest)> {
        let mut digest = Digest::default();
        let field =
            Field::packed_on_host(backend, shape.clone(), |packing, packed: &mut [S::Real]| {
                let outcome = match payload.precision {
                    _ if packed.is_empty() => return Ok(()),
                    Precision::F32 => self.pass::<f32, _>(payload, packing, packed),
                    _ => self.pass::<f64, _>(payload, packing, packed),
                };
                digest = outcome.map_err(|error| FileError::Io(error).at(&self.path))?;
                Ok(())
            })?;
        match self.contents.checksum {
            Some(stated) => Ok((field, stated.rule.merge_ranks(backend.ranks(), digest)?)),
            None => Ok((field, digest)),
        }
    }

    fn pass<Stored: Real, T: Real>(
        &self,
        payload: Payload,
        packing: &Packing,
        packed: &mut [T],
    ) -> io::Result<Digest> {
        let (file, Contents { arrangement, checksum, reals, .. }) = (&self.file, &self.contents);
        let scatter = match arrangement {
            &Arrangement::Listed(listing) => {
                return listing::read(file, payload, listing, packing, packed)
                    .map(|()| Digest::default());
            }
            Arrangement::Permuted(axes) => Scatter::new(packing, packed, axes),
            // A site may be most of the array, and too large to hold twice.
            _ if checksum.is_none() && reals * size_of::<Stored>() > PIECE_BYTES => {
                Scatter::new(packing, packed, &FileAxis::site_major(*reals, self.extents().len()))
            }
            _ => {
                let rule = checksum.map(|stated| stated.rule);
                let transfer = Transfer { file, payload, packing, rule };
                return transfer.read::<Stored, T>(arrangement, packed);
            }
        };
        with_default_float_mode(|| scatter.read::<Stored>(file, payload))?;
        Ok(Digest::default())
    }
}

fn open(path: &Path, options: &ReadOptions) -> Result<(File, Contents), FileError> {
    // Opening a pipe could block, and its length could not be checked.
    if !fs::metadata(path)?.is_file() {
        return Err(FileError::NotAFile);
    }
    let file = File::open(path)?;
    let mut contents = format::recognise(&file, options)?;
    let format = contents.format;
    if let Some(axes @ 1..) = options.site_axes.filter(|_| format != Format::Npy) {
        let problem = format!("the {format} format, which says itself what a site is");
        return Err(FileError::SiteAxes { axes, shape: Vec::new(), problem });
    }
    if options.field > Some(0) && !matches!(format, Format::Ildg | Format::Scidac) {
        return Err(FileError::FieldChoice { fields: 1, chosen: options.field });
    }
    contents.doubts.extend(contradiction(&contents, options)?);
    Ok((file, contents))
}

/// Options that cannot fit a file were meant for another. Those that fit it as well as its header
/// does would give another field, and nothing tells which is right.
fn contradiction(contents: &Contents, options: &ReadOptions) -> Result<Option<String>, FileError> {
    let (stated, precision) = (&contents.extents, contents.payload.precision);
    let volume =
        |extents: &[usize]| extents.iter().try_fold(1, |all: usize, &n| all.checked_mul(n));
    match options.extents.as_ref().filter(|&given| given != stated) {
        Some(given) if volume(given) == volume(stated) => {
            Err(FileError::Extents { stated: stated.clone(), given: given.clone() })
        }
        None if options.precision.is_none_or(|given| given == precision) => Ok(None),
        _ => Ok(Some(format!(
            "says that it is {} in {precision}, which beats what was given",
            contents.geometry
        ))),
    }
}

/// How many elements of `S` make a site of this many reals.
fn site_len<S: Site>(reals: usize) -> Result<usize, FileError> {
    let element = S::Element::REALS;
    let len = if S::FIXED { 1 } else { reals / element.max(1) };
    if len * element == reals {
        return Ok(len);
    }
    Err(FileError::SiteType { reals, site_type: std::any::type_name::<S>() })
}
