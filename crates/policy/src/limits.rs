//! A profile's limits, and how far a request may move them.

use fumehood_types::{Limits, Warning, WarningCode, msg};
use serde::Deserialize;

use crate::Error;

const SHORTEST_SECONDS: f64 = 0.001;
pub(crate) const LONGEST_SECONDS: f64 = 30.0 * 24.0 * 3600.0;
const LEAST_MEMORY_MIB: u32 = 16;
const ONE_TIB_IN_MIB: u32 = 1 << 20;

/// `[profiles.NAME.limits]`. A limit that is left out keeps its built-in value.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct LimitSettings {
    timeout_seconds: Option<f64>,
    max_timeout_seconds: Option<f64>,
    memory_mib: Option<u32>,
    max_memory_mib: Option<u32>,
    cpu_seconds: Option<f64>,
    cpus: Option<f64>,
    processes: Option<u32>,
    open_files: Option<u32>,
    disk_mib: Option<u32>,
    workspace_mib: Option<u32>,
    output_kib: Option<u32>,
    artifact_count: Option<u32>,
    artifact_mib: Option<u32>,
    artifact_total_mib: Option<u32>,
}

/// A request may choose its time and memory up to a maximum. Every other default is its own maximum.
#[derive(Clone, Copy, Debug)]
pub struct LimitRules {
    pub defaults: Limits,
    pub max_timeout_seconds: f64,
    pub max_memory_mib: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LimitRequest {
    pub timeout_seconds: Option<f64>,
    pub memory_mib: Option<u64>,
}

impl LimitRules {
    pub const STANDARD: Self = Self {
        defaults: Limits {
            timeout_seconds: 30.0,
            memory_mib: 1024,
            cpu_seconds: 1200.0,
            cpus: 2.0,
            processes: 128,
            open_files: 1024,
            disk_mib: 512,
            workspace_mib: 10 * 1024,
            output_kib: 1024,
            artifact_count: 100,
            artifact_mib: 100,
            artifact_total_mib: 256,
        },
        max_timeout_seconds: 600.0,
        max_memory_mib: 4096,
    };

    /// Applies a setting to each of the built-in values that has one.
    pub(crate) fn with(self, settings: &LimitSettings) -> Result<Self, Error> {
        macro_rules! choose {
            ($name:ident, $otherwise:expr, $lowest:expr, $highest:expr) => {
                within(
                    stringify!($name),
                    settings.$name.unwrap_or($otherwise),
                    $lowest,
                    $highest,
                )?
            };
        }
        let base = self.defaults;
        let max_timeout_seconds = choose!(
            max_timeout_seconds,
            self.max_timeout_seconds,
            SHORTEST_SECONDS,
            LONGEST_SECONDS
        );
        let max_memory_mib = choose!(
            max_memory_mib,
            self.max_memory_mib,
            LEAST_MEMORY_MIB,
            ONE_TIB_IN_MIB
        );
        let defaults = Limits {
            timeout_seconds: choose!(
                timeout_seconds,
                base.timeout_seconds.min(max_timeout_seconds),
                SHORTEST_SECONDS,
                LONGEST_SECONDS
            ),
            memory_mib: choose!(
                memory_mib,
                base.memory_mib.min(max_memory_mib),
                LEAST_MEMORY_MIB,
                ONE_TIB_IN_MIB
            ),
            cpu_seconds: choose!(
                cpu_seconds,
                base.cpu_seconds,
                SHORTEST_SECONDS,
                LONGEST_SECONDS
            ),
            cpus: choose!(cpus, base.cpus, 0.01, 1024.0),
            processes: choose!(processes, base.processes, 1, 65_536),
            open_files: choose!(open_files, base.open_files, 16, 1 << 20),
            disk_mib: choose!(disk_mib, base.disk_mib, 1, ONE_TIB_IN_MIB),
            workspace_mib: choose!(workspace_mib, base.workspace_mib, 1, ONE_TIB_IN_MIB),
            output_kib: choose!(output_kib, base.output_kib, 1, 65_536),
            artifact_count: choose!(artifact_count, base.artifact_count, 0, 1000),
            artifact_mib: choose!(artifact_mib, base.artifact_mib, 1, ONE_TIB_IN_MIB),
            artifact_total_mib: choose!(
                artifact_total_mib,
                base.artifact_total_mib,
                1,
                ONE_TIB_IN_MIB
            ),
        };
        if defaults.timeout_seconds > max_timeout_seconds {
            return Err(above_maximum("timeout_seconds"));
        }
        if defaults.memory_mib > max_memory_mib {
            return Err(above_maximum("memory_mib"));
        }
        Ok(Self {
            defaults,
            max_timeout_seconds,
            max_memory_mib,
        })
    }

