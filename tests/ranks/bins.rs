//! Bins and bases have the bits that one process gets.

use latsum::{
    Backend, Complex64, Coordinates, Cpu, Field, Geometry, Lattice, Neighbours, Parity, Partition,
    Ranks, Result, basis, site_fn, slice_block_inner_product,
};

use crate::{assert_error, emulator, every_grid, in_process, lattice, on_ranks};

type Pair<B> = Field<[Complex64; 2], B>;

/// Shortest round-trip digits tell all bits apart.
fn shared<B: Backend>(backend: &B, sites: &Geometry) -> Result<String> {
    let fields: Vec<_> =
        (0..9).map(|seed| Pair::gaussian(backend, sites, seed)).collect::<Result<_>>()?;
    // No pair of doubles holds the sums of this.
    let wide = |x: &[usize]| {
        (x[1] as f64 * 70.0 + x[0] as f64 * 9.0 - 400.0).exp2() * [1.1, -1.1][x[1] % 2]
    };
    let (wide, index) = (
        Field::from_fn(backend, sites, wide)?,
        Field::from_fn(backend, sites, |x| (x[0] * x[1] % 5) as f32)?,
    );
    let last = sites.extents().len() - 1;
    let stencil = site_fn!(
        [x = &fields[0], w = Neighbours(&wide), at = Coordinates],
        (at.along(1), x[0] * w.shift(1, 2).get())
    );
    let mut y = fields[8].to_field()?;
    basis::axpy(&mut y, &[0.3, -2.0], &fields[..2])?;
    Ok(format!(
        "{:?}",
        (
            (
                wide.sum_by(&Partition::axes([0]))?.to_reals()?,
                y.norm2_by(&Partition::axes([last, 0]))?.to_reals()?
            ),
            (wide.indexed_sum(&index, 6)?.to_reals()?, stencil.indexed_sum(12)?.to_reals()?),
            slice_block_inner_product(
                &fields,
                &fields[..3],
                last,
                &[vec![1; last], vec![0; last]]
            )?,
        )
    ))
}

fn blocked<B: Backend>(backend: &B, sites: &Geometry, blocks: &[usize]) -> Result<String> {
    let mut fields: Vec<_> =
        (0..3).map(|seed| Pair::gaussian(backend, sites, seed)).collect::<Result<_>>()?;
    let mut fine = Pair::uniform(backend, sites, 4)?;
    basis::rotate(&mut fields, &[[1.0, 2.0, 3.0]])?;
    basis::orthonormalize(&mut fields, blocks)?;
    let mut coarse = Field::<[Complex64; 3], _>::zeros(backend, fine.shape().coarsened(blocks)?)?;
    basis::project(&mut coarse, &fine, &fields)?;
    basis::promote(&mut fine, &coarse, &fields)?;
    let sums = fine.inner_product_by(&fields[1], &Partition::blocks(blocks))?;
    // A coarse field is like any other.
    let hopped =
        site_fn!([sums = &sums, coarse = Neighbours(&coarse)], sums * coarse.shift(1, 1).get()[0])
            .run()?;
    Ok(format!(
        "{:?}",
        (coarse.to_reals()?, fine.to_reals()?, sums.to_field()?.to_reals()?, hopped)
    ))
}

#[test]
fn shared_bins_do_not_depend_on_the_split() {
    on_ranks(&[2, 3, 4], || {
        let (world, half) = (Ranks::world()?, lattice(&[8, 12]).checkerboard(Parity::Odd)?);
        for sites in [lattice(&[7, 5]), half.with_fifth_dimension(3)?, half] {
            let expected = shared(&Cpu::new(), &sites)?;
            for cpu in every_grid(&world, 2) {
                assert!(shared(&cpu, &sites)? == expected, "{sites} on {cpu:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn blocks_do_not_depend_on_the_split() {
    on_ranks(&[2, 3, 4], || {
        let (world, half) = (Ranks::world()?, lattice(&[24, 48]).checkerboard(Parity::Odd)?);
        // Alone, the coarse lattices would be cut elsewhere, or along another direction.
        for (sites, blocks) in
            [(half.whole(), &[2, 4][..]), (half.with_fifth_dimension(2)?, &[2, 2, 4])]
        {
            let expected = blocked(&Cpu::new(), &sites, blocks)?;
            for cpu in every_grid(&world, 2).into_iter().chain([world.cpu()?]) {
                assert!(blocked(&cpu, &sites, blocks)? == expected, "{sites} on {cpu:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn gpus_and_cpus_share_bins() {
    on_ranks(&[2], || {
        in_process::load(&emulator::FOLDER);
        fn both(backend: &impl Backend) -> Result<[String; 2]> {
            Ok([
                shared(backend, &lattice(&[8, 12]))?,
                blocked(backend, &lattice(&[8, 12]), &[2, 3])?,
            ])
        }
        let ranks = Ranks::world()?;
        let found = if ranks.rank() == 0 { both(&ranks.gpu()?) } else { both(&ranks.cpu()?) };
        assert!(found? == both(&Cpu::new())?);
        Ok(())
    });
}

#[test]
fn blocks_are_right_or_name_the_splits_that_work() {
    on_ranks(&[1, 2, 3, 4], || {
        let world = Ranks::world()?;
        let sums = |cpu: &Cpu| {
            let times = Field::from_fn(cpu, lattice(&[4, 4, 4, 12]), |x| x[3] as f64)?;
            times.sum_by(&Partition::blocks([2, 2, 2, 3]))?.to_reals()
        };
        let along_t = world.clone().with_grid([1, 1, 1, world.size()])?.cpu()?;
        match world.size() {
            3 => assert_error(sums(&world.cpu()?), "the most that can is 2, as 1.1.1.2, "),
            _ => assert_eq!(
                sums(&world.cpu()?)?,
                [24.0, 96.0, 168.0, 240.0].map(|sum| [sum; 8]).as_flattened()
            ),
        }
        if world.size() == 4 {
            assert_error(
                sums(&along_t),
                "must lie on one rank, so 4 ranks cannot split a 4x4x4x12 lattice as 1.1.1.4; they can as 1.1.2.2",
            );
        }
        Ok(())
    });
}

#[test]
fn a_stray_index_or_another_cut_is_an_error_on_every_rank() {
    on_ranks(&[2], || {
        let cpu = Ranks::world()?.cpu()?;
        let x = Field::from_fn(&cpu, lattice(&[24]), |x| x[0] as f64)?;
        assert_error(x.indexed_sum(&x, 23), "the index at [23] is 23");
        let (sums, mut alone) =
            (x.sum_by(&Partition::blocks([4]))?, Field::<f64, _>::zeros(&cpu, lattice(&[6]))?);
        assert_error(sums.inner_product(&alone), "expected a field on the box");
        assert_error(
            basis::project(&mut alone, &x, &[&x]),
            "`Shape::coarsened` gives a shape that fits",
        );
        assert_eq!(x.indexed_sum(&x, 24)?.peek([23])?, 23.0);
        Ok(())
    });
}
