//! Vectors split over several ranks, each a thread, against the same problem on one rank.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::{Barrier, Mutex};
use std::thread;

use super::super::{Accelerator, MOST_COLUMNS, Method, Settings};
use super::problems::*;

/// Two fields, of 10 and 20 values.
const FIELDS: [Range<usize>; 2] = [0..10, 10..30];

struct Group {
    barrier: Barrier,
    shares: Mutex<Vec<Vec<f64>>>,
}

impl Group {
    fn gather(&self, rank: usize, share: &[f64]) -> Vec<Vec<f64>> {
        self.shares.lock().unwrap()[rank] = share.to_vec();
        self.barrier.wait();
        let shares = self.shares.lock().unwrap().clone();
        self.barrier.wait();
        shares
    }

    fn add_up(&self, rank: usize, sums: &mut [f64]) -> Result<(), Infallible> {
        let shares = self.gather(rank, sums);
        assert!(shares.iter().all(|share| share.len() == sums.len()));
        assert!(sums.len() <= FIELDS.len() * (2 * MOST_COLUMNS + 2));
        for (i, sum) in sums.iter_mut().enumerate() {
            *sum = shares.iter().map(|share| share[i]).sum();
        }
        Ok(())
    }
}

/// One rank's run: its count of evaluations, and the last window's answer.
fn run(group: &Group, rank: usize, mine: Range<usize>, method: Method) -> (usize, Vec<f64>) {
    let matrix = Matrix::new(30, evenly_spread);
    let lens = FIELDS.map(|field| field.filter(|i| mine.contains(i)).count());
    let mut accelerator = Accelerator::new(Settings { method, ..Settings::default() }, &lens);
    let mut x = vec![0.0; mine.len()];
    let (mut window, mut count, mut sums) = (1, 0, 0);
    let mut add_up = |values: &mut [f64]| {
        sums += 1;
        group.add_up(rank, values)
    };
    accelerator.predict(&mut x, 1.0);
    loop {
        count += 1;
        assert!(count < 1000);
        let whole = group.gather(rank, &x).concat();
        let new = matrix.apply(&whole, |i| bump(3 * i, window));
        if !close(&whole, &new, 1e-9) {
            let Ok(()) = accelerator.improve(&mut x, &new[mine.clone()], &mut add_up);
        } else if window < 20 {
            let Ok(()) = accelerator.accept(&x, &new[mine.clone()], &mut add_up);
            window += 1;
            accelerator.predict(&mut x, 1.0);
        } else {
            assert!(sums <= count + window, "one sum an iteration, and one more a window");
            return (count, new);
        }
    }
}

fn split(cuts: &[usize], method: Method) -> (usize, Vec<f64>) {
    let ranks = cuts.len() - 1;
    let group = &Group { barrier: Barrier::new(ranks), shares: Mutex::new(vec![vec![]; ranks]) };
    thread::scope(|scope| {
        for rank in 1..ranks {
            scope.spawn(move || run(group, rank, cuts[rank]..cuts[rank + 1], method));
        }
        run(group, 0, cuts[0]..cuts[1], method)
    })
}

#[test]
fn any_split_gives_the_same_answer_in_about_as_many_iterations() {
    for method in [Method::Constant, Method::Aitken, Method::IqnIls] {
        let (count, answer) = split(&[0, 30], method);
        for cuts in [&[0, 10, 30][..], &[0, 0, 7, 29, 30]] {
            let (split_count, split_answer) = split(cuts, method);
            assert!(close(&answer, &split_answer, 1e-8), "{method:?} on {cuts:?}");
            assert!(split_count.abs_diff(count) <= count / 10, "{split_count} against {count}");
        }
    }
}

#[test]
fn a_failed_sum_is_passed_on() {
    let mut accelerator = Accelerator::new(Settings::default(), &[1]);
    assert_eq!(accelerator.improve(&mut [0.0], &[1.0], |_| Err("lost")), Err("lost"));
}
