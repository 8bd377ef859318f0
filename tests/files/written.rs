//! The files that latsum writes.

use std::fs;
use std::os::unix::fs::symlink;

use latsum::io::{Checksum, Reader, write_ildg, write_nersc, write_npy};
use latsum::{Cpu, Error, Field, Geometry, Lanes, Links, Parity, Real, Shape, Site, Spinor};
use sha2::{Digest, Sha256};

use crate::writers::{encode, save};
use crate::{assert_reads, assert_refused};

fn field<S: Site>(extents: &[usize], lanes: usize) -> Field<S, Cpu> {
    let shape = Shape::from(Geometry::new(extents).unwrap()).with_lanes(Lanes::Count(lanes));
    Field::gaussian(&Cpu::new(), shape, 1).unwrap()
}

/// As NERSC, ILDG and .npy.
fn files<T: Real>(u: &Field<Links<T>, Cpu>) -> [Vec<u8>; 3] {
    let [nersc, ildg, npy] = [(); 3].map(|()| save(b"old"));
    write_nersc(&nersc.path, u, &[("ENSEMBLE_ID", "β = 6")]).unwrap();
    write_ildg(&ildg.path, u, "lfn://a/b").unwrap();
    write_npy(&npy.path, u).unwrap();
    [nersc, ildg, npy].map(|file| fs::read(&file.path).unwrap())
}

#[test]
fn configurations_come_back_whole_and_no_byte_depends_on_the_layout() {
    fn check<T: Real>(extents: &[usize]) {
        let u = field::<Links<T>>(extents, 1);
        let reals: Vec<f64> = u.to_reals().unwrap().into_iter().map(Into::into).collect();
        let (written, checksums) = (files(&u), [Checksum::Ok, Checksum::Ok, Checksum::Absent]);
        for (bytes, checksum) in written.iter().zip(checksums) {
            let reader = assert_reads(bytes, checksum, &reals);
            assert!(reader.is_gauge() && reader.precision() == T::PRECISION);
        }
        assert!(written[0].ends_with(&encode(&reals, size_of::<T>(), true)));
        assert!(files(&field::<Links<T>>(extents, 32)) == written);
    }

    // These take several blocks: one with virtual nodes, and one without.
    check::<f64>(&[8, 12, 8, 12]);
    check::<f32>(&[11, 13, 9, 7]);
}

/// While these hold, the test above reads what earlier releases wrote.
#[test]
fn the_formats_keep_their_bytes() {
    let start = |bytes| u64::from_be_bytes(Sha256::digest(bytes)[..8].try_into().unwrap());
    assert_eq!(
        files(&field::<Links<f64>>(&[2, 3, 1, 2], 1)).map(start),
        [0x16da_0749_fd36_44fc, 0xa89e_f5e6_deea_a9aa, 0xc5e9_c388_15ba_4ad8]
    );
}

#[test]
fn an_array_has_the_axes_of_its_sites() {
    fn check<S: Site>(description: [&str; 2]) {
        let (file, field) = (save(b""), field::<S>(&[5, 2], 4));
        write_npy(&file.path, &field).unwrap();
        let bytes = fs::read(&file.path).unwrap();
        let header = String::from_utf8_lossy(&bytes[..128]);
        assert!(description.iter().all(|part| header.contains(part)), "{header}");
        let reals: Vec<f64> = field.to_reals().unwrap().into_iter().map(Into::into).collect();
        assert_eq!(bytes[128..], encode(&reals, size_of::<S::Real>(), false));
    }

    check::<f32>(["'<f4'", "(2, 5)"]);
    check::<[f64; 7]>(["'<f8'", "(2, 5, 7)"]);
    check::<Spinor<f32>>(["'<c8'", "(2, 5, 4, 3)"]);
}

#[test]
fn a_file_is_replaced_through_a_link_and_its_readers_keep_the_old_one() {
    let (file, u) = (save(b""), field::<Links<f32>>(&[2; 4], 2));
    let link = file.path.with_file_name("latest");
    symlink(&file.path, &link).unwrap();
    write_nersc(&link, &u, &[("SEQUENCE_NUMBER", "5")]).unwrap();
    let reader = Reader::open(&file.path).unwrap();
    write_npy(&link, &field::<f32>(&[1], 1)).unwrap();
    assert_eq!((reader.entry("sequence_number"), reader.entry("BETA")), (Some("5"), None));
    let old: Field<Links<f32>, _> = reader.read(&Cpu::new()).unwrap();
    assert_eq!(old.to_reals().unwrap(), u.to_reals().unwrap());
}

#[test]
fn a_refusal_leaves_the_folder_as_it_was() {
    let (file, u) = (save(b"old"), field::<Links<f32>>(&[2; 4], 2));
    let (path, folder) = (&file.path, file.path.parent().unwrap());
    let half = Geometry::new([2; 4]).unwrap().checkerboard(Parity::Odd).unwrap();
    let half = Field::<Links<f32>, _>::zeros(&Cpu::new(), half).unwrap();
    for (outcome, cause) in [
        (write_nersc(path, &u, &[("A B", "1")]), "\"A B\" is not made of ASCII letters"),
        (write_nersc(path, &u, &[("checksum", "1")]), "\"checksum\" is latsum's to write"),
        (write_nersc(path, &u, &[("A", "1\nEND_HEADER")]), "has a line break"),
        (write_nersc(path, &u, &[("A", &"1".repeat(1 << 20))]), "is over 1048576"),
        (write_npy(path, &half), "not a 2x2x2x2 odd one"),
        (write_npy(folder, &u), "not a regular file"),
        (write_ildg(folder.join("no/such"), &u, ""), "No such file"),
    ] {
        assert_refused(outcome, cause);
    }
    assert!(matches!(write_ildg(path, &half, ""), Err(Error::GaugeLattice { .. })));
    assert_eq!(
        (fs::read(path).unwrap(), fs::read_dir(folder).unwrap().count()),
        (b"old".into(), 1)
    );
}

#[test]
fn an_ildg_file_always_has_the_name_that_grid_looks_for() {
    let file = save(b"");
    write_ildg(&file.path, &field::<Links<f32>>(&[2; 4], 2), "").unwrap();
    assert!(String::from_utf8_lossy(&fs::read(&file.path).unwrap()).contains("ildg-data-lfn\0"));
    assert!(Reader::open(&file.path).unwrap().is_gauge());
}
