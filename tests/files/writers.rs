//! Writes files by the formats' definitions, with no help from latsum's writers.

use std::fs;
use std::path::PathBuf;

use latsum::{Cpu, Field, Lattice, Links, qcd};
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
