//! How much of the network one run may use.

use std::time::Duration;

use fumehood_types::{KIB, MIB, msg};

use super::{NetworkSettings, Refusal};
use crate::Error;
use crate::limits::{LONGEST_SECONDS, within};

const MOST_MIB: f64 = 1024.0 * 1024.0;

#[derive(Clone, Copy, Debug)]
pub struct NetworkLimits {
    pub requests: u32,
    /// Open at once.
    pub connections: u32,
    pub request_bytes: u64,
    pub response_bytes: u64,
    /// In both directions, for all requests together.
    pub transfer_bytes: u64,
    /// For one request or tunnel, from start to end.
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Requests,
    Connections,
    RequestSize,
    ResponseSize,
    Transfer,
    Time,
}

impl Default for NetworkLimits {
    fn default() -> Self {
        Self {
            requests: 1000,
            connections: 64,
            request_bytes: 64 * MIB,
            response_bytes: 512 * MIB,
            transfer_bytes: 2048 * MIB,
            timeout: Duration::from_mins(5),
        }
    }
}

impl NetworkLimits {
    pub(super) fn with(mut self, settings: &NetworkSettings) -> Result<Self, Error> {
        if let Some(count) = settings.max_requests {
            self.requests = within("network.max_requests", count, 1, 1_000_000)?;
        }
        if let Some(count) = settings.max_connections {
            self.connections = within("network.max_connections", count, 1, 1024)?;
        }
        if let Some(mib) = settings.max_request_mib {
            self.request_bytes = bytes("network.max_request_mib", mib)?;
        }
        if let Some(mib) = settings.max_response_mib {
            self.response_bytes = bytes("network.max_response_mib", mib)?;
        }
        if let Some(mib) = settings.max_transfer_mib {
            self.transfer_bytes = bytes("network.max_transfer_mib", mib)?;
        }
        if let Some(seconds) = settings.timeout_seconds {
            let seconds = within("network.timeout_seconds", seconds, 0.1, LONGEST_SECONDS)?;
            self.timeout = Duration::from_secs_f64(seconds);
        }
        Ok(self)
    }

    pub fn refusal(&self, limit: Limit) -> Refusal {
        let (setting, reason) = match limit {
            Limit::Requests => (
                "max_requests",
                msg!("network-request-limit", max = self.requests),
            ),
            Limit::Connections => (
                "max_connections",
                msg!("network-connection-limit", max = self.connections),
            ),
            Limit::RequestSize => (
                "max_request_mib",
                msg!("network-request-size", max = size(self.request_bytes)),
            ),
            Limit::ResponseSize => (
                "max_response_mib",
                msg!("network-response-size", max = size(self.response_bytes)),
            ),
            Limit::Transfer => (
                "max_transfer_mib",
                msg!("network-transfer-limit", max = size(self.transfer_bytes)),
            ),
            Limit::Time => (
                "timeout_seconds",
                msg!("network-time-limit", seconds = self.timeout.as_secs_f64()),
            ),
        };
        Refusal::new(&format!("network.{setting}"), reason)
    }
}

#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "the range is checked"
)]
fn bytes(name: &'static str, mib: f64) -> Result<u64, Error> {
    let kib = within(name, mib, 0.001, MOST_MIB)? * 1024.0;
    Ok(kib.round() as u64 * KIB)
}

pub(super) fn size(bytes: u64) -> String {
    if bytes.is_multiple_of(MIB) {
        format!("{} MiB", bytes / MIB)
    } else {
        format!("{} KiB", bytes / KIB)
    }
}
