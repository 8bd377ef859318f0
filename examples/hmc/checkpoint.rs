//! Starts a chain, saves it, and takes it up again.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use latsum::io::{Reader, path_text, write_nersc};
use latsum::{Backend, ColourMatrix, Geometry, Lanes, Lattice, Links, Vector, qcd};

use crate::Options;
use crate::chain::{Chain, Parameters};
use crate::dynamics::Gauge;

const TRAJECTORY: &str = "SEQUENCE_NUMBER";
const BETA: &str = "BETA";
const STEPS: &str = "HMC_STEPS";
const SEED: &str = "HMC_SEED";
const WARMUP: &str = "HMC_WARMUP";

/// From unit links, or from `--resume`. A flag beats the file's header, and that beats the default.
pub(crate) fn start<B: Backend>(options: &Options, backend: &B) -> Result<Chain<B>> {
    let read = |path| options.input.read(path, Lanes::Auto, backend);
    let (resumed, file) = options.resume.as_deref().map(read).transpose()?.unzip();
    let file = file.as_ref();
    let trajectory: u64 = entry(file, TRAJECTORY)?.unwrap_or(0);
    let parameters = Parameters {
        beta: options.beta.or(entry(file, BETA)?).unwrap_or(6.0),
        steps: options.steps.or(entry(file, STEPS)?).map_or(10, u32::from),
        seed: options.seed.or(entry(file, SEED)?).unwrap_or(1),
        warmup: options.warmup.or(entry(file, WARMUP)?).unwrap_or(trajectory.saturating_add(30)),
    };
    ensure!(parameters.beta.is_finite(), "β is {}", parameters.beta);

    let u = if let Some(u) = resumed {
        let found = u.geometry();
        let size = options.size.as_ref().unwrap_or(found);
        ensure!(size == found, "--size is {size}, but the file's lattice is {found}");
        u
    } else {
        let size = options.size.clone().unwrap_or(Geometry::new([8; 4])?);
        Gauge::from_fn(backend, size, |_| Vector([ColourMatrix::identity(); 4]))?
    };
    // The force counts each plaquette's links as four different ones.
    let size = u.geometry();
    ensure!(size.extents().iter().all(|&extent| extent > 1), "{size} has an extent below 2");
    let qcd::LinkSizes { largest, coordinates, .. } = qcd::unitarity_violation(&u)?;
    ensure!(largest < 1e-4, "a link at {coordinates:?} is not unitary, by {largest:.1e}");
    Ok(Chain { parameters, u, trajectory })
}

fn entry<T: FromStr>(file: Option<&Reader>, key: &str) -> Result<Option<T>> {
    let parse = |text: &str| text.parse().ok().with_context(|| format!("bad {key}: {text:?}"));
    file.and_then(|file| file.entry(key)).map(parse).transpose()
}

/// The names sort in the order of the chain.
pub(crate) fn save(chain: &Chain<impl Backend>, folder: &Path) -> Result<()> {
    let Chain { parameters: Parameters { beta, steps, seed, warmup }, u, trajectory } = chain;
    let name = format!("{}_beta{beta:?}_seed{seed}.{trajectory:06}", u.geometry());
    let path = folder.join(&name);
    let entries = [
        (TRAJECTORY, &*trajectory.to_string()),
        (BETA, &format!("{beta:?}")),
        (STEPS, &steps.to_string()),
        (SEED, &seed.to_string()),
        (WARMUP, &warmup.to_string()),
    ];
    let (ranks, exists) = (u.backend().ranks(), path.exists());
    ranks.agree_on(&format!("whether {name} is saved already"), exists)?;
    if exists && let Some(what) = difference(&ranks.agree(Reader::open(&path))?, &entries, u)? {
        bail!("{} is from another chain, with {what}: save in another folder", path_text(&path));
    }
    Ok(write_nersc(path, u, &entries)?)
}

/// What a saved file has that this chain has not.
fn difference<B: Backend>(
    saved: &Reader,
    entries: &[(&str, &str)],
    u: &Gauge<B>,
) -> Result<Option<String>> {
    if let Some((key, _)) = entries.iter().find(|&&(key, value)| saved.entry(key) != Some(value)) {
        return Ok(Some(format!("{key} = {}", saved.entry(key).unwrap_or("nothing"))));
    }
    let distance =
        qcd::reversibility_violation(u, &saved.read_links::<Links<f64>, B>(u.backend())?.0)?;
    Ok((distance.largest != 0.0).then(|| "other links".into()))
}
