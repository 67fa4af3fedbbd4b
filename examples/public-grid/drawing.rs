//! A picture of how the zones were dealt: their grid lines, in one colour for each program.
//! The view is along z and a little from the side, so that depth shows.

use seamline::Nodes;
use seamline_example_support::Picture;

const PIXELS: usize = 360;

/// Draws every edge of every cell.
pub fn grid_lines(zones: &[Nodes]) -> Picture {
    let view = |[x, y, z]: [f64; 3]| [x + 0.4 * z, -y - 0.3 * z];
    let seen = || zones.iter().flat_map(Nodes::positions).map(|&point| view(point));
    let low = [0, 1].map(|n| seen().map(|point| point[n]).fold(f64::INFINITY, f64::min));
    let span = seen().map(|[x, y]| (x - low[0]).max(y - low[1])).fold(0.0, f64::max);
    let pixel = |point| [0, 1].map(|n| (view(point)[n] - low[n]) / span * (PIXELS - 1) as f64);

    let mut picture = Picture::new(PIXELS, PIXELS);
    for (number, zone) in zones.iter().enumerate() {
        let shade = Some([0.1, 0.7][number % 2]);
        let mut nodes = zone.cells();
        nodes.hi[..zone.dim()].iter_mut().for_each(|last| *last += 1);
        for at @ [i, j, k] in nodes.indices() {
            let ends = [[i + 1, j, k], [i, j + 1, k], [i, j, k + 1]];
            for end in ends.into_iter().filter(|&end| nodes.contains(end)) {
                let (a, b) = (pixel(zone.at(at)), pixel(zone.at(end)));
                let dots = (b[0] - a[0]).hypot(b[1] - a[1]) as u32 + 1;
                for along in (0..=dots).map(|dot| f64::from(dot) / f64::from(dots)) {
                    let [x, y] = [0, 1].map(|n| (a[n] + along * (b[n] - a[n])).round() as usize);
                    picture.paint(x, y, 1, 1, (0.0, 1.0), |_, _| shade);
                }
            }
        }
    }
    picture
}
