use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::checksum::Digest;
use super::contents::{Arrangement, Contents};
use super::payload::{ByteOrder, PIECE_BYTES, Payload};
use super::scatter::Scatter;
use super::site_order::Transfer;
use super::{Checksum, FileError, Format, ReadOptions, format, gauge, openqcd};
use crate::cpu::with_default_float_mode;
use crate::field::Packing;
use crate::lattice::Stored as _;
use crate::{Backend, Field, FixedSite, Geometry, Precision, Real, Result, Shape, Site, View};

/// A file whose header has been read, and found to agree with the file's length.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    file: File,
    contents: Contents,
    options: ReadOptions,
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
        let (file, contents) = open(path, options).map_err(|cause| cause.at(path))?;
        Ok(Self { path: path.into(), file, contents, options: options.clone() })
    }

    /// The file's format.
    pub fn format(&self) -> Format {
        self.contents.format
    }

    /// The lattice of its field.
    pub fn geometry(&self) -> &Geometry {
        &self.contents.geometry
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

    /// Whether the field has the shape of an SU(3) configuration: [`Links`](crate::Links) in four
    /// dimensions.
    pub fn is_gauge(&self) -> bool {
        self.contents.is_gauge
    }

    /// The first value of a key in a NERSC header, such as `"SEQUENCE_NUMBER"`, in any letter case.
    /// An empty value counts as none.
    pub fn entry(&self, key: &str) -> Option<&str> {
        self.contents.entries.values(key).next()
    }

    /// Reads the field, rounding to the precision of `S` if that is narrower than the file's.
    ///
    /// A site of the file must have as many reals as `S`, or a whole number of elements if `S` is
    /// a `Vec`. It is an error if the checksum is wrong, if a gauge link is not finite, or if the
    /// header's plaquette is off by more than 10⁻⁵ or its link trace by more than 10⁻⁶.
    pub fn read<S: Site, B: Backend>(&self, backend: &B) -> Result<Field<S, B>> {
        self.read_with_checksum(backend).map(|(field, _)| field)
    }

    /// [`read`](Self::read), which also tells how far a checksum vouches for the data.
    pub fn read_with_checksum<S: Site, B: Backend>(
        &self,
        backend: &B,
    ) -> Result<(Field<S, B>, Checksum)> {
        let Self { path, contents, options, .. } = self;
        // Ranks may have copies in different folders. But parts of different files must not mix.
        let identity = ("read", path.file_name(), contents.format, contents.payload.start);
        let site_len = site_len::<S>(contents.reals).map_err(|cause| cause.at(path));
        let (site_len, meeting) = backend.ranks().meet(identity, site_len, &mut [])?;
        drop(meeting);
        let shape = Shape::from(&contents.geometry).with_lanes(options.lanes.clone());
        let shape = shape.with_site_len(site_len);

        let (mut field, mut digest) = self.fill(backend, &shape, contents.payload)?;
        if contents.checksum.is_some_and(|stated| stated.needs_little_endian(digest)) {
            drop(field);
            let payload = Payload { order: ByteOrder::Little, ..contents.payload };
            (field, digest) = self.fill(backend, &shape, payload)?;
        }
        if options.is_unverified {
            return Ok((field, Checksum::Unchecked));
        }
        let checksum =
            contents.checksum.map_or(Ok(Checksum::Absent), |stated| stated.verify(digest));
        let checksum = checksum.map_err(|cause| cause.at(path))?;
        if contents.is_gauge {
            gauge::verify::<S::Real, B>(path, contents, &View::of(field.parts()))?;
        }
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
            Arrangement::OpenQcd => {
                return openqcd::read(file, payload, packing, packed).map(|()| Digest::default());
            }
            Arrangement::Transposed(site_shape) => {
                Scatter::transposed(packing, packed, site_shape, 1 + usize::from(self.is_complex()))
            }
            // A site may be most of the array, and too large to hold twice.
            _ if checksum.is_none() && reals * size_of::<Stored>() > PIECE_BYTES => {
                Scatter::site_major(packing, packed)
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
    let contents = format::recognise(&file, options)?;
    let format = contents.format;
    if let Some(axes @ 1..) = options.site_axes.filter(|_| format != Format::Npy) {
        let problem = format!("the {format} format, which says itself what a site is");
        return Err(FileError::SiteAxes { axes, problem });
    }
    if options.field > Some(0) && !matches!(format, Format::Ildg | Format::Scidac) {
        return Err(FileError::FieldChoice { fields: 1, chosen: options.field });
    }
    Ok((file, contents))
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
