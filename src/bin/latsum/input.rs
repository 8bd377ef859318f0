//! The flags that say how to read a file.

use std::path::Path;

use anyhow::{Result, anyhow};
use clap::{ArgAction, Args, ValueEnum};
use latsum::io::{Axes, FileError, Format, ReadOptions, Reader};
use latsum::{Error, Geometry, Lanes, Layout, Parity, Precision, Ranks};

#[derive(Args)]
pub(crate) struct Input {
    /// SIMD lanes of the layout: a power of two up to 64 [default: what suits the back end]
    #[arg(long, value_name = "N", value_parser = lane_count)]
    lanes: Option<usize>,

    /// Under mpirun, the ranks along each direction [default: the smallest surface]
    #[arg(long, value_name = "X.Y.Z.T", value_delimiter = '.', action = ArgAction::Set)]
    mpi: Option<Vec<usize>>,

    /// The leading axes of a .npy file: t,z,y,x,xyzt for latsum's links, t,x,y,z,txyz for pyQCD's,
    /// and xyzt,x,y,z,t for qcd_ml's
    #[arg(long, requires = "file")]
    axes: Option<Axes>,

    /// The extents of a LIME file that states none or wrong ones, such as 16x16x16x32
    #[arg(long, value_name = "XxYxZxT", value_parser = lattice, requires = "file")]
    dims: Option<Geometry>,

    /// The precision of a LIME file that states none
    #[arg(long, value_name = "BITS", ignore_case = true, requires = "file")]
    precision: Option<Bits>,

    /// Which field of a LIME file that holds several, counted from 0
    #[arg(long, value_name = "N", requires = "file")]
    field: Option<usize>,

    /// Go on in spite of a wrong checksum, a header that disagrees, or links that are not finite
    #[arg(long, requires = "file")]
    no_verify: bool,
}

/// The same for a file that need not hold links.
#[derive(Args)]
pub(crate) struct AnyField {
    #[command(flatten)]
    pub(crate) input: Input,

    /// How many of an array's last axes make the site object; the axis before them is x
    /// [default: 3 for links, else 0]
    #[arg(long, value_name = "K", requires = "file")]
    site_axes: Option<usize>,

    /// Which sites a file of Grid's has, if it holds one parity
    #[arg(long, value_enum, ignore_case = true, requires = "file")]
    parity: Option<Half>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Half {
    Even,
    Odd,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Bits {
    #[value(name = "32", aliases = ["f32", "single"])]
    Single,
    #[value(name = "64", aliases = ["f64", "double"])]
    Double,
}

impl Bits {
    pub(crate) fn precision(self) -> Precision {
        match self {
            Self::Single => Precision::F32,
            Self::Double => Precision::F64,
        }
    }
}

/// Wrong lanes are one wrong flag, not a fault of each file.
fn lane_count(text: &str) -> Result<usize> {
    let one_site = Geometry::new([1])?;
    Ok(Layout::new(&one_site, &Lanes::Count(text.parse()?), 1)?.lanes())
}

fn lattice(text: &str) -> Result<Geometry> {
    let extents = text.split(['x', 'X', '.', ',']).map(|extent| extent.trim().parse().ok());
    let extents: Option<Vec<usize>> = extents.collect();
    Ok(Geometry::new(extents.ok_or(anyhow!("give the extents as in 16x16x16x32, with x first"))?)?)
}

impl Input {
    pub(crate) fn lanes(&self) -> Lanes {
        self.lanes.map_or(Lanes::Auto, Lanes::Count)
    }

    pub(crate) fn ranks(&self, world: &Ranks) -> Result<Ranks> {
        Ok(self.mpi.iter().try_fold(world.clone(), Ranks::with_grid)?)
    }

    pub(crate) fn options(&self) -> ReadOptions {
        let mut options =
            ReadOptions::new().with_lanes(self.lanes()).with_verification(!self.no_verify);
        if let Some(axes) = &self.axes {
            options = options.with_axes(axes.clone());
        }
        if let Some(dims) = &self.dims {
            options = options.with_extents(dims.extents());
        }
        if let Some(field) = self.field {
            options = options.with_field(field);
        }
        if let Some(precision) = self.precision.map(Bits::precision) {
            options = options.with_precision(precision);
        }
        options
    }
}

impl AnyField {
    pub(crate) fn open(&self, path: &Path) -> Result<Reader> {
        Reader::open_with(path, &self.options(self.site_axes)).map_err(with_advice)
    }

    /// For one of several files, of which only arrays take the site axes. Without those, an array is on
    /// the `lattice` of another file if its shape allows that.
    pub(crate) fn open_among_others(
        &self,
        path: &Path,
        lattice: Option<&[usize]>,
    ) -> Result<Reader> {
        let open = |site_axes| Reader::open_with(path, &self.options(site_axes));
        let axes = match open(None) {
            Ok(reader) if reader.format() != Format::Npy => return Ok(reader),
            Ok(array) => array.extents().len() + array.site_shape().len(),
            Err(Error::File { cause: FileError::SiteAxes { shape, .. }, .. }) => shape.len(),
            Err(error) => return Err(with_advice(error)),
        };
        let alike = lattice.filter(|_| self.site_axes.is_none()).and_then(|lattice| {
            open(axes.checked_sub(lattice.len())).ok().filter(|array| array.extents() == lattice)
        });
        alike.map_or_else(|| self.open(path), Ok)
    }

    fn options(&self, site_axes: Option<usize>) -> ReadOptions {
        let options = site_axes.into_iter().fold(self.input.options(), ReadOptions::with_site_axes);
        let parity = self.parity.map(|half| [Parity::Even, Parity::Odd][half as usize]);
        parity.into_iter().fold(options, ReadOptions::with_parity)
    }
}

/// Evaluates `$body` with `$T` as the type of a file's reals.
macro_rules! by_precision {
    ($reader:expr, $T:ident => $body:expr) => {
        if $reader.precision() == latsum::Precision::F32 {
            type $T = f32;
            $body
        } else {
            type $T = f64;
            $body
        }
    };
}
pub(crate) use by_precision;

/// Adds the flag that gets past an error, if there is one.
pub(crate) fn with_advice(error: Error) -> anyhow::Error {
    let Error::File { cause, .. } = &error else { return error.into() };
    let advice = match cause {
        FileError::Undescribed { .. } => {
            "give --dims and --precision (--input-precision for convert)"
        }
        FileError::UnnamedAxes { .. } => "name them with --axes",
        FileError::Extents { .. } => "leave out --dims",
        FileError::NotLinks { .. } => "`latsum sum` takes any field",
        FileError::SiteAxes { shape, .. } if !shape.is_empty() => {
            "choose them with --site-axes, or name the others with --axes"
        }
        FileError::Exists { .. } => "--force replaces it",
        FileError::FieldChoice { .. } => "choose one with --field",
        FileError::Checksum { .. }
        | FileError::Disagreement { .. }
        | FileError::NonFiniteLink { .. } => "--no-verify reads it anyway",
        _ => return error.into(),
    };
    anyhow!("{error}; {advice}")
}
