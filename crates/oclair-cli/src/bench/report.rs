//! The results of a benchmark, which are also its JSON.

use std::fmt;
use std::time::Duration;

use clap::ValueEnum;
use serde::Serialize;

pub const JSON_VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Test {
    Read,
    Copy,
    Arithmetic,
    Upload,
    Download,
    Launch,
}

impl Test {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Read | Self::Copy | Self::Upload | Self::Download => "GB/s",
            Self::Arithmetic => "Gop/s",
            Self::Launch => "us",
        }
    }
}

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    pub device: &'static str,
    pub platform: &'static str,
    pub driver: &'static str,
    pub buffer_bytes: usize,
    pub cache_bytes: u64,
    pub transfer_bytes: usize,
    pub results: Vec<Row>,
}

impl Report {
    pub fn title(&self) -> String {
        format!("{} ({} {})", self.device, self.platform, self.driver)
    }

    pub fn has_failure(&self) -> bool {
        self.results.iter().any(|row| matches!(row.outcome, Outcome::Failed { .. }))
    }

    /// A test's rows, in one group for each subject.
    pub fn series(&self, test: Test) -> Vec<&[Row]> {
        let groups = self.results.chunk_by(|a, b| a.test == b.test && a.subject == b.subject);
        groups.filter(|rows| rows[0].test == test).collect()
    }
}

#[derive(Serialize)]
pub struct Row {
    pub test: Test,
    /// A type, a kind of host memory, or a launch mode.
    pub subject: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<usize>,
    pub unit: &'static str,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Row {
    pub fn median(&self) -> Option<f64> {
        match &self.outcome {
            Outcome::Measured(figure) => Some(figure.median),
            _ => None,
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Outcome {
    Measured(Measurement),
    Unsupported,
    OutOfTime,
    Failed { error: String },
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Measured(figure) => write!(f, "{} ±{:.1}%", rounded(figure.median), 100.0 * figure.spread),
            Self::Unsupported => f.write_str("unsupported"),
            Self::OutOfTime => f.write_str("out of time"),
            Self::Failed { .. } => f.write_str("failed"),
        }
    }
}

/// A number with at least three significant digits.
pub fn rounded(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.decimals$}")
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Measurement {
    median: f64,
    /// Half the interquartile range, as a fraction of the median.
    spread: f64,
    samples: usize,
}

impl Measurement {
    /// Billions per second, where each of the times was for `amount`.
    pub fn rate(amount: f64, times: &[Duration]) -> Self {
        Self::of(times, |nanoseconds| amount / nanoseconds)
    }

    pub fn microseconds(times: &[Duration]) -> Self {
        Self::of(times, |nanoseconds| nanoseconds / 1e3)
    }

    fn of(times: &[Duration], convert: impl Fn(f64) -> f64) -> Self {
        // A coarse clock can give zero.
        let mut values: Vec<_> = times.iter().map(|time| convert(time.as_nanos().max(1) as f64)).collect();
        values.sort_by(f64::total_cmp);
        let [low, median, high] = [0.25, 0.5, 0.75].map(|quantile| {
            let place = quantile * (values.len() - 1) as f64;
            let (below, above) = (values[place as usize], values[place.ceil() as usize]);
            below + (above - below) * place.fract()
        });
        Self { median, spread: (high - low) / 2.0 / median, samples: values.len() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gigabyte_is_a_billion_bytes_and_outliers_do_not_count() {
        let times = [200, 1, 125, 9000, 250].map(Duration::from_millis);
        assert_eq!(Measurement::rate(1e9, &times), Measurement { median: 5.0, spread: 0.4, samples: 5 });
    }

    #[test]
    fn the_median_of_two_is_between_them() {
        let times = [1, 3].map(Duration::from_micros);
        assert_eq!(Measurement::microseconds(&times), Measurement { median: 2.0, spread: 0.25, samples: 2 });
    }

    #[test]
    fn small_figures_keep_their_digits() {
        assert_eq!([4312.4, 55.27, 0.012_34].map(rounded), ["4312", "55.3", "0.0123"]);
    }
}
