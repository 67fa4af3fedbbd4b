//! Reads formatted multi-zone Plot3D grids, as Fortran's list-directed output writes them:
//! the number of zones, three node counts for each, then each zone's x, y and z in turn.

use crate::grid::{Reason, Zone};

/// Repeat counts let a few bytes stand for any number of values.
const MAX_NODES: usize = 1 << 30;

pub(crate) fn read(text: &str) -> Result<Vec<Zone>, Reason> {
    let words = text.trim_start_matches('\u{feff}').lines().zip(1..).flat_map(|(text, line)| {
        let words = text.split([' ', '\t', '\r', ',']).filter(|word| !word.is_empty());
        words.map(move |word| (line, word))
    });
    let mut values = Values { words, value: 0.0, repeats: 0 };
    let mut shapes = Vec::new();
    let mut nodes = 0usize;
    for zone in 1..=values.count("the number of zones")? {
        let mut extent = || values.count(&format!("a node count of zone {zone}"));
        let shape = [extent()?, extent()?, extent()?];
        nodes = nodes.saturating_add(shape.into_iter().fold(1, usize::saturating_mul));
        if nodes > MAX_NODES {
            return Err(format!("its header promises more than {MAX_NODES} nodes").into());
        }
        shapes.push(shape);
    }
    let zones = shapes.into_iter().zip(1..).map(|(shape, number)| values.zone(number, shape));
    let zones = zones.collect::<Result<_, _>>()?;
    if values.next()?.is_some() {
        return Err("it has more values than its header promises (IBLANK is not read)".into());
    }
    Ok(zones)
}

/// The numbers in a file, with repeats such as `3*1.0` spelled out.
struct Values<Words> {
    words: Words,
    value: f64,
    repeats: usize,
}

impl<'a, Words: Iterator<Item = (usize, &'a str)>> Values<Words> {
    fn next(&mut self) -> Result<Option<f64>, Reason> {
        while self.repeats == 0 {
            let Some((line, word)) = self.words.next() else { return Ok(None) };
            let (repeats, value) = word.split_once('*').unwrap_or(("1", word));
            let parsed = repeats.parse().ok().zip(value.replace(['D', 'd'], "e").parse().ok());
            (self.repeats, self.value) = parsed.ok_or_else(|| {
                format!("line {line} has \"{word:.40}\" where Plot3D has a number")
            })?;
        }
        self.repeats -= 1;
        Ok(Some(self.value))
    }

    fn count(&mut self, what: &str) -> Result<usize, Reason> {
        match self.next()? {
            Some(value) if value >= 1.0 && value.fract() == 0.0 => Ok(value as usize),
            Some(value) => Err(format!("{what} is {value}, not a positive whole number").into()),
            None => Err(format!("it is cut short before {what}").into()),
        }
    }

    fn zone(&mut self, number: usize, shape: [usize; 3]) -> Result<Zone, Reason> {
        let nodes = shape.iter().product();
        // Grown as values arrive, so that a wrong header costs no memory.
        let mut xyz = Vec::new();
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            for node in 0..nodes {
                let value = self.next()?.ok_or_else(|| {
                    format!(
                        "it is cut short: zone {number} has {node} of its {nodes} {name} values"
                    )
                })?;
                if axis == 0 {
                    xyz.push([0.0; 3]);
                }
                xyz[node][axis] = value;
            }
        }
        Ok(Zone { name: format!("zone-{number}"), shape, xyz })
    }
}
