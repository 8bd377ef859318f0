//! Reads a gauge configuration.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, anyhow};
use clap::Args;
use latsum::io::{Axes, FileError, ReadOptions, Reader};
use latsum::{Backend, Error, Field, Lanes, Links};

#[derive(Args)]
pub(crate) struct Input {
    /// The leading axes of links in a .npy file, such as t,z,y,x,xyzt
    #[arg(long)]
    axes: Option<Axes>,
}

impl Input {
    /// Also gives the reader, for the file's header.
    pub(crate) fn read<B: Backend>(
        &self,
        path: &Path,
        lanes: Lanes,
        backend: &B,
    ) -> Result<(Field<Links<f64>, B>, Reader)> {
        let options = self
            .axes
            .iter()
            .cloned()
            .fold(ReadOptions::new().with_lanes(lanes), ReadOptions::with_axes);
        let reader = backend.ranks().agree(Reader::open_with(path, &options))?;
        let (u, _) = reader.read_links(backend).map_err(|error| match error {
            Error::File { cause: FileError::UnnamedAxes { .. }, .. } => {
                anyhow!("{error}; name them with --axes")
            }
            other => other.into(),
        })?;
        if backend.ranks().rank() == 0 {
            reader
                .warnings()
                .iter()
                .try_for_each(|warning| writeln!(io::stderr(), "warning: {warning}"))?;
        }
        Ok((u, reader))
    }
}
