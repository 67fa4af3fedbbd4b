//! Bad case files: each is refused with its line, what is wrong, and where possible the fix.
//! Those past a limit are refused quickly.

mod common;

use std::time::{Duration, Instant};

use common::{BASE, load, load_with};
use seamline_case::{Case, CaseError, limits};

#[track_caller]
fn refused(result: Result<Case, CaseError>, parts: &[&str]) {
    let error = result.map(|_| parts).expect_err("the case was accepted").to_string();
    for part in parts {
        assert!(error.contains(part), "no `{part}` in:\n{error}");
    }
}

/// A case whose one link goes from `a.x` to `b.x`, with `keys` from line 16 on.
fn link(keys: &str) -> Result<Case, CaseError> {
    load(&format!("{BASE}[[links]]\nfrom = \"a.x\"\nto = \"b.x\"\n{keys}\n"))
}

#[test]
fn unknown_keys_and_values_get_the_nearest_name() {
    refused(link("timming = 1"), &["unknown key `timming`", ":16:1]", "did you mean `timing`?"]);
    refused(link("timing = 'frsh'"), &["unknown value `frsh`", ":16:10]", "`fresh`?"]);
    refused(link("map = 'magic'"), &["unknown value `magic`", "`same`, `abutting`"]);
    refused(link("map = { costum = 'a' }"), &[":16:9]", "`custom`?"]);
    refused(link("fields = [{ form = 'a', to = 'b' }]"), &[":16:13]", "`from`?"]);
    refused(link("[[iterates]]"), &["unknown key `iterates`", ":16:"]);
    refused(load(&BASE.replace("[run]", "[runs]")), &[":1:2]", "`run`?"]);
}

#[test]
fn syntax_and_kinds_of_value() {
    refused(link("timing = fresh"), &["not valid TOML", ":16:10]"]);
    refused(link("initial = 'yes'"), &[":16:11]", "expected true or false"]);
    refused(link("map = 'index'"), &[":16:7]", "{ index = {"]);
    refused(load(&BASE.replace("[\"b\"]", "\"b -x\"")), &[":7:11]", "list the words"]);
    refused(load(&BASE.replace("window = 0.1", "")), &["`window` is missing", ":1:1]"]);
    refused(load(&format!("{BASE}[links]\nfrom = 'a.x'")), &[":13:1]", "[[links]]"]);
    refused(load(""), &["has no [run] table"]);
    refused(load_with(b"[run]\n# caf\xe9", &[""; 0]), &["not UTF-8", ":2:6]"]);
    refused(Case::load("no/such.toml".as_ref(), &[]), &["cannot read no/such.toml"]);
}

#[test]
fn keys_of_particles() {
    let with = |transfer: &str, key: &str| link(&format!("transfer = '{transfer}'\n{key}"));
    refused(link("shape = 'nearest'"), &["spreads no particles", ":16:9]"]);
    refused(with("deposit", "sample = {}"), &["says how to sample", ":17:10]"]);
    refused(with("deposit", "map = 'abutting'"), &["cannot deposit", ":17:7]", "names ghosts"]);
    refused(with("migrate", "map = 'nearest'"), &["cannot migrate", ":17:7]"]);
    refused(with("migrate", "initial = true"), &[":17:11]", "once they have moved"]);
    refused(with("gather", "time = 'mean'"), &[":17:8]", "remove `time`"]);
    refused(with("gather", "accumulate = true"), &["accumulates, but does not add"]);
    refused(with("sample", "sample = { per_cell = 2, mass = 1.0 }"), &["not both"]);
    refused(with("sample", "sample = { mass = 0.0 }"), &["positive"]);
    refused(with("sample", "sample = { energy = 'e' }"), &["goes with a `velocity`"]);
    refused(with("deposit", "[[iterate]]\nblocks = ['a', 'b']"), &["cannot converge", ":16:12]"]);
    refused(with("sample", "[alone]\nblock = 'b'"), &["nothing can stand in", ":16:12]"]);
    let adds = "[[links]]\nfrom = 'a.y'\nto = 'b.x'\ntransfer = 'add'";
    refused(with("deposit", adds), &["link 1 deposits where link 2 adds", ":15:6]"]);
}

#[test]
fn keys_of_weights_and_time() {
    refused(link("fraction = 'ice'"), &["has no weights", ":16:12]", "`same`"]);
    refused(link("outside = 'nearest'"), &["has no weights", ":16:11]"]);
    refused(link("map.weights = { file = 'w.nc', base = 0 }"), &["unknown key `base`"]);
    refused(link("map.weights = 3"), &["a path, or {"]);
    refused(link("every = 0"), &["`every` must be from 1"]);
    refused(link("every = 2\ntiming = 'manual'\nname = 'x'"), &["the solvers say when"]);
    refused(link("time = 'linear'"), &["does not know the end of the window", "\"fresh\""]);
    refused(link("time = 'linear'\ntiming = 'fresh'\nevery = 2"), &["not fire in every window"]);
}

