//! The C and C++ programs among the examples and benchmarks compile, and give the right answers.

use crate::kit::{job, program};

#[test]
fn values_go_round_a_ring_of_c_and_cpp() {
    let seam = "map.index = { from = [[7], [7]], to = [[-1], [-1]] }";
    let case = format!(
        r#"
        run = {{ end = 3, window = 1 }}
        blocks.c = {{ command = [PROGRAM], ranks = 2, params = {{ first = 0, units = "km" }} }}
        blocks.cpp = {{ command = [{:?}], ranks = 2, params = {{ first = 10, units = "km" }} }}
        links = [{{ from = "c.u", to = "cpp.u", {seam} }}, {{ from = "cpp.u", to = "c.u", {seam} }}]"#,
        program("examples/five-languages/ring.cpp")
    );
    let outcome = job(&case, &program("examples/five-languages/ring.c")).succeeds();
    let mut printed = Vec::from_iter(outcome.after("u = "));
    printed.sort();
    assert_eq!(printed, ["15 16 17 0 1 2 3 4", "5 6 7 10 11 12 13 14"]);
}

#[test]
fn the_exchange_benchmarks_check_each_other() {
    let [c, cpp] = ["c", "cpp"].map(|end| program(&format!("benches/languages/exchange.{end}")));
    for (a, b, owned) in [(&c, &cpp, true), (&cpp, &c, false)] {
        let params =
            format!("{{ shape = [9, 8, 7], patches = [4, 5], owned = [{owned}, {owned}] }}");
        let case = format!(
            r#"
            run = {{ end = 5, window = 1 }}
            blocks.a = {{ command = [PROGRAM], params = {params} }}
            blocks.b = {{ command = [{b:?}], params = {params} }}
            links = [{{ from = "a.source", to = "b.target" }}]"#
        );
        let outcome = job(&case, a).succeeds();
        let medians = Vec::from_iter(outcome.after("result seamline").map(str::parse::<f64>));
        assert!(matches!(medians[..], [Ok(seconds)] if seconds > 0.0), "{}", outcome.text);
    }
}
