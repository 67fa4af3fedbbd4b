//! Maps by position between two surfaces, both ways, beside preCICE doing the same.
//! Of the ranks of a job, the slowest and the largest count.

pub mod mesh;
mod rows;
mod solver;

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::Result;

pub use self::rows::{c8, c9, mapped, replan};
pub use self::solver::solve;
use crate::runner::{Results, beside, job, participants, source};

pub const MAPS: [&str; 3] = ["nearest", "linear", "rbf"];

#[derive(Clone, Copy)]
struct Figures {
    setup: f64,
    window: f64,
    bytes: f64,
    /// Relative, in the 2-norm, from a to b and back.
    errors: [f64; 2],
}

impl Figures {
    fn of(results: &Results) -> Self {
        let most = |prefix: &str| {
            let values = results.iter().filter(|(name, _)| name.starts_with(prefix));
            values.map(|(_, value)| *value).max_by(f64::total_cmp).unwrap_or(f64::NAN)
        };
        let errors = [most("error.b"), most("error.a")];
        Self { setup: most("setup"), window: most("window"), bytes: most("memory"), errors }
    }
}

#[derive(Clone, Copy, Debug)]
struct Workload {
    map: &'static str,
    /// The points along an edge of each surface.
    sides: [usize; 2],
    ranks: usize,
    components: usize,
    /// `extensive`, `density` or nothing.
    amount: &'static str,
    has_triangles: bool,
    is_single: bool,
    /// Whether the order of ids has nothing to do with position.
    is_scattered: bool,
    /// Whether both surfaces move and replan in every window.
    is_moving: bool,
    /// Whether both are flat, and the first is a Cartesian grid.
    is_from_grid: bool,
}

/// Several sections share a job, and preCICE's take up to a minute.
fn once(key: String, measure: impl FnOnce() -> Result<Results>) -> Result<Figures> {
    static MEASURED: Mutex<BTreeMap<String, Figures>> = Mutex::new(BTreeMap::new());
    let mut measured = MEASURED.lock().expect("there is one thread");
    if !measured.contains_key(&key) {
        measured.insert(key.clone(), Figures::of(&measure()?));
    }
    Ok(measured[&key])
}

impl Workload {
    fn of(map: &'static str, side: usize) -> Self {
        Self {
            map,
            sides: [side; 2],
            ranks: 1,
            components: 1,
            amount: "",
            has_triangles: map == "linear",
            is_single: false,
            is_scattered: false,
            is_moving: false,
            is_from_grid: false,
        }
    }

    fn windows(&self) -> usize {
        let side = self.sides[0].max(self.sides[1]);
        if self.is_moving {
            (500_000 / (side * side)).clamp(3, 50)
        } else {
            (10_000_000 / (side * side)).clamp(11, 200)
        }
    }

    fn measure(self) -> Result<Figures> {
        let Self { map, ranks, components, amount, has_triangles, is_single, .. } = self;
        let Self { is_scattered, is_moving, is_from_grid, .. } = self;
        let mut case = format!("run = {{ end = {}, window = 1 }}\n", self.windows());
        for (name, side, link, other) in
            [("a", self.sides[0], "there", "b"), ("b", self.sides[1], "back", "a")]
        {
            case += &format!(
                "[blocks.{name}]
                command = [BENCH, '--surfaces']
                ranks = {ranks}
                threads = 1
                [blocks.{name}.params]
                side = {side}
                components = {components}
                amount = '{amount}'
                triangles = {has_triangles}
                single = {is_single}
                scattered = {is_scattered}
                moving = {is_moving}
                from_grid = {is_from_grid}
                [[links]]
                name = '{link}'
                from = '{name}.sent'
                to = '{other}.received'
                map = '{map}'\n"
            );
        }
        once(case.clone(), || job(&case, ""))
    }
}

/// preCICE's figures for [`Workload::of`].
fn precice(map: &'static str, side: usize) -> Result<Figures> {
    // Its default settings for rbf fail on these meshes.
    let rbf = format!(
        r#"vertices-per-cluster="50" project-to-input="false">
        <basis-function:compact-polynomial-c6 support-radius="{}" /></mapping:rbf-pum-direct"#,
        100.0 / (side - 1) as f64
    );
    let (mapping, settings, cells) = match map {
        "nearest" => ("nearest-neighbor", "/", "bare"),
        "linear" => ("nearest-projection", "/", "triangles"),
        _ => ("rbf-pum-direct", rbf.as_str(), "bare"),
    };
    let config = std::fs::read_to_string(source("peers/precice-surfaces.xml"))?
        .replace("@MAP@", mapping)
        .replace("@SETTINGS@", settings)
        .replace("@WINDOWS@", &Workload::of(map, side).windows().min(20).to_string());
    let program = [beside("../peers/precice-surfaces")?];
    once(format!("{map} {side}"), || participants(&program, &config, &[&side.to_string(), cells]))
}