#[test]
fn groups_that_iterate() {
    let group =
        |keys: &str, own: &str| link(&format!("{keys}\n[[iterate]]\nblocks = ['a', 'b']\n{own}"));
    refused(link("[[iterate]]\nblocks = ['a', 'e']"), &["`e`, which is no block", ":17:16]"]);
    refused(link("[[iterate]]\nblocks = ['a', 'b', 'a']"), &["iterates already"]);
    refused(link("[[iterate]]\nblocks = []"), &["nothing to iterate"]);
    refused(group("timing = 'fresh'", ""), &["nothing to iterate"]);
    refused(group("every = 2", ""), &["link 1 is iterated", ":16:9]"]);
    refused(group("transfer = 'add'\naccumulate = true", ""), &["cannot accumulate"]);
    refused(group("", "tolerance = -1e-3"), &["`tolerance` is from 0"]);
    refused(group("", "atol = nan"), &["`atol` is finite"]);
    refused(group("", "relaxation = 0"), &["above 0 and at most 1"]);
    refused(group("", "acceleration = 'aitken'\nreuse = 3"), &["\"iqn-ils\" alone"]);
    refused(group("", "fields.'b.y'.atol = 1"), &["has the end `b.y`", "`b.x`"]);
    let more = |from, to, keys| format!("[[links]]\nfrom = '{from}'\nto = '{to}'\n{keys}\n");
    refused(group(&more("a.y", "c.y", "timing = 'manual'\nname = 'y'"), ""), &["link 2 is manual"]);
    let detour = more("a.y", "c.y", "timing = 'fresh'") + &more("c.y", "b.y", "timing = 'fresh'");
    refused(group(&detour, ""), &["would hang the run", "through [[iterate]]"]);
}

#[test]
fn times() {
    let with = |from, to| load(&BASE.replace(from, to));
    refused(with("1.0", "1.04"), &["not a whole number of windows", ":2:7]", "end = 1.0 or"]);
    refused(with("1.0", "100000000.05"), &["not a whole number of windows"]);
    refused(with("1.0", "0.01"), &["not a whole number of windows", "end = 0.1 or"]);
    refused(with("1.0", "0"), &["must come after `start`", ":2:7]"]);
    refused(with("1.0", "nan"), &["`end` must be finite"]);
    refused(with("0.1", "inf"), &["`window` must be finite", ":3:10]"]);
    refused(with("0.1", "-0.1"), &["greater than 0"]);
    refused(with("0.1", "1e-300"), &["at most 1e12 windows"]);
    refused(with("end = 1.0", "start = 1e15\nend = 1000000000000001"), &["lost in rounding"]);
}

#[test]
fn blocks() {
    let with = |keys: &str| load(&format!("{BASE}{keys}"));
    for name in ["a.b", "../up", "", "-n", "two words", "run"] {
        refused(with(&format!("[blocks.'{name}']\ncommand = ['x']")), &["this name", ":13:9]"]);
    }
    refused(with("[blocks.A]\ncommand = ['x']"), &["differ only in case"]);
    refused(with("[blocks.d]\ncommand = []"), &["`d` has no program", ":14:11]"]);
    refused(with("ranks = 0"), &["`ranks` must be from 1 to", ":13:9]"]);
    refused(with("ranks = 1.5"), &["expected a whole number"]);
    refused(with("ranks = 10_000_000"), &["a job has at most"]);
    refused(with("threads = -1"), &["`threads` must be from 1"]);
    refused(with("params = { x = [1, nan] }"), &["`x` must be finite"]);
    refused(with("params = { x = { y = 1 } }"), &["a parameter is a number", ":13:16]"]);
    refused(with("env = { SEAMLINE_BLOCK = 'b' }"), &["sets SEAMLINE_BLOCK itself"]);
    let alone = ["a", "b", "c"].map(|name| format!("blocks.{name}.joins=false"));
    refused(load_with(BASE, &alone), &["no block joins"]);
}

