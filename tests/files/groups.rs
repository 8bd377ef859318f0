//! Links of other groups than SU(3), and HiRep's files.

use latsum::io::{Checksum, Format, ReadOptions, Reader, Writer};
use latsum::{Cpu, Field, Geometry, Lattice, Links, Precision, Vector, qcd};

use crate::writers::{encode, hirep, lime, save};
use crate::{assert_reads, assert_refused, read, read_with};

const EXTENTS: [usize; 4] = [2, 3, 4, 5];

fn links<const COLOURS: usize>() -> Field<Links<f64, COLOURS>, Cpu> {
    let (cpu, geometry) = (Cpu::new(), Geometry::new(EXTENTS).unwrap());
    let noise =
        Field::<Links<f64, COLOURS>, _>::gaussian(&cpu, &geometry, 1).unwrap().to_sites().unwrap();
    let sites: Vec<_> = noise
        .iter()
        .map(|site| Vector(site.0.map(|link| qcd::exponential(qcd::to_algebra(link) * 0.3))))
        .collect();
    Field::from_sites(&cpu, &geometry, &sites).unwrap()
}

fn nersc(datatype: &str, reals: &[f64]) -> Vec<u8> {
    let extents: String =
        (1..).zip(EXTENTS).map(|(d, extent)| format!("DIMENSION_{d} = {extent}\n")).collect();
    let header = format!(
        "BEGIN_HEADER\nDATATYPE = {datatype}\n{extents}FLOATING_POINT = IEEE64\nEND_HEADER\n"
    );
    [header.into_bytes(), encode(reals, 8, true)].concat()
}

#[test]
fn each_group_comes_back_from_each_format() {
    fn check<const COLOURS: usize>() {
        let (u, file) = (links::<COLOURS>(), save(b""));
        let options = ReadOptions::new().with_axes("t,z,y,x,xyzt".parse().unwrap());
        for format in [Format::Nersc, Format::Ildg, Format::Scidac, Format::Npy] {
            Writer::new(format).write(&file.path, &u).unwrap();
            let reader = Reader::open_with(&file.path, &options).unwrap();
            assert_eq!(
                (reader.format(), reader.colours(), reader.is_gauge()),
                (format, Some(COLOURS), COLOURS == 3)
            );
            assert_eq!(reader.site_shape(), [4, COLOURS, COLOURS]);
            let (back, _) = reader.read_links::<Links<f64, COLOURS>, _>(&Cpu::new()).unwrap();
            assert_eq!((back.difference(&u).unwrap(), reader.warnings()), (None, vec![]));
        }
        let (reals, plaquette) = (u.to_reals().unwrap(), qcd::plaquette(&u).unwrap().all);
        assert_reads(
            &nersc(&format!("4D_SU{COLOURS}_GAUGE_{COLOURS}x{COLOURS}"), &reals),
            Checksum::Absent,
            &reals,
        );
        let reader = assert_reads(
            &hirep(COLOURS as u32, EXTENTS, plaquette, &reals),
            Checksum::Absent,
            &reals,
        );
        assert_eq!(
            (reader.format().to_string(), reader.colours()),
            ("hirep".into(), Some(COLOURS))
        );
    }
    check::<2>();
    check::<3>();
    check::<4>();
    check::<5>();
    check::<6>();
}

#[test]
fn su2_may_be_stored_as_one_row_or_as_a_quaternion() {
    let rows: Vec<_> = links::<2>()
        .to_reals()
        .unwrap()
        .chunks(8)
        .map(|link| [link[0], link[1], link[2], link[3]])
        .collect();
    let whole: Vec<_> = rows.iter().flat_map(|&[a, b, c, d]| [a, b, c, d, -c, d, a, -b]).collect();
    assert_reads(&nersc("4D_SU2_GAUGE", rows.as_flattened()), Checksum::Absent, &whole);

    let quaternions: Vec<_> = rows.iter().flat_map(|&[a, b, c, d]| [a, d, -c, b]).collect();
    let plaquette = qcd::plaquette(&links::<2>()).unwrap().all;
    assert_reads(&hirep(2, EXTENTS, plaquette, &quaternions), Checksum::Absent, &whole);
}

#[test]
fn the_length_of_a_bare_record_tells_its_group_but_wrong_extents_do_not() {
    let bytes = lime(&[("ildg-binary-data", encode(&links::<4>().to_reals().unwrap(), 8, true))]);
    let options = |extents| ReadOptions::new().with_extents(extents).with_precision(Precision::F64);
    assert_eq!(read_with(&bytes, &options(EXTENTS)).unwrap().reals_per_site(), 128);
    // These would fit SU(2).
    assert_refused(read_with(&bytes, &options([4, 6, 4, 5])), "are not 4x6x4x5 sites");
}

#[test]
fn a_larger_group_is_refused_with_the_limit() {
    const CAUSE: &str = "the links are of SU(7), and the limit is SU(2) to SU(6)";
    let (u, file) = (links::<7>(), save(b""));
    let reals = u.to_reals().unwrap();
    assert_refused(read(&nersc("4D_SU7_GAUGE_7x7", &reals)), CAUSE);
    assert_refused(read(&hirep(7, EXTENTS, 1.0, &reals)), CAUSE);
    let format = ("ildg-format", b"<field>su7gauge</field>".to_vec());
    assert_refused(read(&lime(&[format, ("ildg-binary-data", encode(&reals, 8, true))])), CAUSE);
    [Format::Nersc, Format::Ildg]
        .into_iter()
        .for_each(|format| assert_refused(Writer::new(format).write(&file.path, &u), CAUSE));

    Writer::new(Format::Npy).write(&file.path, &u).unwrap();
    let reader = Reader::open_with(
        &file.path,
        &ReadOptions::new().with_axes("t,z,y,x,xyzt".parse().unwrap()),
    )
    .unwrap();
    assert_refused(reader.read_links::<Vec<f64>, _>(&Cpu::new()), CAUSE);
    assert_refused(read(&nersc("4D_SU4_GAUGE", &reals)), "DATATYPE is \"4D_SU4_GAUGE\"");
}

#[test]
fn the_plaquette_of_hirep_is_verified() {
    let u = links::<3>();
    let (reals, slices) = (u.to_reals().unwrap(), qcd::plaquette_by_time(&u).unwrap());
    assert_refused(read(&hirep(3, EXTENTS, 0.5, &reals)), "its plaquettes have weights");
    let whole = hirep(3, EXTENTS, 0.5, &reals);
    assert_refused(read(&whole[..whole.len() - 8]), "cut short (it was taken for a HiRep");

    let weighted = slices.iter().zip([[0.5, 1.0], [1.0, 1.0], [1.0, 1.0], [1.0, 1.0], [0.5, 0.0]]);
    let open = weighted.map(|(slice, [a, b])| (a * slice.spatial + b * slice.temporal) / 8.0).sum();
    let reader = Reader::open(&save(&hirep(3, EXTENTS, open, &reals)).path).unwrap();
    reader.read::<Vec<f64>, _>(&Cpu::new()).unwrap();
    assert!(
        reader.warnings().concat().ends_with("has open boundaries, but observables wrap to t = 0")
    );
}
