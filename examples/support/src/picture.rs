//! Pictures of scalar fields: panels in the viridis colour map on a white background,
//! saved as PNG.

use std::io;
use std::path::Path;

/// Outside the colour map, so that a value that is not a number stands out.
const NAN_COLOUR: [u8; 3] = [255, 0, 0];

/// An image that is painted one panel at a time.
#[derive(Clone, Debug)]
pub struct Picture {
    width: usize,
    height: usize,
    pixels: Vec<[u8; 3]>,
}

impl Picture {
    /// A white picture, with its size in pixels.
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, height, pixels: vec![[255; 3]; width * height] }
    }

    /// Paints a panel of `w` by `h` pixels whose top left corner lies `x0` pixels from the
    /// picture's left edge and `y0` from its top. What falls outside the picture is dropped.
    ///
    /// `value` gets each pixel's centre, from 0 to 1 across the panel with y upwards; `None`
    /// leaves the pixel as it is. `range` holds the values at the ends of the colour map.
    pub fn paint(
        &mut self,
        x0: usize,
        y0: usize,
        w: usize,
        h: usize,
        range: (f64, f64),
        value: impl Fn(f64, f64) -> Option<f64>,
    ) {
        for row in 0..h.min(self.height.saturating_sub(y0)) {
            let y = 1.0 - (row as f64 + 0.5) / h as f64;
            for column in 0..w.min(self.width.saturating_sub(x0)) {
                if let Some(value) = value((column as f64 + 0.5) / w as f64, y) {
                    self.pixels[(y0 + row) * self.width + x0 + column] = colour(value, range);
                }
            }
        }
    }

    /// Writes the picture as a PNG file.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let side = |pixels| u32::try_from(pixels).map_err(io::Error::other);
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, side(self.width)?, side(self.height)?);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        std::fs::write(path, bytes)
    }
}

fn colour(value: f64, (low, high): (f64, f64)) -> [u8; 3] {
    if value.is_nan() {
        return NAN_COLOUR;
    }
    let share = if low == high { 0.5 } else { (value - low) / (high - low) };
    colorous::VIRIDIS.eval_continuous(share.clamp(0.0, 1.0)).as_array()
}
