//! Values in one rank's memory: sums that lose nothing between patches, and the checks that keep a
//! solver's array from being read out of bounds.

use std::sync::Arc;

use fastrand::Rng;
use seamline_blocks::{
    AnyField, Arena, Centring, DataType, FloorPlan, Grid, Header, Home, Rank, Region, Result, Side,
    SolverArray, Sum, Zone, chop, reduce_locally,
};

fn grid(dim: usize, cells: Region, max_patch: usize) -> Grid {
    let zones = vec![Zone::new(cells)];
    let patches = chop(&[(0, cells)], [max_patch; 3]).unwrap();
    let home = Home::new(Rank(0), Arena::new().unwrap(), 1);
    Grid::new(home, Arc::new(FloorPlan::new(dim, zones, patches).unwrap()), Vec::new())
}

/// The sum of terms that each lie in a patch of their own.
fn sum(terms: &[f64]) -> f64 {
    let grid = grid(1, Region::new([0], [terms.len() as i32 - 1]), 1);
    let field = AnyField::allocate(&grid, Header::new("u", DataType::F64), Side::Host, 1).unwrap();
    let field = field.typed::<f64>().unwrap();
    let totals = reduce_locally(&field.read().unwrap(), |[i, ..], _| Sum(terms[i as usize]));
    totals.unwrap().result::<Sum>().0
}

#[test]
fn a_sum_over_patches_is_rounded_once() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        // Whole multiples of one power of two, which i128 adds exactly.
        let unit = 2f64.powi(rng.i32(-1000..880));
        let whole: Vec<_> = (0..rng.usize(1..40))
            .map(|_| i128::from(rng.i64(-1 << 52..1 << 52)) << rng.u32(..65))
            .collect();
        let mut terms: Vec<_> = whole.iter().map(|&n| n as f64 * unit).collect();
        // Pairs of any size that cancel.
        for _ in 0..5 {
            let any = f64::from_bits(rng.u64(..f64::INFINITY.to_bits()));
            terms.extend([any, -any]);
        }
        rng.shuffle(&mut terms);
        assert_eq!(sum(&terms), whole.iter().sum::<i128>() as f64 * unit, "{terms:?}");
    }
}

#[test]
fn sums_hold_at_the_ends_of_the_range() {
    let (tiny, half) = (f64::from_bits(1), f64::EPSILON / 2.0);
    for (terms, due) in [
        (&[f64::MAX, f64::MAX, -f64::MAX][..], f64::MAX),
        (&[f64::MAX, f64::MAX], f64::INFINITY),
        (&[tiny, 1e300, tiny, -1e300], 2.0 * tiny),
        (&[1.0, half], 1.0),
        (&[1.0, half, tiny], 1.0 + f64::EPSILON),
        (&[-1.0, -half, -tiny], -1.0 - f64::EPSILON),
        (&[f64::NEG_INFINITY, 1.0], f64::NEG_INFINITY),
    ] {
        assert_eq!(sum(terms), due, "{terms:?}");
    }
    assert!(sum(&[f64::INFINITY, f64::NEG_INFINITY]).is_nan() && sum(&[1.0, f64::NAN]).is_nan());
}

#[test]
fn a_sum_over_nodes_ignores_the_order_of_the_patches() {
    let mut rng = Rng::with_seed(3);
    let (home, zones) =
        (Home::new(Rank(0), Arena::new().unwrap(), 1), [Zone::new(Region::new([0; 3], [11; 3]))]);
    for _ in 0..100 {
        // Uneven patches with holes between them, so that many own nodes on their high sides.
        let mut patches = chop(&[(0, zones[0].cells)], [12, 12, 6]).unwrap();
        let lid = patches.pop().unwrap();
        let small = chop(&[(0, lid.cells)], [3, 4, 6]).unwrap();
        for mut patch in small {
            patch.cells.lo[1] += rng.i32(0..4);
            patches.extend(rng.bool().then_some(patch));
        }
        // The bulk is left at 0, so that it does not drown the rounding of the few between.
        let term = |n| if n / 169 == 6 { (rng.f64() - 0.5) / 3.0 } else { 0.0 };
        let terms: Vec<_> = (0..13 * 13 * 13).map(term).collect();
        let sums = [(); 2].map(|()| {
            rng.shuffle(&mut patches);
            let plan = FloorPlan::new(3, zones.to_vec(), patches.clone()).unwrap();
            let grid = Grid::new(home.clone(), Arc::new(plan), Vec::new());
            let header = Header { centring: Centring::Node, ..Header::new("u", DataType::F64) };
            let field =
                AnyField::allocate(&grid, header, Side::Host, 1).unwrap().typed::<f64>().unwrap();
            let term = |[i, j, k]: [i32; 3]| Sum(terms[(i + 13 * (j + 13 * k)) as usize]);
            reduce_locally(&field.read().unwrap(), |at, _| term(at)).unwrap().result::<Sum>()
        });
        assert_eq!(sums[0], sums[1]);
    }
}

/// A field of 4 by 3 cells in `array`.
fn wrap(array: SolverArray) -> Result<AnyField> {
    let grid = grid(2, Region::new([0, 0], [3, 2]), 4);
    AnyField::wrap(&grid, Header::new("u", DataType::I32), Side::Host, vec![array])
}

fn counting(len: i32) -> SolverArray {
    (0..len).collect::<Vec<_>>().into()
}

#[test]
fn an_array_that_is_accepted_is_read_in_bounds() {
    let (mut rng, mut accepted) = (Rng::with_seed(2), 0);
    for _ in 0..3000 {
        let (len, first, strides) =
            (rng.i32(1..60), rng.i32(0..30), [(); 2].map(|_| rng.i32(-9..10)));
        let array = counting(len).first(first as usize).strides(&strides.map(|n| n as isize));
        let Ok(field) = wrap(array) else { continue };
        accepted += 1;
        let (field, mut seen) = (field.typed::<i32>().unwrap(), Vec::new());
        for patch in field.read().unwrap().patches() {
            for at @ [i, j, _] in patch.region().indices() {
                let offset = first + i * strides[0] + j * strides[1];
                assert!((0..len).contains(&offset) && !seen.contains(&offset));
                assert_eq!(patch[at], offset);
                seen.push(offset);
            }
        }
    }
    assert!(accepted > 100, "{accepted}");
}

#[test]
fn arrays_that_do_not_fit_are_refused() {
    for (array, problem) in [
        (counting(11), "has 11 values"),
        (counting(13), "has 13 values"),
        (counting(0), "has 0 values"),
        (counting(12).first(1), "takes values 1 to 12"),
        (counting(12).first(usize::MAX), "has 12 values"),
        (counting(12).strides(&[-1, 4]), "takes values -3 to 8"),
        (counting(12).strides(&[1, 3]), "overlaps itself"),
        (counting(12).strides(&[0, 4]), "overlaps itself"),
        (counting(12).strides(&[1, isize::MIN]), "has 12 values"),
        (counting(12).strides(&[1]), "has strides [1], but the shape [4, 3]"),
        (counting(12).shape(&[3, 4]), "has shape [3, 4], but needs [4, 3]"),
        (vec![0f32; 12].into(), "holds f32, not i32"),
    ] {
        let error = wrap(array).expect_err(problem).to_string();
        assert!(error.contains(problem), "{problem:?} is missing from: {error}");
    }
}
