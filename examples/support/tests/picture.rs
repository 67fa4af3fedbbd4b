//! Saves a picture and decodes it again, to see where each value landed
//! and in which colour.

use std::io::Cursor;

use seamline_example_support::Picture;

#[test]
fn panels_land_in_place_with_y_upwards() {
    let mut picture = Picture::new(3, 3);
    picture.paint(1, 0, 2, 2, (10.0, 20.0), |x, y| match (x < 0.5, y > 0.5) {
        (true, true) => Some(99.0),
        (true, false) => Some(10.0),
        (false, true) => Some(f64::NAN),
        (false, false) => None,
    });
    picture.paint(2, 2, 5, 5, (0.0, 1.0), |_, _| Some(1.0));
    let file = tempfile::NamedTempFile::new().unwrap();
    picture.save(&file).unwrap();

    let bytes = Cursor::new(std::fs::read(&file).unwrap());
    let mut pixels = [[0; 3]; 9];
    png::Decoder::new(bytes).read_info().unwrap().next_frame(pixels.as_flattened_mut()).unwrap();
    let (white, red, low, high) = ([255; 3], [255, 0, 0], [68, 1, 84], [253, 231, 37]);
    assert_eq!(pixels, [white, high, red, white, low, white, white, white, high]);
}