    /// The limits for one run, with a warning for each that was lowered to its maximum.
    pub fn resolve(&self, request: LimitRequest) -> Result<(Limits, Vec<Warning>), Error> {
        let mut limits = self.defaults;
        let mut warnings = Vec::new();
        let mut grant = |name: &'static str, value: f64, lowest: f64, maximum: f64| {
            if value.is_nan() || value < lowest {
                return Err(too_low(name, value, lowest));
            }
            if value > maximum {
                let message = msg!("run-limit-lowered", name, value, maximum);
                warnings.push(Warning::new(WarningCode::LimitLowered, message));
            }
            Ok(())
        };
        if let Some(seconds) = request.timeout_seconds {
            grant(
                "timeout_seconds",
                seconds,
                SHORTEST_SECONDS,
                self.max_timeout_seconds,
            )?;
            limits.timeout_seconds = seconds.min(self.max_timeout_seconds);
        }
        if let Some(mib) = request.memory_mib {
            let mib = u32::try_from(mib).unwrap_or(u32::MAX);
            grant(
                "memory_mib",
                mib.into(),
                LEAST_MEMORY_MIB.into(),
                self.max_memory_mib.into(),
            )?;
            limits.memory_mib = mib.min(self.max_memory_mib);
        }
        Ok((limits, warnings))
    }
}

pub(crate) fn within<T: Copy + PartialOrd + Into<f64>>(
    name: &'static str,
    value: T,
    lowest: T,
    highest: T,
) -> Result<T, Error> {
    if (lowest..=highest).contains(&value) {
        Ok(value)
    } else {
        let (value, lowest, highest): (f64, f64, f64) =
            (value.into(), lowest.into(), highest.into());
        let message = msg!("setting-out-of-range", name, value, lowest, highest);
        Err(Error::Invalid(message))
    }
}

pub(crate) fn too_low(name: &str, value: f64, lowest: f64) -> Error {
    Error::Invalid(msg!("setting-too-low", name, value, lowest))
}

pub(crate) fn above_maximum(name: &str) -> Error {
    Error::Invalid(msg!("setting-above-maximum", name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_never_passes_the_maximum() {
        let request = LimitRequest {
            timeout_seconds: Some(f64::INFINITY),
            memory_mib: Some(u64::MAX),
        };
        let (limits, warnings) = LimitRules::STANDARD.resolve(request).unwrap();
        assert_eq!(
            (
                limits.timeout().as_secs(),
                limits.memory_mib,
                warnings.len()
            ),
            (600, 4096, 2)
        );
    }

    #[test]
    fn a_meaningless_timeout_is_refused() {
        for seconds in [0.0, -1.0, f64::NAN] {
            let request = LimitRequest {
                timeout_seconds: Some(seconds),
                memory_mib: None,
            };
            assert!(LimitRules::STANDARD.resolve(request).is_err());
        }
    }

    #[test]
    fn a_lower_maximum_lowers_the_default_but_a_higher_default_is_an_error() {
        let lower = LimitSettings {
            max_memory_mib: Some(256),
            ..LimitSettings::default()
        };
        assert_eq!(
            LimitRules::STANDARD
                .with(&lower)
                .unwrap()
                .defaults
                .memory_mib,
            256
        );
        let higher = LimitSettings {
            memory_mib: Some(8192),
            ..LimitSettings::default()
        };
        assert_eq!(
            LimitRules::STANDARD.with(&higher).unwrap_err(),
            above_maximum("memory_mib")
        );
    }
}