#[test]
fn links() {
    let ends = |keys: &str| load(&format!("{BASE}[[links]]\n{keys}"));
    refused(ends("from = 'a.x'\nto = 'bb.x'"), &["`bb`, which is no block", ":15:6]", "`b`?"]);
    refused(ends("from = 'io.x'\nto = 'b.x'"), &["`io`, which never joins", ":14:8]"]);
    refused(ends("from = 'a'\nto = 'b'"), &["needs a block and a field"]);
    refused(ends("from = 'a.'\nto = 'b.x'"), &["the name of a field is empty"]);
    refused(ends("from = 'a'\nto = 'b'\nfields = []"), &["lists no fields"]);
    refused(link("fields = ['x']"), &["names its fields twice"]);
    refused(link("timing = 'manual'"), &["has no name", ":16:10]"]);
    refused(link("timing = 'manual'\nname = 'n'\ntime = 'mean'"), &["mean", ":18:8]"]);
    refused(link("accumulate = true"), &["does not add", ":16:14]"]);
    refused(link("accumulate = true\ntransfer = 'add'\ninitial = true"), &["start", ":18:11]"]);
    let twice = |first: &str| {
        let second = "[[links]]\nfrom = 'b.y'\nto = 'a.y'\nname = 'n'\ntiming = 'manual'";
        link(&format!("name = 'n'\ntiming = '{first}'\n{second}"))
    };
    refused(twice("lagged"), &["link 2 has the name of link 1", ":21:8]"]);
    assert_eq!(twice("manual").unwrap().links.len(), 2);
}

#[test]
fn index_maps() {
    let map = |from: &str, to: &str, more: &str| {
        link(&format!("[links.map.index]\nfrom = {from}\nto = {to}\n{more}"))
    };
    refused(map("[[3], [0]]", "[[0], [3]]", ""), &[":17:8]", "low corner first"]);
    refused(map("[[0], [3]]", "[[0]]", ""), &[":18:6]", "two corners"]);
    refused(map("[[0], [3]]", "[[0], [2]]", ""), &[":18:6]", "no whole ratio"]);
    refused(map("[[0], [3]]", "[[0], [3]]", "axes = ['x']"), &[":19:8]"]);
    refused(map("[[0], [3]]", "[[0], [3]]", "to_zone = -1"), &["`to_zone` must be from 0"]);
}

#[test]
fn a_cycle_is_told_as_a_sentence() {
    let cycle = |links: &[(&str, &str, &str)]| {
        let entries = links.iter().enumerate().map(|(n, (from, to, timing))| {
            format!(
                "[[links]]\nname = 'n{n}'\nfrom = '{from}.x'\nto = '{to}.y'\ntiming = '{timing}'\n"
            )
        });
        load(&(BASE.to_owned() + &entries.collect::<String>()))
    };
    refused(
        cycle(&[("a", "b", "fresh"), ("b", "c", "fresh"), ("c", "a", "fresh")]),
        &[
            "a waits for c on link 3, c waits for b on link 2, and b waits for a on link 1",
            ":27:10]",
            "make link 3 \"lagged\"",
        ],
    );
    refused(cycle(&[("a", "a", "fresh")]), &["a waits for itself on link 1"]);
    refused(
        cycle(&[("a", "b", "fresh"), ("a", "b", "manual")]),
        &["b waits for a on link 1, and a waits for b through manual links"],
    );
}

#[test]
fn an_error_in_an_override_points_at_the_override() {
    let set = |line| load_with(BASE, &["run.end=2", line]);
    refused(set("blocks.a.ranks=many"), &["[--set:2:16]", "expected a whole number"]);
    refused(set("blocks.a.rank=2"), &["[--set:2:10]", "`ranks`?"]);
    refused(set("blocks.oi.ranks=2"), &["no block `oi`", "`io`?"]);
    refused(set("blocks.a.command.0=x"), &["counted from 1"]);
    refused(set("links.1.timing=fresh"), &["there is no entry `1`"]);
    refused(set("blocks.a.command=[x"), &["not valid TOML"]);
    refused(set("run.end.x=1"), &["cannot set `x`"]);
    refused(set("run.end"), &["KEY=VALUE"]);
    refused(set("run.end=1\n"), &["more than one line"]);
}

#[test]
fn limits_are_refused_quickly_and_briefly() {
    let many = |n, entry: &dyn Fn(usize) -> String| (0..n).map(entry).collect::<String>();
    let deep = 100_000;
    let started = Instant::now();
    for (more, part) in [
        ("#".repeat(limits::FILE_BYTES), "limit of 4 MiB"),
        (format!("params.x = {}{}", "[".repeat(deep), "]".repeat(deep)), "not valid TOML"),
        (format!("params{} = 1", ".x".repeat(deep)), "not valid TOML"),
        (format!("[a{}]", ".x".repeat(deep)), "not valid TOML"),
        (many(limits::BLOCKS, &|n| format!("[blocks.b{n}]\ncommand = ['x']\n")), "1000 blocks"),
        (many(limits::LINKS + 1, &|_| "[[links]]\nfrom='a.x'\nto='b.x'\n".into()), "20000 links"),
    ] {
        let error = load(&format!("{BASE}{more}")).unwrap_err().to_string();
        assert!(error.contains(part) && error.len() < 2000, "{error}");
    }
    assert!(started.elapsed() < Duration::from_secs(20));
}
