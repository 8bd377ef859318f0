//! NumPy arrays.

use latsum::io::{ReadOptions, Reader};
use latsum::{Complex64, Cpu, Field, Lanes, Lattice, Links, Spinor};

use crate::writers::{encode, fortran_positions, npy, npy_with, save, with_axes};
use crate::{assert_refused, read, read_with};

#[test]
fn every_dtype_byte_order_and_memory_order_gives_the_same_field() {
    let shape = [4, 3, 2, 5, 2];
    for (kind, real_bytes, parts) in [("f4", 4, 1), ("f8", 8, 1), ("c8", 4, 2), ("c16", 8, 2)] {
        let reals: Vec<f64> = (0..240 * parts).map(|k| k as f64 - 0.5).collect();
        let transposed: Vec<f64> = fortran_positions(&shape)
            .flat_map(|at| reals[at * parts..][..parts].to_vec())
            .collect();
        for (order, fortran) in [("<", false), ("<", true), (">", false), (">", true)] {
            let data = encode(if fortran { &transposed } else { &reals }, real_bytes, order == ">");
            let file = save(&npy(&format!("{order}{kind}"), fortran, &shape, &data));
            for (site_axes, lanes) in [(0, 8), (1, 32), (2, 4), (3, 1), (4, 2)] {
                let options =
                    ReadOptions::new().with_site_axes(site_axes).with_lanes(Lanes::Count(lanes));
                let reader = Reader::open_with(&file.path, &options).unwrap();
                assert_eq!(
                    (reader.precision().bytes(), reader.is_complex()),
                    (real_bytes, parts == 2)
                );
                let field: Field<Vec<f64>, _> = reader.read(&Cpu::new()).unwrap();
                assert!(field.geometry().extents().iter().eq(shape[..5 - site_axes].iter().rev()));
                assert_eq!(field.to_reals().unwrap(), reals, "{order}{kind} {fortran} {site_axes}");
            }
        }
    }
}

#[test]
fn an_array_longer_than_the_read_buffer_arrives_whole() {
    let reals: Vec<f64> = (0..100_003).map(f64::from).collect();
    let field = read(&npy(">f8", false, &[reals.len()], &encode(&reals, 8, true))).unwrap();
    assert_eq!(field.to_reals().unwrap(), reals);
}

#[test]
fn a_site_longer_than_the_read_buffer_arrives_whole() {
    let reals: Vec<f64> = (0..120_000).map(f64::from).collect();
    let bytes = npy("<f8", false, &[3, 40_000], &encode(&reals, 8, false));
    let field = read_with(&bytes, &ReadOptions::new().with_site_axes(1)).unwrap();
    assert_eq!(field.to_reals().unwrap(), reals);
}

#[test]
fn later_header_versions_are_read() {
    let first = npy("<f8", false, &[2], &encode(&[1.0, 2.0], 8, false));
    for version in [2, 3] {
        let later = [&first[..6], &[version, 0], &first[8..10], &[0, 0], &first[10..]].concat();
        assert_eq!(read(&later).unwrap().sum_d().unwrap(), [3.0]);
    }
}

#[test]
fn an_empty_array_sums_to_zero() {
    assert_eq!(read(&npy("<c8", true, &[3, 0], &[])).unwrap().sum_d().unwrap(), [0.0; 2]);
}

#[test]
fn sites_must_fit_the_type_and_leave_a_lattice() {
    let file = save(&npy("<f4", false, &[1, 1, 1, 1, 1, 2, 3], &[0; 24]));
    let open = |axes| Reader::open_with(&file.path, &ReadOptions::new().with_site_axes(axes));
    assert!(open(2).unwrap().read::<[Complex64; 3], _>(&Cpu::new()).is_ok());
    assert_refused(open(2).unwrap().read::<Spinor<f32>, _>(&Cpu::new()), "6 reals");
    assert_refused(open(1).unwrap().read::<Vec<Complex64>, _>(&Cpu::new()), "3 reals");
    for axes in [0, 7, usize::MAX] {
        let cause = format!("{axes} site axes do not fit the shape [1, 1, 1, 1, 1, 2, 3]");
        assert_refused(open(axes), &cause);
    }
    let empty = npy("<f4", false, &[0, 1 << 40], &[]);
    assert_refused(read_with(&empty, &ReadOptions::new().with_site_axes(1)), "empty array's site");
}

