//! The algorithm-refinement example: finite volumes, and walkers where molecules are few.
//! Its README derives the tolerances.

use std::f64::consts::TAU;

use seamline_tests::Job;

const STANDARD_ERRORS: f64 = 4.0;

/// One line of `counts.txt`.
#[derive(PartialEq)]
struct Snapshot {
    window: usize,
    walkers: f64,
    counts: Vec<f64>,
    covered: Vec<bool>,
}

fn job(settings: &[&str]) -> Job {
    let job = Job::from_file("examples/algorithm-refinement/case.toml");
    settings.iter().fold(job, |job, setting| job.set(setting))
}

/// Runs the job, and checks in each snapshot that no molecule has come or gone.
fn history(job: Job) -> Vec<Snapshot> {
    let outcome = job.succeeds();
    let text = std::fs::read_to_string(outcome.output().join("counts.txt")).unwrap();
    let snapshot = |line: &str| {
        let (covered, numbers): (Vec<_>, Vec<f64>) = line
            .split(' ')
            .map(|word| (word.ends_with('*'), word.trim_end_matches('*').parse::<f64>().unwrap()))
            .unzip();
        let (counts, covered) = (numbers[2..].to_vec(), covered[2..].to_vec());
        Snapshot { window: numbers[0] as usize, walkers: numbers[1], counts, covered }
    };
    let history: Vec<_> = text.lines().map(snapshot).collect();
    let (total, mut drift) = (history[0].walkers, 0f64);
    for Snapshot { window, walkers, counts, covered } in &history {
        let bare = counts.iter().zip(covered).filter(|(_, is_covered)| !**is_covered);
        for sum in [walkers + bare.map(|(count, _)| count).sum::<f64>(), counts.iter().sum()] {
            assert!((sum / total - 1.0).abs() < 1e-13, "{sum} of {total} after window {window}");
            drift = drift.max((sum / total - 1.0).abs());
        }
    }
    println!("{total} molecules, kept to {drift:.1e}");
    history
}

/// The four cells round one of a periodic square.
fn neighbours(cell: usize, side: usize) -> [usize; 4] {
    let (i, j) = (cell % side, cell / side);
    [(1, 0), (side - 1, 0), (0, 1), (0, side - 1)]
        .map(|(di, dj)| (i + di) % side + side * ((j + dj) % side))
}

/// Steps of the finite volumes without their noise.
fn diffuse(u: &mut Vec<f64>, rate: f64, steps: usize) {
    let side = u.len().isqrt();
    let round: Vec<_> = (0..u.len()).map(|cell| neighbours(cell, side)).collect();
    for _ in 0..steps {
        let next = |(own, &[a, b, c, d]): (&f64, &[usize; 4])| {
            own + rate * (u[a] + u[b] + u[c] + u[d] - 4.0 * own)
        };
        *u = u.iter().zip(&round).map(next).collect();
    }
}

#[test]
fn the_cloud_follows_the_heat_equation_through_every_regrid() {
    const SIDE: usize = 64;
    const RATE: f64 = 0.05;
    let place = |cell: usize| [cell % SIDE, cell / SIDE].map(|n| n as f64 + 0.5 - 32.0);
    let exact = |window: usize| -> Vec<f64> {
        let variance = 16.0 + 2.0 * RATE * window as f64;
        let bell = |x: f64| (-0.5 * x * x / variance).exp() / (TAU * variance).sqrt();
        let images = |x: f64| bell(x - 64.0) + bell(x) + bell(x + 64.0);
        let count = |cell| 2.0 + 60_000.0 * place(cell).map(images).iter().product::<f64>();
        (0..SIDE * SIDE).map(count).collect()
    };
    let rings = |counts: &[f64]| {
        let mut sums = [0.0; 8];
        for (cell, count) in counts.iter().enumerate() {
            let [x, y] = place(cell);
            sums[(x.hypot(y) as usize / 4).min(7)] += count;
        }
        sums
    };
    let history = history(job(&["run.end=400"]));

    let turned = |to: bool| -> usize {
        let pairs =
            history[1..].windows(2).flat_map(|two| two[0].covered.iter().zip(&two[1].covered));
        pairs.filter(|&(&old, &new)| old != to && new == to).count()
    };
    println!("{} cells turned into walkers, and {} back", turned(true), turned(false));
    assert!(turned(true) > 0 && turned(false) > 0, "the region must both grow and shrink");

    let mut scheme = exact(0);
    for window in [200, 400] {
        diffuse(&mut scheme, RATE, 200);
        let snapshot = history.iter().find(|snapshot| snapshot.window == window).unwrap();
        let [found, exact, scheme] = [&snapshot.counts, &exact(window), &scheme].map(|u| rings(u));
        for ring in 0..found.len() {
            let (found, exact, scheme) = (found[ring], exact[ring], scheme[ring]);
            let error = (exact / (1.0 - 4.0 * RATE)).sqrt();
            let allowed = STANDARD_ERRORS * error + (scheme - exact).abs();
            let verdict = format!(
                "window {window}, ring {ring}: {found:.0} for {exact:.0} ± {allowed:.0}, with the standard error {error:.0}"
            );
            println!("{verdict}");
            assert!((found - exact).abs() < allowed, "{verdict}");
        }
    }
}

