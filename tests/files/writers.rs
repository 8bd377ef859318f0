//! Writes files by the formats' definitions, with no help from latsum's writers.

use std::fs;
use std::path::PathBuf;

use latsum::{Cpu, Field, Geometry, Lattice, Links, Parity, qcd};
use tempfile::TempDir;

/// A file that lasts as long as this value.
pub(crate) struct Saved {
    pub(crate) path: PathBuf,
    _folder: TempDir,
}

/// The name gives no hint of the format.
pub(crate) fn save(bytes: &[u8]) -> Saved {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("field.dat");
    fs::write(&path, bytes).unwrap();
    Saved { path, _folder: folder }
}

pub(crate) fn encode(reals: &[f64], real_bytes: usize, big_endian: bool) -> Vec<u8> {
    let encode = |&real: &f64| {
        let mut bytes = if real_bytes == 4 {
            (real as f32).to_le_bytes().to_vec()
        } else {
            real.to_le_bytes().to_vec()
        };
        if big_endian {
            bytes.reverse();
        }
        bytes
    };
    reals.iter().flat_map(encode).collect()
}

pub(crate) fn npy(dtype: &str, fortran_order: bool, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let order = if fortran_order { "True" } else { "False" };
    let shape: String = shape.iter().map(|axis| format!("{axis}, ")).collect();
    npy_with(
        &format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}"),
        data,
    )
}

pub(crate) fn npy_with(header: &str, data: &[u8]) -> Vec<u8> {
    let len = (header.len() as u16 + 1).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &len[..], header.as_bytes(), b"\n", data].concat()
}

/// The C-order position of each element of an array in Fortran order.
pub(crate) fn fortran_positions(shape: &[usize]) -> impl Iterator<Item = usize> {
    (0..shape.iter().product()).map(|mut rest: usize| {
        shape.iter().fold(0, |position, axis| {
            let index = rest % axis;
            rest /= axis;
            position * axis + index
        })
    })
}

/// The links that `reals` holds site by site, as an array with these axes.
pub(crate) fn with_axes(axes: &str, extents: [usize; 4], reals: &[f64], fortran: bool) -> Vec<u8> {
    let direction = |letter| "xyzt".find(letter).unwrap();
    let names: Vec<Vec<_>> =
        axes.split(',').map(|name| name.chars().map(direction).collect()).collect();
    let leading = names.iter().map(|name| if let [d] = name[..] { extents[d] } else { 4 });
    let shape: Vec<_> = leading.chain([3, 3]).collect();
    let mut positions: Vec<_> = fortran_positions(&shape).collect();
    if !fortran {
        positions.sort();
    }
    let number = |position: usize| {
        let (mut rest, mut site, mut mu) = (position / 9, [0; 4], 0);
        for (name, len) in names.iter().zip(&shape).rev() {
            if let [d] = name[..] {
                site[d] = rest % len
            } else {
                mu = name[rest % len]
            }
            rest /= len;
        }
        let link = 4 * Geometry::new(extents).unwrap().index(site).unwrap() + mu;
        reals[2 * (9 * link + position % 9)..][..2].to_vec()
    };
    npy(
        "<c16",
        fortran,
        &shape,
        &encode(&positions.into_iter().flat_map(number).collect::<Vec<_>>(), 8, false),
    )
}

/// Records of these types and contents.
pub(crate) fn lime(records: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (kind, content) in records {
        bytes.extend(b"\x45\x67\x89\xab\x00\x01\xc0\x00");
        bytes.extend((content.len() as u64).to_be_bytes());
        bytes.extend(format!("{kind:\0<128}").bytes().chain(content.iter().copied()));
        bytes.resize(bytes.len().next_multiple_of(8), 0);
    }
    bytes
}

pub(crate) fn openqcd(u: &Field<Links<f64>, Cpu>) -> Vec<u8> {
    let (geometry, extents, links) = (u.geometry(), u.geometry().extents(), u.to_reals().unwrap());
    let header = [3, 0, 1, 2].into_iter().flat_map(|mu| (extents[mu] as u32).to_le_bytes());
    let mut bytes: Vec<_> =
        header.chain((3.0 * qcd::plaquette(u).unwrap().all).to_le_bytes()).collect();
    let mut odd: Vec<_> =
        (0..geometry.volume()).map(|n| geometry.coordinates(n).unwrap()).collect();
    odd.retain(|x| x.iter().sum::<usize>() % 2 == 1);
    odd.sort_by_key(|x| [x[3], x[0], x[1], x[2]]);
    for (x, mu) in odd.iter().flat_map(|x| [3, 0, 1, 2].map(|mu| (x, mu))) {
        let mut behind = x.clone();
        behind[mu] = (x[mu] + extents[mu] - 1) % extents[mu];
        for start in [x, &behind] {
            let first = geometry.index(start).unwrap() * 72 + mu * 18;
            bytes.extend(encode(&links[first..first + 18], 8, false));
        }
    }
    bytes
}

/// `reals` are those of the field's sites in its own order.
pub(crate) fn openqcd_spinors(extents: [usize; 4], even_only: bool, reals: &[f64]) -> Vec<u8> {
    let whole = Geometry::new(extents).unwrap();
    let geometry = if even_only { whole.checkerboard(Parity::Even).unwrap() } else { whole };
    let words = [extents[3], extents[0], extents[1], extents[2], even_only.into()];
    let mut bytes: Vec<_> =
        words.into_iter().flat_map(|word| (word as u32).to_le_bytes()).collect();
    bytes.extend(reals.iter().map(|real| real * real).sum::<f64>().to_le_bytes());
    let mut sites: Vec<_> = (0..geometry.volume()).collect();
    sites.sort_by_cached_key(|&n| {
        geometry.coordinates(n).map(|x| [x[3], x[0], x[1], x[2]]).unwrap()
    });
    bytes.extend(sites.into_iter().flat_map(|n| encode(&reals[24 * n..][..24], 8, false)));
    bytes
}

/// `links` has the reals of each link, site by site in latsum's order.
pub(crate) fn hirep(colours: u32, extents: [usize; 4], plaquette: f64, links: &[f64]) -> Vec<u8> {
    let (geometry, [x, y, z, t]) =
        (Geometry::new(extents).unwrap(), extents.map(|extent| extent as u32));
    let mut bytes: Vec<_> = [colours, t, x, y, z]
        .into_iter()
        .flat_map(u32::to_be_bytes)
        .chain(plaquette.to_be_bytes())
        .collect();
    let (mut sites, len): (Vec<_>, _) =
        ((0..geometry.volume()).collect(), links.len() / (4 * geometry.volume()));
    sites.sort_by_cached_key(|&n| {
        geometry.coordinates(n).map(|x| [x[3], x[0], x[1], x[2]]).unwrap()
    });
    let order = sites.into_iter().flat_map(|n| [3, 0, 1, 2].map(|mu| 4 * n + mu));
    bytes.extend(order.flat_map(|link| encode(&links[len * link..][..len], 8, true)));
    bytes
}