#[test]
fn bad_arrays_are_refused_with_the_cause() {
    let good = npy("<f8", false, &[2, 3], &[0; 48]);
    let structured = "{'descr': [('a', '<f8')], 'fortran_order': False, 'shape': (1,), }";
    for (bytes, cause) in [
        (
            good[..good.len() - 1].to_vec(),
            "48 bytes of data, but 47 follow it: the file is cut short",
        ),
        ([&good[..], &good].concat(), "48 bytes of data, but"),
        (good[..7].to_vec(), "ends within it, after 7 bytes"),
        (good[..30].to_vec(), "ends within it, after 30 bytes"),
        (npy("<f8", false, &[1 << 50], &[0; 8]), "9007199254740992 bytes"),
        (npy("<f8", false, &[1 << 40, 1 << 40], &[]), "overflows"),
        (npy("<f8", false, &[], &[0; 8]), "1 to 6 dimensions"),
        (npy("<c8", false, &[4, 1, 1, 1, 1, 3, 3], &[0; 288]), "0 site axes do not fit"),
        (npy("<i8", false, &[1], &[0; 8]), "<i8"),
        (npy("<f2", false, &[1], &[0; 2]), "<f2"),
        (npy("|O", false, &[1], &[0; 8]), "|O"),
        (npy_with(structured, &[0; 8]), "dtype"),
        (npy_with("{'descr': '<f8'}", &[]), "fortran_order"),
        (npy_with("{'descr': '<f8', 'fortran_order': False, 'shape': (-1,)}", &[]), "(-1,)"),
        (
            npy_with(&["{".repeat(7), "1,".repeat(4500), "}".repeat(7)].concat(), &[]),
            "not supported",
        ),
        (npy_with(&"(".repeat(5000), &[]), "not supported"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "claims 4294967295 bytes"),
    ] {
        assert_refused(read(&bytes), cause);
    }
}

#[test]
fn a_header_from_python_2_is_read() {
    let header = "{'descr': u'<f8', 'fortran_order': False, 'shape': (3L, 1L), }";
    let field = read(&npy_with(header, &encode(&[1.0, 2.0, 4.0], 8, false))).unwrap();
    assert_eq!((field.geometry().extents(), field.sum_d().unwrap()), (&[1, 3][..], vec![7.0]));
}

#[test]
fn named_axes_give_the_same_links_in_any_order() {
    let (extents, reals) = ([4, 2, 3, 6], crate::numbers(144 * 72));
    for axes in ["t,z,y,x,xyzt", "t,x,y,z,txyz", "xyzt,x,y,z,t", "t,z,y,x,tzyx", "y,t,zxty,x,z"] {
        for (fortran, lanes) in [(false, 8), (true, 1), (false, 32)] {
            let file = save(&with_axes(axes, extents, &reals, fortran));
            let options =
                ReadOptions::new().with_axes(axes.parse().unwrap()).with_lanes(Lanes::Count(lanes));
            let (u, _) = Reader::open_with(&file.path, &options)
                .unwrap()
                .read_links::<Links<f64>, _>(&Cpu::new())
                .unwrap();
            assert!(
                u.geometry().extents() == extents && u.to_reals().unwrap() == reals,
                "{axes} {fortran}"
            );
        }
    }
}

#[test]
fn axes_that_are_missing_or_wrong_are_refused() {
    let file = save(&with_axes("t,z,y,x,xyzt", [2; 4], &[0.0; 16 * 72], false));
    let links = |options: ReadOptions| {
        Reader::open_with(&file.path, &options)?.read_links::<Links<f64>, _>(&Cpu::new())
    };
    let named = |axes: &str| ReadOptions::new().with_axes(axes.parse().unwrap());
    assert_refused(links(ReadOptions::new()), "does not say what its axes are");
    assert_refused(links(named("t,z,y,x")), "are not those of a gauge configuration");
    assert_refused(links(named(" T, z,y,x,XYZT").with_site_axes(1)), "t,z,y,x,xyzt do not fit");
    assert_refused(read_with(&npy("<f4", false, &[1], &[0; 4]), &named("t,z,y,x")), "it has fewer");
    for (axes, cause) in [
        ("t,z,y,xyzt", "x is named 0"),
        ("t,z,y,x,xyzz", "\"xyzz\" is"),
        ("", "\"\" is"),
        ("t,z,y,x,xyzt,xyzt", "more than one"),
    ] {
        let error = axes.parse::<latsum::io::Axes>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