/// The standard error of the mean square deviation of some cells, over snapshots `gap` steps apart.
fn error_of_variance(
    cells: &[usize],
    side: usize,
    mean: f64,
    rate: f64,
    [snapshots, gap]: [usize; 2],
) -> f64 {
    let offset = |a: usize, b: usize| (a + side - b) % side;
    let mut pairs = vec![0.0; side * side];
    for (a, b) in cells.iter().flat_map(|a| cells.iter().map(move |b| (a, b))) {
        pairs[offset(a % side, b % side) + side * offset(a / side, b / side)] += 1.0;
    }
    let mut correlation = vec![-1.0 / pairs.len() as f64; pairs.len()];
    correlation[0] += 1.0;
    let mut sum = 0.0;
    for lag in 0..snapshots {
        let covariances = correlation.iter().map(|g| 2.0 * (mean * g).powi(2) + mean * g);
        let times = if lag == 0 { snapshots } else { 2 * (snapshots - lag) };
        sum += times as f64 * covariances.zip(&pairs).map(|(c, pairs)| c * pairs).sum::<f64>();
        diffuse(&mut correlation, rate, gap);
    }
    sum.sqrt() / (snapshots * cells.len()) as f64
}

#[test]
fn the_variance_is_right_on_both_sides_of_a_frozen_interface() {
    const SIDE: usize = 32;
    const RATE: f64 = 0.004;
    let walkers = ["cloud=0", "background=20", "threshold=12.5", "frozen=true"];
    let mut job = job(&["run.end=2000"]);
    for setting in walkers {
        job = job.set(&format!("blocks.walkers.params.{setting}"));
    }
    for block in ["volumes", "walkers"] {
        job = job.set(&format!("blocks.{block}.params.cells={SIDE}"));
        job = job.set(&format!("blocks.{block}.params.diffusivity={RATE}"));
    }
    let mut history = history(job);
    history.retain(|snapshot| snapshot.window > 400);
    let Snapshot { counts, covered, .. } = &history[0];
    assert!(history.iter().all(|snapshot| snapshot.covered == *covered), "the region has moved");
    let mean = counts.iter().sum::<f64>() / counts.len() as f64;
    let expected = mean * (1.0 - 1.0 / counts.len() as f64);
    let gap = history[1].window - history[0].window;

    for (name, kind) in [
        ("walkers, inside", (true, false)),
        ("walkers, at the interface", (true, true)),
        ("volumes, at the interface", (false, true)),
        ("volumes, inside", (false, false)),
    ] {
        let is_at_interface = |n| neighbours(n, SIDE).iter().any(|&m| covered[m] != covered[n]);
        let cells: Vec<_> =
            (0..counts.len()).filter(|&n| (covered[n], is_at_interface(n)) == kind).collect();
        assert!(cells.len() >= 100, "{name}: only {} cells", cells.len());
        let samples = history.iter().flat_map(|its| cells.iter().map(|&cell| its.counts[cell]));
        let squares: f64 = samples.map(|count| (count - mean).powi(2)).sum();
        let ratio = squares / (history.len() * cells.len()) as f64 / expected;
        let error = error_of_variance(&cells, SIDE, mean, RATE, [history.len(), gap]) / expected;
        let verdict = format!(
            "{name}: {} cells have {ratio:.4} of the variance, with the standard error {error:.4}",
            cells.len()
        );
        println!("{verdict}");
        assert!((ratio - 1.0).abs() < 0.01 + STANDARD_ERRORS * error, "{verdict}");
    }
}

#[test]
fn the_counts_have_the_same_bits_on_other_ranks() {
    let [one, many] = [(1, 1), (2, 3)].map(|(volumes, walkers)| {
        history(job(&["run.end=60"]).ranks("volumes", volumes).ranks("walkers", walkers))
    });
    assert!(one[1].covered != one[3].covered, "the region must move");
    assert!(one == many, "the counts differ");
}
