//! What is under way in a sandbox, and so whom its requests are audited under and told to.
//!
//! A session's processes share one loopback, and nothing says which of them sent a request.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fumehood_egress::{Door, Gateway, Recorder, Supervisor};
use fumehood_policy::network::Host;
use fumehood_types::{Action, AuditEntry, Message, NetworkRequest, Warning, WarningCode, msg};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Network;
use crate::redaction::mask_secrets;
use crate::scope::Scope;

const MAX_WARNINGS: usize = 10;

pub(super) struct Tracker {
    /// The sandbox's own.
    pub scope: Scope,
    allow_network: Option<bool>,
    uses: Mutex<BTreeMap<u64, Use>>,
    next_number: AtomicU64,
    journal: Arc<Journal>,
}

struct Use {
    scope: Scope,
    allow_network: Option<bool>,
    refusals: Vec<Message>,
    untold_refusals: u64,
}

struct Journal {
    network: Arc<Network>,
    queued: AtomicU64,
    turn: tokio::sync::Mutex<()>,
    written: watch::Sender<u64>,
}

impl Tracker {
    pub fn new(network: &Arc<Network>, scope: &Scope, allow_network: Option<bool>) -> Self {
        let mut scope = scope.clone();
        if scope.session.is_some() {
            scope.run = None;
        }
        Self {
            scope,
            allow_network,
            uses: Mutex::default(),
            next_number: AtomicU64::new(0),
            journal: Arc::new(Journal {
                network: Arc::clone(network),
                queued: AtomicU64::new(0),
                turn: tokio::sync::Mutex::default(),
                written: watch::Sender::new(0),
            }),
        }
    }

    pub fn enter(&self, scope: &Scope, allow_network: Option<bool>) -> u64 {
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        let entered = Use {
            scope: scope.clone(),
            allow_network,
            refusals: Vec::new(),
            untold_refusals: 0,
        };
        self.uses.lock().insert(number, entered);
        number
    }

    pub fn leave(&self, number: u64) -> Vec<Warning> {
        let Some(left) = self.uses.lock().remove(&number) else {
            return Vec::new();
        };
        let untold = left.untold_refusals;
        let rest = (untold > 0).then(|| msg!("network-more-refused", untold));
        let messages = left.refusals.into_iter().chain(rest);
        messages
            .map(|message| Warning::new(WarningCode::NetworkRefused, message))
            .collect()
    }

    /// Where uses disagree, off wins.
    pub fn set_doors(&self, gateway: &Gateway) {
        let uses = self.uses.lock();
        let asked = |wish| {
            self.allow_network == wish || uses.values().any(|each| each.allow_network == wish)
        };
        let is_on = !asked(Some(false));
        gateway.set_open(Door::Proxy, is_on);
        gateway.set_open(Door::Service, is_on && asked(Some(true)));
    }

    /// Waits for the entries of the requests that have ended so far.
    pub async fn written(&self) {
        let queued = self.journal.queued.load(Ordering::Relaxed);
        let mut written = self.journal.written.subscribe();
        written.wait_for(|written| *written >= queued).await.ok();
    }

    /// That of the only run under way, or of the latest use but with no run, or the sandbox's.
    fn current_scope(&self) -> Scope {
        let uses = self.uses.lock();
        let mut runs = uses.values().filter(|each| each.scope.run.is_some());
        match (runs.next(), runs.next(), uses.values().next_back()) {
            (Some(only), None, _) => only.scope.clone(),
            (.., Some(latest)) => Scope {
                run: None,
                ..latest.scope.clone()
            },
            (.., None) => self.scope.clone(),
        }
    }
}

impl Supervisor for Tracker {
    fn recorder(&self) -> Recorder {
        let (journal, scope) = (Arc::clone(&self.journal), self.current_scope());
        Box::new(move |mut request: NetworkRequest| {
            request.path = request.path.map(|path| mask_secrets(&path, []));
            let mut entry = scope.entry(Action::NetworkRequest);
            entry.details.network = Some(request);
            journal.write(entry);
        })
    }

    fn warn(&self, message: Message) {
        for each in self.uses.lock().values_mut() {
            if each.refusals.contains(&message) {
                continue;
            }
            if each.refusals.len() < MAX_WARNINGS {
                each.refusals.push(message.clone());
            } else {
                each.untold_refusals += 1;
            }
        }
    }

    fn caller(&self) -> Vec<(&'static str, String)> {
        let scope = self.current_scope();
        let (session, run) = (scope.session_id(), scope.run_id());
        let headers = [
            ("fumehood-tenant", Some(scope.owner.tenant)),
            ("fumehood-user", scope.owner.user),
            ("fumehood-conversation", scope.conversation),
            ("fumehood-session", session.map(|id| id.to_string())),
            ("fumehood-run", run.map(|id| id.to_string())),
        ];
        let present = headers.map(|(name, value)| Some((name, value?)));
        present.into_iter().flatten().collect()
    }

    fn own_addresses(&self) -> Vec<(Host, u16)> {
        let network = &self.journal.network;
        network
            .own_addresses
            .hosts_and_ports(&network.cluster.peers())
    }
}

impl Journal {
    /// One at a time, so that a busy sandbox does not crowd other writers out of the database.
    fn write(self: Arc<Self>, entry: AuditEntry) {
        self.queued.fetch_add(1, Ordering::Relaxed);
        self.network.shutdown.tasks.clone().spawn(async move {
            let _turn = self.turn.lock().await;
            if let Err(error) = self.network.store.add_audit_entry(&entry).await {
                tracing::error!(%error, "could not audit a network request");
            }
            self.written.send_modify(|written| *written += 1);
        });
    }
}
