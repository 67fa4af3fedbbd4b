//! Good case files, and what they load as.
//! Also overrides, and the ways in which editors and people vary a file without meaning to.

mod common;

use common::{BASE, load, load_with};
use seamline_case::{BlockId, LinkId, Map, Outside, Param, Time, Timing, Transfer, nearest};

const FULL: &str = r#"
[run]
start = 1.0
end = 2.0
window = 0.01
output = "results/a"

[blocks.wall]
command = ["./wall", "-n", 1.50]
ranks = 2
dir = "solid"
env = { LEVEL = 3, NAME = "x" }
threads = 4
params = { inflow = 10.5, modes = [1, 2] }

[blocks.fluid]
command = ["fluid"]

[blocks.io]
command = ["server"]
joins = false

[[links]]
name = "loads"
from = "fluid"
to = "wall"
fields = ["p", { from = "taux", to = "utau" }]
timing = "fresh"
time = "mean"
outside = "keep"
map = { index = { from = [[62, 0], [63, 31]], to = [[0, -2], [31, -1]], axes = ["-j", "i"], to_zone = 1 } }

[[links]]
from = "wall.area"
to = "fluid.area"
map = { custom = "fold" }
transfer = "add"
accumulate = true
"#;

#[test]
fn every_key_arrives() {
    let case = load(FULL).unwrap();
    assert_eq!((case.run.start, case.run.window, case.run.windows), (1.0, 0.01, 100));
    assert_eq!(case.run.output, case.folder().join("results/a"));
    let [wall, fluid, io] = &case.blocks[..] else { panic!("{:?}", case.blocks) };
    assert_eq!([&wall.name, &fluid.name, &io.name], ["wall", "fluid", "io"]);
    assert_eq!(wall.command, ["./wall", "-n", "1.50"]);
    assert_eq!((wall.ranks, wall.threads, &wall.env["LEVEL"][..]), (2, Some(4), "3"));
    assert_eq!(wall.dir, case.folder().join("solid"));
    assert_eq!(wall.params["inflow"], Param::Float(10.5));
    assert_eq!((fluid.ranks, fluid.threads, fluid.joins, io.joins), (1, None, true, false));
    assert_eq!(fluid.dir, case.folder());

    let [p, tau, area] = &case.links[..] else { panic!("{:?}", case.links) };
    assert_eq!((p.from.block, p.to.block, p.initial), (BlockId(1), BlockId(0), true));
    assert_eq!(
        (tau.timing, tau.time, tau.outside),
        (Timing::Fresh, Some(Time::Mean), Outside::Keep)
    );
    assert!(matches!(p.map, Map::Index(map) if map.to.zone == 1 && map.to.region.lo == [0, -2, 0]));
    assert_eq!((&area.map, &area.transfer), (&Map::Custom("fold".into()), &Transfer::Accumulate));
    assert!(!area.initial);
    assert_eq!(case.link_name(LinkId(1)), r#"link 1 "loads" (fluid.taux -> wall.utau)"#);
    assert_eq!(case.link_name(LinkId(2)), "link 2 (wall.area -> fluid.area)");
    assert_eq!(&FULL[tau.to.span.clone()], r#""utau""#);
}

#[test]
fn an_error_at_run_time_shows_the_line() {
    let case = load(FULL).unwrap();
    let error = case.error("link 2 joins fields that do not match", &case.links[2].to.span, "in N");
    let picture = r#"link 2 joins fields that do not match
   ╭─[case.toml:35:6]
35 │ to = "fluid.area"
   ·      ──────┬─────
   ·            ╰── in N
  help: link another"#;
    assert_eq!(error.help("link another").to_string(), picture);
}

#[test]
fn line_ends_a_bom_and_the_spelling_of_numbers_change_nothing() {
    let clean = load(FULL).unwrap();
    let windows = load(&format!("\u{feff}{}", FULL.replace('\n', "\r\n"))).unwrap();
    assert_eq!((windows.fingerprint(), &windows.links), (clean.fingerprint(), &clean.links));
    let respelt = load(&FULL.replace("end = 2.0", "end = 2").replace("ranks = 2", "ranks = 2.0"));
    let respelt = respelt.unwrap();
    assert_eq!((respelt.run.windows, respelt.blocks[0].ranks), (100, 2));
    assert_eq!(respelt.links, clean.links);
}

#[test]
fn the_count_of_windows_is_exact() {
    for (start, end, window, count) in [
        ("0", "0.3", "0.1", 3),
        ("0", "6.4", "0.001", 6_400),
        ("0", "1", "0.3333333333", 3),
        ("-1", "999", "1e-9", 1_000_000_000_000),
        ("1e9", "1000000000.7", "0.1", 7),
    ] {
        let set = [("start", start), ("end", end), ("window", window)];
        let set = set.map(|(key, value)| format!("run.{key}={value}"));
        assert_eq!(load_with(BASE, &set).unwrap().run.windows, count, "{set:?}");
    }
}

#[test]
fn overrides_replace_and_add() {
    let set = [
        "blocks.fluid.ranks=4",
        "blocks.fluid.params.label=a b=c",
        "blocks.wall.env.DT = 1e-3",
        "blocks.wall.command.2=-m",
        r#"blocks.io.command=["other", 7]"#,
        "links.1.timing=lagged",
        "run.output=2027-01-01",
    ];
    let case = load_with(FULL, &set).unwrap();
    let [wall, fluid, io] = &case.blocks[..] else { panic!("{:?}", case.blocks) };
    assert_eq!((fluid.ranks, &fluid.params["label"]), (4, &Param::Text("a b=c".into())));
    assert_eq!((&wall.env["DT"][..], &wall.command[1][..]), ("1e-3", "-m"));
    assert_eq!(io.command, ["other", "7"]);
    assert_eq!(case.links[0].timing, Timing::Lagged);
    assert!(case.run.output.ends_with("2027-01-01"));
    assert_eq!(case.fingerprint(), load_with(FULL, &set).unwrap().fingerprint());
    assert_ne!(case.fingerprint(), load(FULL).unwrap().fingerprint());
}

#[test]
fn the_nearest_name_is_near() {
    let known = ["pressure", "p", "velocity", "SST"];
    for (name, expected) in [
        ("presure", Some("pressure")),
        ("vel", Some("velocity")),
        ("sst", Some("SST")),
        ("q", None),
        ("density", None),
    ] {
        assert_eq!(nearest(name, known), expected, "{name}");
    }
}
