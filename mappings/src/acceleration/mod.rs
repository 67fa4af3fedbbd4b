//! Chooses the guesses of an iterated window: the first from earlier windows, the rest from what
//! earlier guesses gave. Each rank holds its share of the values, and only short sums are shared.

mod aitken;
mod fields;
mod fit;
mod history;
mod predictor;
mod progress;
mod quasi_newton;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use self::aitken::Aitken;
use self::fields::Fields;
use self::predictor::Predictor;
use self::quasi_newton::QuasiNewton;

pub use self::history::MOST_COLUMNS;
pub use self::predictor::HIGHEST_ORDER;

/// How the next guess follows from the earlier ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Method {
    /// Moves a fixed share of the way to the new values.
    Constant,
    /// Fits that share to the last two residuals.
    Aitken,
    /// Interface quasi-Newton: fits an inverse Jacobian to earlier iterations by least squares.
    #[default]
    IqnIls,
}

/// What a case may say about acceleration. `None` is the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// How the next guess is found.
    pub method: Method,
    /// The constant factor (0.5), or for the other methods the first one (0.001).
    pub relaxation: Option<f64>,
    /// How many earlier windows lend their columns. By default, as many as there is room for.
    pub reuse: Option<usize>,
    /// A column fades from the fit when less than this share of it is independent of the others.
    pub filter: Option<f64>,
    /// The highest order of extrapolation from earlier windows, up to [`HIGHEST_ORDER`].
    pub predictor: Option<usize>,
}

/// One rank's share of the search for the fixed point of each window.
///
/// All ranks of a group must make the same calls. Their `add_up` sums a short vector over those
/// ranks in place, and must give the same bits on each, since each decides from the sums alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accelerator {
    fields: Fields,
    predictor: Predictor,
    update: Update,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Update {
    Constant(f64),
    Aitken(Aitken),
    QuasiNewton(Box<QuasiNewton>),
}

impl Accelerator {
    /// `lens` has this rank's count of values in each field. Vectors hold the fields back to back.
    pub fn new(settings: Settings, lens: &[usize]) -> Self {
        let fields = Fields::new(lens);
        // A first step is only a probe, and a long one can throw a solver out of its range.
        let first = settings.relaxation.unwrap_or(1e-3);
        let update = match settings.method {
            Method::Constant => Update::Constant(settings.relaxation.unwrap_or(0.5)),
            Method::Aitken => Update::Aitken(Aitken::new(first, &fields)),
            Method::IqnIls => {
                Update::QuasiNewton(Box::new(QuasiNewton::new(first, &settings, &fields)))
            }
        };
        let predictor = Predictor::new(settings.predictor.unwrap_or(HIGHEST_ORDER), &fields);
        Self { fields, predictor, update }
    }

    /// Opens a window of this length. `x` holds the values accepted for the last window, or the
    /// initial ones, and becomes the first guess.
    pub fn predict(&mut self, x: &mut [f64], window: f64) {
        assert_eq!(x.len(), self.fields.values());
        self.predictor.predict(x, window);
    }

    /// The guess `x` gave `new` and has not converged: `x` becomes the next guess.
    pub fn improve<E>(
        &mut self,
        x: &mut [f64],
        new: &[f64],
        add_up: impl FnMut(&mut [f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        assert_eq!([x.len(), new.len()], [self.fields.values(); 2]);
        match &mut self.update {
            Update::Constant(factor) => relax(x, new, *factor),
            Update::Aitken(aitken) => aitken.improve(&self.fields, x, new, add_up)?,
            Update::QuasiNewton(newton) => newton.improve(&self.fields, x, new, add_up)?,
        }
        Ok(())
    }

    /// The guess `x` gave `new` and has converged, which closes the window.
    pub fn accept<E>(
        &mut self,
        x: &[f64],
        new: &[f64],
        mut add_up: impl FnMut(&mut [f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        assert_eq!([x.len(), new.len()], [self.fields.values(); 2]);
        let answer = self.predictor.answer();
        answer.copy_from_slice(x);
        match &mut self.update {
            Update::Constant(factor) => relax(answer, new, *factor),
            Update::Aitken(aitken) => aitken.accept(answer, new),
            Update::QuasiNewton(newton) => newton.accept(&self.fields, answer, new, &mut add_up)?,
        }
        self.predictor.learn(&self.fields, add_up)
    }
}

fn relax(x: &mut [f64], new: &[f64], factor: f64) {
    for (x, new) in x.iter_mut().zip(new) {
        *x += factor * (new - *x);
    }
}
