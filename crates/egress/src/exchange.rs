//! One request or tunnel. However it ends, dropping it writes its audit entry.

use std::net::IpAddr;
use std::sync::Arc;

use fumehood_policy::network::{Limit, Origin, Refusal};
use fumehood_types::{NetworkOutcome, NetworkRequest, msg};
use hyper::Method;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::Recorder;
use crate::gateway::{AuditRoom, Gateway};
use crate::stop::Stop;

const MAX_METHOD_CHARACTERS: usize = 32;
const MAX_PATH_CHARACTERS: usize = 512;

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Sent,
    Received,
}

pub(crate) struct Exchange {
    pub gateway: Arc<Gateway>,
    started: Instant,
    state: Mutex<State>,
}

struct State {
    entry: NetworkRequest,
    recorder: Option<Recorder>,
    is_counted: bool,
    stop: Option<Stop>,
    timer: Option<AbortOnDropHandle<()>>,
}

impl Exchange {
    pub fn begin(gateway: &Arc<Gateway>, method: &Method) -> Arc<Self> {
        let entry = NetworkRequest {
            method: format!("{:.MAX_METHOD_CHARACTERS$}", method.as_str()),
            ..NetworkRequest::default()
        };
        Arc::new(Self {
            gateway: Arc::clone(gateway),
            started: Instant::now(),
            state: Mutex::new(State {
                entry,
                recorder: Some(gateway.supervisor.recorder()),
                is_counted: false,
                stop: None,
                timer: None,
            }),
        })
    }

    pub fn note(&self, change: impl FnOnce(&mut NetworkRequest)) {
        change(&mut self.state.lock().entry);
    }

    /// A tunnel has no path, and no scheme that the proxy knows of.
    pub fn note_target(&self, origin: &Origin, path: Option<&str>) {
        self.note(|entry| {
            entry.scheme = path.map(|_| origin.scheme().to_owned());
            entry.host = Some(origin.host.to_string());
            entry.port = Some(origin.port);
            entry.path = path.map(|path| format!("{path:.MAX_PATH_CHARACTERS$}"));
        });
    }

    pub fn note_address(&self, address: Option<IpAddr>) {
        self.note(|entry| entry.address = address.map(|address| address.to_string()));
    }

    /// Counts a request that `rule` allows. It comes before the look-up, which leaves the machine too.
    pub fn admit(&self, rule: &str) -> Result<(), Refusal> {
        self.gateway.count_request()?;
        let mut state = self.state.lock();
        state.is_counted = true;
        state.entry.rule = Some(rule.to_owned());
        Ok(())
    }

    /// For a CONNECT whose requests are counted and audited one by one.
    pub fn withdraw(&self) {
        let mut state = self.state.lock();
        state.recorder = None;
        if std::mem::take(&mut state.is_counted) {
            self.gateway.uncount_request();
        }
    }

    pub fn check_size(&self, direction: Direction, bytes: u64) -> Result<(), Refusal> {
        let limits = &self.gateway.rules.limits;
        let (most, limit) = match direction {
            Direction::Sent => (limits.request_bytes, Limit::RequestSize),
            Direction::Received => (limits.response_bytes, Limit::ResponseSize),
        };
        if bytes > most {
            return Err(limits.refusal(limit));
        }
        Ok(())
    }

    /// Counts bytes before they are passed on.
    pub fn carry(&self, direction: Direction, bytes: usize) -> Result<(), Refusal> {
        let mut state = self.state.lock();
        let carried = match direction {
            Direction::Sent => &mut state.entry.sent_bytes,
            Direction::Received => &mut state.entry.received_bytes,
        };
        self.check_size(direction, *carried + bytes as u64)?;
        self.gateway.count_bytes(bytes as u64)?;
        *carried += bytes as u64;
        Ok(())
    }

    fn deadline(&self) -> Instant {
        self.started + self.gateway.rules.limits.timeout
    }

    fn timed_out(&self) -> Stop {
        Stop::TimedOut(self.gateway.rules.limits.refusal(Limit::Time))
    }

    /// Does part of the work within the time limit, and records why if it fails.
    pub async fn attempt<T>(&self, work: impl Future<Output = Result<T, Stop>>) -> Result<T, Stop> {
        let done = timeout_at(self.deadline(), work).await;
        done.unwrap_or_else(|_| Err(self.timed_out()))
            .map_err(|stop| self.stop(stop))
    }

    /// Holds both bodies to the time limit. A host may answer before the request's has ended.
    pub fn cancel_when_overdue(self: &Arc<Self>, overdue: CancellationToken) {
        let deadline = self.deadline();
        let exchange = Arc::downgrade(self);
        let timer = tokio::spawn(async move {
            sleep_until(deadline).await;
            if let Some(exchange) = exchange.upgrade() {
                exchange.stop(exchange.timed_out());
                overdue.cancel();
            }
        });
        self.state.lock().timer = Some(AbortOnDropHandle::new(timer));
    }

    /// Returns the first reason given, of which any later one is only a consequence.
    pub fn stop(&self, stop: Stop) -> Stop {
        let mut state = self.state.lock();
        if let Some(first) = &state.stop {
            return first.clone();
        }
        state.stop = Some(stop.clone());
        let warning = stop.refusal().map(|_| {
            let host = state.entry.host.as_deref().unwrap_or("the proxy");
            msg!("network-request-stopped", host, stop)
        });
        drop(state);
        if let Some(warning) = warning {
            self.gateway.supervisor.warn(warning);
        }
        stop
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        let Some(record) = state.recorder.take() else {
            return;
        };
        let mut entry = std::mem::take(&mut state.entry);
        if !state.is_counted {
            match self.gateway.take_audit_room() {
                AuditRoom::Plenty => {}
                AuditRoom::Last => entry.later_refusals_omitted = true,
                AuditRoom::None => return,
            }
        }
        entry.duration_ms = u64::try_from(self.started.elapsed().as_millis()).unwrap_or(u64::MAX);
        if let Some(stop) = &state.stop {
            if let Some(refusal) = stop.refusal() {
                entry.outcome = NetworkOutcome::Refused;
                entry.rule = Some(refusal.rule.clone());
                entry.set_reason(refusal.reason.clone());
            } else {
                entry.outcome = NetworkOutcome::Failed;
                entry.set_reason(stop.into());
            }
        }
        record(entry);
    }
}
