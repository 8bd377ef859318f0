//! Each rank reads and writes its own part of a file.

use std::fs;
use std::path::PathBuf;

use latsum::io::{Checksum, Format, Reader, Writer, write_ildg, write_nersc, write_npy};
use latsum::{Backend, Cpu, Field, Lattice, Links, Ranks, Result};

use crate::costs::figure;
use crate::writers::{encode, hirep, npy, openqcd, openqcd_spinors, with_axes};
use crate::{assert_error, every_grid, lattice, on_ranks, path};

const EXTENTS: [usize; 4] = [4, 6, 8, 4];

fn links(cpu: &Cpu) -> Result<Field<Links<f64>, Cpu>> {
    Field::gaussian(cpu, lattice(&EXTENTS), 5)
}

/// Each rank has a copy of its own.
fn save(ranks: &Ranks, bytes: &[u8]) -> PathBuf {
    let path = path(&format!("{}/copy", ranks.rank()));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

type Write = fn(&PathBuf, &latsum::View<'_, Links<f64>, Cpu>) -> Result<()>;

const WRITERS: [Write; 4] = [
    |path, u| Writer::new(Format::Scidac).write(path, u),
    |path, u| write_nersc(path, u, &[]),
    |path, u| write_ildg(path, u, "name"),
    |path, u| write_npy(path, u),
];

fn written_alone(ranks: &Ranks, write: Write) -> Result<Vec<u8>> {
    let own = save(ranks, b"");
    write(&own, &links(&Cpu::new())?.view()).map(|()| fs::read(own).unwrap())
}

/// Runs a step, and tells how far it moved one of the counters of /proc/self/io.
fn counted<T>(counter: &str, step: impl FnOnce() -> Result<T>) -> Result<(T, usize)> {
    let before = figure("io", counter);
    Ok((step()?, figure("io", counter) - before))
}

#[test]
fn a_file_has_the_bytes_that_one_rank_writes() {
    on_ranks(&[2, 3, 4], || {
        let (world, shared) = (Ranks::world()?, path("shared"));
        for write in WRITERS {
            let expected = written_alone(&world, write)?;
            for cpu in every_grid(&world, 4) {
                let u = links(&cpu)?;
                let most = size_of_val(u.packed()) + (8 << 10);
                let ((), written) = counted("wchar", || write(&shared, &u.local()))?;
                assert!(fs::read(&shared).unwrap() == expected && written < most, "{cpu:?}");

                let reader = Reader::open(&shared)?;
                let (back, read) = counted("rchar", || reader.read::<Links<f64>, _>(&cpu))?;
                assert!(back.packed() == u.packed() && read < most, "{read} bytes on {cpu:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn files_in_other_orders_find_their_ranks() {
    on_ranks(&[2, 3, 4], || {
        let (world, u) = (Ranks::world()?, links(&Cpu::new())?);
        let reals = u.to_reals()?;
        let transposed = lattice(&[4, 8, 6, 4, 72]);
        let in_fortran_order = (0..transposed.volume()).map(|index| {
            let [t, z, y, x, k] = transposed.coordinates(index).unwrap()[..] else { panic!() };
            reals[u.geometry().index([x, y, z, t]).unwrap() * 72 + k]
        });
        let in_fortran_order = encode(&in_fortran_order.collect::<Vec<_>>(), 8, false);
        let options = latsum::io::ReadOptions::new();
        for (bytes, options) in [
            (openqcd(&u), options.clone()),
            (hirep(3, EXTENTS, latsum::qcd::plaquette(&u)?.all, &reals), options.clone()),
            (
                with_axes("txyz,x,t,z,y", EXTENTS, &reals, false),
                options.clone().with_axes("txyz,x,t,z,y".parse()?),
            ),
            (npy("<f8", true, transposed.extents(), &in_fortran_order), options.with_site_axes(1)),
        ] {
            let reader = Reader::open_with(save(&world, &bytes), &options)?;
            for cpu in every_grid(&world, 4) {
                assert!(reader.read::<Links<f64>, _>(&cpu)?.to_reals()? == reals, "{cpu:?}");
            }
        }

        for even_only in [false, true] {
            let spinors = &reals[..u.geometry().volume() * if even_only { 12 } else { 24 }];
            let reader = Reader::open(save(&world, &openqcd_spinors(EXTENTS, even_only, spinors)))?;
            for cpu in [world.cpu()?, world.clone().with_grid([1, 1, world.size(), 1])?.cpu()?] {
                assert!(reader.read::<Vec<f64>, _>(&cpu)?.to_reals()? == spinors, "{cpu:?}");
            }
        }

        // These sites are too large to be read whole.
        let reals: Vec<_> = (0..4 * 5 * 40_000).map(f64::from).collect();
        let file = save(&world, &npy("<f8", false, &[5, 4, 40_000], &encode(&reals, 8, false)));
        let reader = Reader::open_with(file, &latsum::io::ReadOptions::new().with_site_axes(1))?;
        for cpu in every_grid(&world, 2) {
            assert!(reader.read::<Vec<f64>, _>(&cpu)?.to_reals()? == reals, "{cpu:?}");
        }
        Ok(())
    });
}

#[test]
fn damage_on_one_rank_is_an_error_on_all() {
    on_ranks(&[4], || {
        let ranks = Ranks::world()?;
        let cpu = ranks.cpu()?;
        let read = |path| Reader::open(path)?.read_with_checksum::<Links<f64>, _>(&cpu);
        for write in &WRITERS[..2] {
            let mut bytes = written_alone(&ranks, *write)?;
            assert_eq!(read(save(&ranks, &bytes))?.1, Checksum::Ok);

            let reader = Reader::open(save(&ranks, &bytes))?;
            if ranks.rank() == 3 {
                save(&ranks, &bytes[..9000]);
            }
            assert_error(reader.read::<Links<f64>, _>(&cpu), "3/copy: failed to fill whole buffer");

            bytes[300_001] ^= 1;
            assert_error(read(save(&ranks, &bytes)), "the header's checksum is");
        }
        let name = format!("{}/copy", if ranks.rank() == 2 { 9 } else { ranks.rank() });
        assert_error(ranks.agree(Reader::open(path(&name))), "9/copy: No such file");
        Ok(())
    });
}

#[test]
fn a_write_that_fails_on_one_rank_leaves_nothing() {
    on_ranks(&[3], || {
        let ranks = Ranks::world()?;
        let (u, folder) = (links(&ranks.cpu()?)?, path("out"));
        assert_error(write_npy(folder.join("u"), &u), "No such file");
        ranks.agree(Ok::<_, latsum::Error>(()))?;
        fs::create_dir_all(&folder).unwrap();
        // As if the last rank had another file system.
        let seen = if u.backend().ranks().rank() == 2 { path("u") } else { folder.join("u") };
        assert_error(write_npy(seen, &u), "No such file");
        ranks.agree(Ok::<_, latsum::Error>(()))?;
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
        Ok(())
    });
}

#[test]
fn parts_of_different_files_are_not_mixed() {
    on_ranks(&[3], || {
        let ranks = Ranks::world()?;
        let (cpu, rank) = (ranks.cpu()?, ranks.rank());
        let (own, u) = (path(&format!("field.{rank}")), links(&cpu)?);
        assert_error(write_npy(&own, &u), "differ in the file that they write");
        let entry = [("BETA", ["6", "6", "6.5"][rank])];
        assert_error(write_nersc(path("u"), &u, &entry), "differ in the header that they write");

        // Copies may have any name.
        write_npy(&own, &links(&Cpu::new())?)?;
        let read = |path: &PathBuf| Reader::open(path)?.read::<Links<f64>, _>(&cpu);
        assert!(read(&own)?.packed() == u.packed());

        // This bit lies in the box of rank 0, which is not the rank whose copy has it.
        let mut bytes = fs::read(&own).unwrap();
        bytes[1001] ^= u8::from(rank == 2);
        let error = read(&save(&ranks, &bytes)).unwrap_err().to_string();
        let [first, last] = ["0/copy", "2/copy"].map(|name| path(name).display().to_string());
        assert_eq!(
            error,
            format!(
                "the ranks differ in the contents of a file: rank 0 has {first}, and rank 2 has {last}"
            )
        );

        write_nersc(&own, &links(&Cpu::new())?, &entry)?;
        assert_error(read(&own), "differ in the header of a file");
        Ok(())
    });
}
