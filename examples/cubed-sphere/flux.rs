//! Upwind finite-volume fluxes, of second order everywhere and third along a zone's grid lines.
//! Both zones at a seam work out its flux from the same numbers, so no mass is lost there.

use seamline::{Index, View};

/// The net flux into a cell of a zone with `cells` cells along each side.
pub fn inflow(h: &View<'_, f64>, stream: &View<'_, f64>, [i, j, _]: Index, cells: i32) -> f64 {
    // The flow through a face is the stream function's step along it, so it has no divergence.
    let (sw, se) = (stream[[i, j]], stream[[i + 1, j]]);
    let (nw, ne) = (stream[[i, j + 1]], stream[[i + 1, j + 1]]);
    let row = [h[[i - 2, j]], h[[i - 1, j]], h[[i, j]], h[[i + 1, j]], h[[i + 2, j]]];
    let column = [h[[i, j - 2]], h[[i, j - 1]], h[[i, j]], h[[i, j + 1]], h[[i, j + 2]]];
    let along_i = flux(nw - sw, &row[..4], i, cells) - flux(ne - se, &row[1..], i + 1, cells);
    let along_j = flux(sw - se, &column[..4], j, cells) - flux(nw - ne, &column[1..], j + 1, cells);
    along_i + along_j
}

/// What `flow` carries through face number `face` of a grid line. `h` has two cells on either side.
fn flux(flow: f64, h: &[f64], face: i32, cells: i32) -> f64 {
    let (far, up, down, face_behind) =
        if flow > 0.0 { (h[0], h[1], h[2], face - 1) } else { (h[3], h[2], h[1], face + 1) };
    // Grid lines kink at a seam, so a stencil keeps to the zone of its upwind cell.
    let is_seam = |face| face == 0 || face == cells;
    let value = if is_seam(face) {
        1.5 * up - 0.5 * far
    } else if is_seam(face_behind) {
        0.5 * (up + down)
    } else {
        (5.0 * up + 2.0 * down - far) / 6.0
    };
    flow * value
}
