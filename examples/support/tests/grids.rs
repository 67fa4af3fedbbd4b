//! Reads the public grids and checks them against what their files declare,
//! and reads small Plot3D files, whole and broken.

use seamline_example_support::{Zone, public_data, read_grid};
use serde_json::{Value, from_value};

fn read_bytes(bytes: &[u8]) -> Result<Vec<Zone>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_grid(&file).map_err(|error| error.to_string())
}

/// The coordinates of a node given by 1-based indices.
fn node(zones: &[Zone], name: &Value, index: &Value) -> [f64; 3] {
    let zone = zones.iter().find(|zone| *name == zone.name).unwrap();
    let [i, j, k] = from_value::<[usize; 3]>(index.clone()).unwrap().map(|index| index - 1);
    zone.xyz[i + zone.shape[0] * (j + zone.shape[1] * k)]
}

#[test]
fn cgns_zones_meet_where_their_files_say() {
    let Some(folder) = public_data("multiblock") else { return };
    for (grid, connections) in [("5blocks-struc", 22), ("bump_str", 4), ("self-looping-grid", 2)] {
        let zones = read_grid(folder.join(format!("{grid}.cgns"))).unwrap();
        let declared = std::fs::read(folder.join(format!("{grid}.connectivity.json"))).unwrap();
        let declared: Value = serde_json::from_slice(&declared).unwrap();
        let shapes = zones.iter().map(|zone| (zone.name.clone(), Value::from(zone.shape)));
        assert_eq!(Value::from_iter(shapes), declared["zones"]);
        assert!(zones.is_sorted_by_key(|zone| &zone.name));

        let seams = declared["connections"].as_array().unwrap();
        assert_eq!(seams.len(), connections);
        for seam in seams {
            let here = [0, 1].map(|end| node(&zones, &seam["zone"], &seam["range"][end]));
            let there = [0, 1].map(|end| node(&zones, &seam["donor"], &seam["donor_range"][end]));
            assert_ne!(here[0], here[1]);
            for (a, b) in here.as_flattened().iter().zip(there.as_flattened()) {
                assert!((a - b).abs() <= seam["max_gap"].as_f64().unwrap() + 1e-12, "{seam}");
            }
        }
    }
}

#[test]
fn the_plot3d_sphere_is_round() {
    let Some(path) = public_data("multiblock/even_sphere.fmt") else { return };
    let zones = read_grid(path).unwrap();
    assert_eq!(zones.iter().map(|zone| zone.shape).collect::<Vec<_>>(), [[5, 5, 1]; 6]);
    assert_eq!(zones[0].xyz[1][0], -0.6727127731440486);
    for [x, y, z] in zones.iter().flat_map(|zone| &zone.xyz) {
        assert!((x.hypot(*y).hypot(*z) - 1.0).abs() < 0.01, "{x} {y} {z}");
    }
}

#[test]
fn a_truncated_cgns_file_is_refused() {
    let Some(path) = public_data("multiblock/bump_str.cgns") else { return };
    let bytes = std::fs::read(path).unwrap();
    for length in [10, 1000, bytes.len() / 2, bytes.len() - 1] {
        let message = read_bytes(&bytes[..length]).unwrap_err();
        assert!(message.contains("cut short"), "{message}");
    }
}

#[test]
fn plot3d_takes_what_fortran_and_windows_write() {
    let text = "\u{feff}2\r\n2 2*1\r\n1,1,1\r\n0.5D+01\t-1d-1 3*1.0\r\n2*7 8 9\r\n";
    let zone = |name: &str, shape, xyz| Zone { name: name.into(), shape, xyz };
    let expected = vec![
        zone("zone-1", [2, 1, 1], vec![[5.0, 1.0, 1.0], [-0.1, 1.0, 7.0]]),
        zone("zone-2", [1, 1, 1], vec![[7.0, 8.0, 9.0]]),
    ];
    assert_eq!(read_bytes(text.as_bytes()), Ok(expected));
}

#[test]
fn a_broken_file_says_what_is_wrong() {
    let table = [
        ("", "cut short before the number of zones"),
        ("2\n2 1 1\n2", "cut short before a node count of zone 2"),
        ("1\n2 1 1\n0 1 2", "zone 1 has 1 of its 2 y values"),
        ("1\n2 0 1", "a node count of zone 1 is 0"),
        ("1\n1 1 1\n0 one 2", "line 3 has \"one\""),
        ("1\n1 1 1\n0 NaN 2", "not finite"),
        ("1\n1 1 1\n0 1 2 1", "more values than its header promises"),
        ("1\n3*99999999999", "more than 1073741824 nodes"),
        ("\u{4}\0\0\0\u{1}\0\0\0", "neither CGNS"),
        ("@(#)ADF Database Version", "cgnsconvert"),
    ];
    for (text, reason) in table {
        let message = read_bytes(text.as_bytes()).unwrap_err();
        assert!(message.contains(reason), "{message}");
    }
}
