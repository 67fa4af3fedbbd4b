//! Checks on the `[run]` table.
//! The number of windows is fixed here, once, so that no rank ever compares two times.

use crate::error::CaseError;
use crate::limits;
use crate::model::Run;
use crate::source::Source;
use crate::syntax;
use crate::timeline::{self, Misfit, tidy};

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
    if end <= start {
        let label = format!("the run starts at {start:?}");
        return Err(source.error("`end` must come after `start`", &run.end.span(), label));
    }
    timeline::count(start, end, window).map_err(|misfit| match misfit {
        Misfit::NotPositive => at_window("`window` must be greater than 0", "this is not".into()),
        Misfit::TooMany(exact) => {
            let message = format!("a run has at most {:e} windows", limits::WINDOWS);
            at_window(&message, format!("this makes {exact:.3e}"))
        }
        Misfit::LostInRounding => {
            let label = format!("too short to tell times apart near {end:?}");
            at_window("`window` is lost in rounding", label).help("start nearer to 0")
        }
        Misfit::NotWhole(exact) => {
            let count = exact.round().max(1.0);
            let label = format!("{} windows of {window:?} after {start:?}", tidy(exact));
            let help = format!(
                "for {count} windows, set end = {:?} or window = {:?}",
                tidy(start + count * window),
                (end - start) / count
            );
            source
                .error("`end` is not a whole number of windows", &run.end.span(), label)
                .help(help)
        }
    })
}
