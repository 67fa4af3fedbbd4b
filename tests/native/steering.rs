//! Blocks in C, C++ and Fortran see a steered parameter from the window that the command names,
//! and their reports reach the hub.

use std::process::Command;

use serde_json::{Value, json};

use crate::kit::{prefix, program, run};

const BLOCKS: [(&str, &str); 3] =
    [("c", "steered.c"), ("cpp", "steered.cpp"), ("fortran", "fortran/steered.f90")];

#[test]
fn every_language_is_steered_and_reports() {
    let folder = tempfile::tempdir().unwrap();
    let tables = BLOCKS.map(|(name, file)| {
        let program = program(&format!("tests/native/programs/{file}"));
        let params = "{ rate = 1.0, word = 'ab' }";
        format!("blocks.{name} = {{ command = [{program:?}], ranks = 2, params = {params} }}\n")
    });
    let case = format!("run = {{ end = 6, window = 1 }}\n{}", tables.concat());
    std::fs::write(folder.path().join("case.toml"), case).unwrap();
    let seamline = |line: &str| {
        let mut command = Command::new("timeout");
        command.arg("120").arg(prefix().join("bin/seamline")).args(line.split(' '));
        run(command.current_dir(folder.path()))
    };
    let answer = |line: &str| serde_json::from_str::<Value>(&seamline(line)).unwrap();

    let printed = std::thread::scope(|scope| {
        let job = scope.spawn(|| seamline("run --paused case.toml"));
        seamline("step out 3");
        let changes = BLOCKS.map(|(name, _)| format!("{name}.rate=10 {name}.word=abcd")).join(" ");
        assert_eq!(answer(&format!("set out --json --resume {changes}"))["window"], 3);
        job.join().unwrap()
    });

    let expected = [3.0, 3.0, 3.0, 14.0, 14.0, 14.0];
    for (window, seen) in (1..).zip(expected) {
        let line = format!("window {window} has {seen}\n");
        assert_eq!(printed.matches(&line).count(), 2 * BLOCKS.len(), "{line}in {printed}");
    }
    let history = seamline("watch out --json --from-start");
    let updates = history.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let list = |value: &Value| value.as_array().unwrap().clone();
    let series = Vec::from_iter(updates.flat_map(|update| list(&update["series"])));
    for (name, _) in BLOCKS {
        let its = series.iter().filter(|series| series["name"] == format!("{name}.seen"));
        let values = Value::from_iter(its.flat_map(|series| list(&series["values"])));
        assert_eq!(values, json!(expected), "of block {name}");
    }
}
