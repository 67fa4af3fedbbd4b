//! Checks on the `[run]` table.
//! The number of windows is fixed here, once, so that no rank ever compares two times.

use crate::error::CaseError;
use crate::limits;
use crate::model::Run;
use crate::source::Source;
use crate::syntax;

pub(super) fn check(run: &syntax::Run, source: &Source) -> Result<Run, CaseError> {
    let times =
        [("start", run.start.as_ref()), ("end", Some(&run.end)), ("window", Some(&run.window))];
    for (key, value) in times {
        if let Some(value) = value.filter(|value| !value.is_finite()) {
            return Err(source.error(
                format!("`{key}` must be finite"),
                &value.span(),
                "this is not",
            ));
        }
    }
    let start = run.start.as_deref().copied().unwrap_or(0.0);
    let output = match &run.output {
        Some(path) => super::name(path, &path.span(), "`output`", source)?,
        None => "out".into(),
    };
    let windows = windows(start, run, source)?;
    let output = source.resolve(&output);
    let build = run
        .build
        .iter()
        .flatten()
        .map(|part| super::blocks::word(part, source))
        .collect::<Result<_, _>>()?;
    let record = run
        .record
        .as_ref()
        .map(|path| super::alone::folder(path, "`record`", &output, source))
        .transpose()?;
    Ok(Run { start, window: *run.window, windows, output, build, record })
}

fn windows(start: f64, run: &syntax::Run, source: &Source) -> Result<u64, CaseError> {
    let (end, window) = (*run.end, *run.window);
    let at_window = |message: &str, label: String| source.error(message, &run.window.span(), label);
    if window <= 0.0 {
        return Err(at_window("`window` must be greater than 0", "this is not".into()));
    }
    if end <= start {
        let label = format!("the run starts at {start:?}");
        return Err(source.error("`end` must come after `start`", &run.end.span(), label));
    }
    let exact = (end - start) / window;
    if exact.round() > limits::WINDOWS as f64 {
        let message = format!("a run has at most {:e} windows", limits::WINDOWS);
        return Err(at_window(&message, format!("this makes {exact:.3e}")));
    }
    // What rounding the three numbers to binary can do to the count, in windows.
    let rounding = 2.0 * f64::EPSILON * (start.abs() / window + end.abs() / window);
    if rounding > 0.05 {
        let label = format!("too short to tell times apart near {end:?}");
        return Err(at_window("`window` is lost in rounding", label).help("start nearer to 0"));
    }
    // A third may be written with ten digits, but a sliver of a window is never dropped.
    let slack = rounding + (1e-9 * exact).min(1e-3);
    let count = exact.round().max(1.0);
    if (exact - count).abs() <= slack {
        return Ok(count as u64);
    }
    let label = format!("{} windows of {window:?} after {start:?}", tidy(exact));
    let help = format!(
        "for {count} windows, set end = {:?} or window = {:?}",
        tidy(start + count * window),
        (end - start) / count
    );
    Err(source.error("`end` is not a whole number of windows", &run.end.span(), label).help(help))
}

/// `x` without the noise in its last digit.
fn tidy(x: f64) -> f64 {
    format!("{x:.14e}").parse().unwrap_or(x)
}
