//! The first guess of a window: a polynomial through the answers of earlier ones.
//! Its order is the one that would have done best lately, so inputs that jump bring it down to 0.

use serde::{Deserialize, Serialize};

use super::fields::{Fields, weight};

/// The highest order of extrapolation.
pub const HIGHEST_ORDER: usize = 4;
const ORDERS: usize = HIGHEST_ORDER + 1;
/// Squared relative errors below this are all rounding.
const EXACT: f64 = 1e-30;
/// The most by which an order may magnify errors in the answers, which rules out high ones when a
/// window is much longer than those before it.
const MOST_GAIN: f64 = 100.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Predictor {
    /// Newest first, with one more at the end for the open window's.
    answers: Vec<Vec<f64>>,
    /// How many of them are filled.
    known: usize,
    /// The time from each answer to the end of the open window.
    ago: [f64; ORDERS],
    /// For each order, a fading mean of the logarithm of its error relative to that of order 0.
    scores: [Option<f64>; ORDERS],
    /// For each field and order, the squared error in the last window.
    errors: Vec<[f64; ORDERS]>,
}

impl Predictor {
    pub fn new(highest: usize, fields: &Fields) -> Self {
        Self {
            answers: vec![vec![0.0; fields.values()]; highest.min(HIGHEST_ORDER) + 2],
            known: 0,
            ago: [0.0; ORDERS],
            scores: [None; ORDERS],
            errors: vec![[0.0; ORDERS]; fields.count()],
        }
    }

    pub fn predict(&mut self, x: &mut [f64], window: f64) {
        self.ago.rotate_right(1);
        self.ago[0] = 0.0;
        self.ago.iter_mut().for_each(|ago| *ago += window);
        if self.known == 0 {
            self.answers[0].copy_from_slice(x);
            self.known = 1;
            return;
        }
        let order = self.order();
        let factors = self.factors(order);
        for (i, x) in x.iter_mut().enumerate() {
            *x = self.extrapolate(&factors[..=order], i);
        }
    }

    /// Where the open window's answer goes, before `learn`.
    pub fn answer(&mut self) -> &mut [f64] {
        self.answers.last_mut().expect("there are at least two")
    }

    /// Scores every order against the open window's answer, and keeps that answer.
    pub fn learn<E>(
        &mut self,
        fields: &Fields,
        mut add_up: impl FnMut(&mut [f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let room = self.answers.len() - 1;
        if self.known > 1 {
            for order in 0..self.known {
                let factors = self.factors(order);
                for (field, range) in fields.ranges().enumerate() {
                    let miss = |i| self.extrapolate(&factors[..=order], i) - self.answers[room][i];
                    self.errors[field][order] = range.map(|i| miss(i).powi(2)).sum();
                }
            }
            add_up(self.errors.as_flattened_mut())?;
            for order in 0..self.known {
                // In logarithms, one jump spoils a score for a few windows and not for dozens.
                let ratio = |errors: &[f64; ORDERS]| errors[order] * weight(errors[0]) + EXACT;
                let now: f64 = self.errors.iter().map(|errors| ratio(errors).ln()).sum();
                let score = &mut self.scores[order];
                *score = Some(score.map_or(now, |old| (old + now) / 2.0)).filter(|s| s.is_finite());
            }
        }
        self.answers.rotate_right(1);
        self.known = room.min(self.known + 1);
        Ok(())
    }

    fn order(&self) -> usize {
        let scored = self.scores.iter().enumerate().filter_map(|(order, s)| Some((order, (*s)?)));
        let gain = |order| self.factors(order).iter().map(|factor| factor.abs()).sum::<f64>();
        let safe = scored.filter(|&(order, _)| gain(order) <= MOST_GAIN);
        // With no scores yet, a line: a value that stops dead is a shock to a solver with inertia.
        let untried = usize::from(self.known > 1 && gain(1) <= MOST_GAIN);
        safe.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(untried, |(order, _)| order)
    }

    /// Lagrange's factors for the end of the open window.
    fn factors(&self, order: usize) -> [f64; ORDERS] {
        let ago = &self.ago;
        let mut factors = [0.0; ORDERS];
        for (j, factor) in factors[..=order].iter_mut().enumerate() {
            *factor = (0..=order).filter(|&k| k != j).map(|k| ago[k] / (ago[k] - ago[j])).product();
        }
        factors
    }

    /// Works on differences from the newest answer, so that a steady value keeps its bits.
    fn extrapolate(&self, factors: &[f64], i: usize) -> f64 {
        let newest = self.answers[0][i];
        let older = factors.iter().zip(&self.answers).skip(1);
        newest + older.map(|(factor, answer)| factor * (answer[i] - newest)).sum::<f64>()
    }
}
