//! The catalysis example: a Rust gas over a C surface. Its README derives the tolerances.

use seamline_tests::Job;

use crate::kit::program;

const SITES: f64 = 32.0 * 32.0;
const VOLUME: f64 = 128.0 * 1000.0;
const MOLECULES: f64 = 10.0 * VOLUME;
const ADSORPTION: f64 = 0.04;
const DESORPTION: f64 = 0.2;
/// The windows after which the empty start is forgotten, to 1e-13.
const SETTLED: usize = 50;

/// The molecules in the gas and on the surface as each window opens.
fn histories(windows: usize, [gas, surface]: [usize; 2]) -> [Vec<f64>; 2] {
    let program = program("examples/catalysis/surface.c");
    let job = Job::from_file("examples/catalysis/case.toml")
        .set("run.build=[\"true\"]")
        .set(&format!("run.end={windows}"))
        .set(&format!("blocks.surface.command=[{program:?}]"));
    let outcome = job.ranks("gas", gas).ranks("surface", surface).succeeds();
    ["gas.txt", "surface.txt"].map(|file| {
        let text = std::fs::read_to_string(outcome.output().join(file)).unwrap();
        let history = Vec::from_iter(text.lines().map(|line| line.parse().unwrap()));
        assert_eq!(history.len(), windows);
        history
    })
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

#[test]
fn catalysis_keeps_its_molecules_and_settles_as_langmuir_says() {
    let [gas, surface] = histories(10_000, [1, 1]);
    for (free, held) in gas.iter().zip(&surface) {
        assert!((free + held - MOLECULES).abs() < 1e-13 * MOLECULES, "{free} + {held}");
    }

    let uptake = ADSORPTION * mean(gas[SETTLED..].iter().copied()) / VOLUME;
    let theta = uptake / (uptake + DESORPTION);
    let variance = theta * (1.0 - theta) / SITES;
    let coverage = || surface[SETTLED..].iter().map(|held| held / SITES);
    let (samples, r) = (coverage().len() as f64, (-uptake - DESORPTION).exp());

    let found = mean(coverage());
    let error = (variance / samples * (1.0 + r) / (1.0 - r)).sqrt();
    assert!((found - theta).abs() < 4.0 * error, "{found} is not {theta} ± {error}");
    let spread = mean(coverage().map(|share| (share - found).powi(2)));
    let error = variance * (2.0 / samples * (1.0 + r * r) / (1.0 - r * r)).sqrt();
    assert!((spread - variance).abs() < 4.0 * error, "{spread} is not {variance} ± {error}");

    for ranks in [[2, 3], [4, 2]] {
        assert_eq!(histories(200, ranks), [&gas[..200], &surface[..200]], "on {ranks:?} ranks");
    }
}
