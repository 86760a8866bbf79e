//! Timings, and taking them in turns.

use std::time::Duration;

use anyhow::Result;

/// Rounds that fill caches and open sessions, and are not counted.
const WARM_UP: usize = 3;

/// Times that something took, sorted. Never empty.
pub(crate) struct Samples(Vec<Duration>);

/// Does its work once, checks the outcome, and returns the time that counts.
pub(crate) type Trial<'a> = &'a mut dyn FnMut() -> Result<Duration>;

impl Samples {
    pub(crate) fn new(mut times: Vec<Duration>) -> Self {
        assert!(!times.is_empty(), "every count in a plan is at least 1");
        times.sort_unstable();
        Self(times)
    }

    pub(crate) fn median_ms(&self) -> f64 {
        self.percentile_ms(50)
    }

    pub(crate) fn p99_ms(&self) -> f64 {
        self.percentile_ms(99)
    }

    /// By the nearest rank.
    fn percentile_ms(&self, percent: usize) -> f64 {
        self.0[(self.0.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0
    }
}

/// Runs each trial once in every so many `rounds`, in a new order each round, so that a busy moment
/// or a cold cache falls on all alike.
pub(crate) fn interleave<const N: usize>(rounds: usize, mut trials: [(usize, Trial<'_>); N]) -> Result<[Samples; N]> {
    let mut times = [const { Vec::new() }; N];
    let mut order: [usize; N] = std::array::from_fn(|index| index);
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..WARM_UP + rounds {
        let is_counted = round >= WARM_UP;
        random.shuffle(&mut order);
        for index in order {
            let (every, trial) = &mut trials[index];
            if !is_counted {
                trial()?;
            } else if (round - WARM_UP).is_multiple_of(*every) {
                times[index].push(trial()?);
            }
        }
    }
    Ok(times.map(Samples::new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warm_up_is_left_out_and_percentiles_go_by_rank() {
        let counter = || {
            let mut runs = 0;
            move || {
                runs += 1;
                Ok(Duration::from_secs(runs))
            }
        };
        let [often, seldom] = interleave(200, [(1, &mut counter()), (100, &mut counter())]).unwrap();
        assert_eq!((often.median_ms(), often.p99_ms()), (103_000.0, 201_000.0));
        assert_eq!((seldom.median_ms(), seldom.p99_ms()), (4000.0, 5000.0));
    }
}
