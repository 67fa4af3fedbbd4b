//! Any number of reports of one value, thinned to what a plot can show.
//! Each stretch of reports keeps its lowest and its highest, so no spike is lost.

use serde::Serialize;

/// When a curve has this many stretches, neighbours merge.
const STRETCHES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Point {
    pub time: f64,
    pub value: f64,
}

/// Reports that follow each other.
#[derive(Clone, Copy, Default)]
struct Stretch {
    extremes: Option<[Point; 2]>,
    /// The first that is NaN or infinite.
    hole: Option<Point>,
}

impl Stretch {
    fn of(point: Point) -> Self {
        let finite = point.value.is_finite();
        Self { extremes: finite.then_some([point; 2]), hole: (!finite).then_some(point) }
    }

    fn and(self, later: Self) -> Self {
        let both = self.extremes.zip(later.extremes).map(|([low, high], [lower, higher])| {
            [
                if lower.value < low.value { lower } else { low },
                if higher.value >= high.value { higher } else { high },
            ]
        });
        Self { extremes: both.or(self.extremes).or(later.extremes), hole: self.hole.or(later.hole) }
    }
}

/// What is kept of one reported value.
#[derive(Default, Serialize)]
pub struct Curve {
    pub reports: u64,
    /// Those that the block left out.
    pub skipped: u64,
    pub not_finite: u64,
    /// Of the finite ones.
    pub least: Option<f64>,
    pub most: Option<f64>,
    pub first: Option<Point>,
    pub last: Option<Point>,
    #[serde(skip)]
    stretches: Vec<Stretch>,
    /// How often the stretches have doubled in length.
    #[serde(skip)]
    merges: u32,
}

impl Curve {
    pub fn add(&mut self, point: Point) {
        if self.reports >> self.merges == STRETCHES as u64 {
            self.stretches = self.stretches.chunks(2).map(|pair| pair[0].and(pair[1])).collect();
            self.merges += 1;
        }
        match self.stretches.get_mut((self.reports >> self.merges) as usize) {
            Some(stretch) => *stretch = stretch.and(Stretch::of(point)),
            None => self.stretches.push(Stretch::of(point)),
        }
        self.reports += 1;
        self.first.get_or_insert(point);
        self.last = Some(point);
        if point.value.is_finite() {
            self.least = Some(self.least.map_or(point.value, |least| least.min(point.value)));
            self.most = Some(self.most.map_or(point.value, |most| most.max(point.value)));
        } else {
            self.not_finite += 1;
        }
    }

    /// Whether some reports are not among the points.
    pub fn is_thinned(&self) -> bool {
        self.merges > 0
    }

    /// The points to draw, in order. One that is not finite stands for a break in the line.
    pub fn points(&self) -> Vec<Point> {
        let inner = self.stretches.iter().flat_map(|stretch| {
            let mut points: Vec<_> = stretch.extremes.into_iter().flatten().collect();
            points.extend(stretch.hole);
            points.sort_by(|a, b| a.time.total_cmp(&b.time));
            points
        });
        let mut points: Vec<_> = self.first.into_iter().chain(inner).chain(self.last).collect();
        points.dedup_by_key(|point| [point.time, point.value].map(f64::to_bits));
        points
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn curve(values: impl IntoIterator<Item = f64>) -> Curve {
        let mut curve = Curve::default();
        for (time, value) in values.into_iter().enumerate() {
            curve.add(Point { time: time as f64, value });
        }
        curve
    }

    #[test]
    fn a_short_curve_keeps_every_point() {
        let points = curve([3.0, f64::INFINITY, 1.0, 1.0]).points();
        assert!(points.iter().map(|point| point.value).eq([3.0, f64::INFINITY, 1.0, 1.0]));
    }

    #[test]
    fn thinning_keeps_spikes_holes_and_ends() {
        let curve = curve((0..2_000_000).map(|n| match n {
            777_777 => 50.0,
            777_778 => -50.0,
            1_234_567 => f64::NAN,
            _ => f64::from(n % 7),
        }));
        let points = curve.points();
        assert!(points.len() <= 2 * STRETCHES + 3);
        assert!(points.is_sorted_by_key(|point| point.time));
        for time in [0.0, 777_777.0, 777_778.0, 1_234_567.0, 1_999_999.0] {
            assert!(points.iter().any(|point| point.time == time), "{time} is lost");
        }
        assert_eq!((curve.least, curve.most, curve.not_finite), (Some(-50.0), Some(50.0), 1));
    }
}
