//! Who runs next. A free slot goes to the tenant with the fewest runs under way, and within it to
//! the user with the fewest, so a flood delays only those who cause it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fumehood_types::{Message, Owner, err, msg};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{Error, ServiceSettings};

/// A waiting run takes one place, and another for each this much code, which bounds memory too.
const BYTES_PER_PLACE: usize = 256 * 1024;
/// A frozen run still holds its memory, so only this many for each slot may lend theirs. Runs in
/// sessions are not counted, since a session holds its memory anyway.
const ASIDE_PER_SLOT: usize = 4;
const SCOPES: [Message; 3] = [
    msg!("common-server"),
    msg!("common-tenant"),
    msg!("common-user"),
];

pub(crate) struct Queue {
    /// These two are for the server, a tenant and a user.
    max_running: [usize; 3],
    max_places: [usize; 3],
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    server: Account,
    tenants: HashMap<String, Account>,
    owners: HashMap<Owner, Account>,
    busy_lanes: HashSet<String>,
    /// Runs that have started, and lent their slots while they wait for a person.
    aside: usize,
    /// In order of arrival.
    waiting: Vec<Arc<Entry>>,
}

#[derive(Clone, Copy, Default)]
struct Account {
    running: usize,
    places: usize,
    /// When it last got a slot, counted in slots given. Breaks ties in turn.
    last_turn: u64,
}

struct Entry {
    owner: Owner,
    /// Runs in one lane take turns, in order of arrival.
    lane: Option<String>,
    places: usize,
    granted: CancellationToken,
}

/// A place in the queue, and then a slot. Dropping it gives up whichever it is.
pub(crate) struct Ticket {
    queue: Arc<Queue>,
    entry: Arc<Entry>,
    is_aside: bool,
}

impl Queue {
    pub fn new(settings: &ServiceSettings) -> Arc<Self> {
        let places = &settings.queue;
        Self::with_limits(
            settings.concurrency.limits(),
            [places.server, places.tenant, places.user],
        )
    }

    fn with_limits(max_running: [usize; 3], max_places: [usize; 3]) -> Arc<Self> {
        Arc::new(Self {
            max_running,
            max_places,
            state: Mutex::default(),
        })
    }

    pub fn enter(
        self: &Arc<Self>,
        owner: &Owner,
        lane: Option<String>,
        code_bytes: usize,
    ) -> Result<Ticket, Error> {
        let entry = Arc::new(Entry {
            owner: owner.clone(),
            lane,
            places: 1 + code_bytes / BYTES_PER_PLACE,
            granted: CancellationToken::new(),
        });
        let mut state = self.state.lock();
        if !self.may_start(&state, &entry)
            && let Some(scope) = (0..scope_count(owner)).find(|scope| {
                state.accounts(owner)[*scope].places + entry.places > self.max_places[*scope]
            })
        {
            return err!(Busy, "run-queue-full", scope = SCOPES[scope]);
        }
        state.update(owner, |account| account.places += entry.places);
        state.waiting.push(Arc::clone(&entry));
        self.give_out_slots(&mut state);
        Ok(Ticket {
            queue: Arc::clone(self),
            entry,
            is_aside: false,
        })
    }

    /// How many runs are executing, and how many waiting.
    pub fn load(&self) -> (usize, usize) {
        let state = self.state.lock();
        (state.server.running, state.waiting.len())
    }

    fn may_start(&self, state: &State, entry: &Entry) -> bool {
        let owner = &entry.owner;
        entry
            .lane
            .as_ref()
            .is_none_or(|lane| !state.busy_lanes.contains(lane))
            && state
                .accounts(owner)
                .iter()
                .zip(self.max_running)
                .take(scope_count(owner))
                .all(|(account, most)| account.running < most)
    }

    fn give_out_slots(&self, state: &mut State) {
        while state.server.running < self.max_running[0] {
            let eligible = state
                .waiting
                .iter()
                .enumerate()
                .filter(|(_, entry)| self.may_start(state, entry));
            let neediest = eligible.min_by_key(|(_, entry)| {
                let [_, tenant, user] = state.accounts(&entry.owner);
                (
                    tenant.running,
                    tenant.last_turn,
                    user.running,
                    user.last_turn,
                )
            });
            let Some((position, _)) = neediest else {
                return;
            };
            let (entry, turn) = (state.waiting.remove(position), state.server.last_turn + 1);
            state.update(&entry.owner, |account| {
                *account = Account {
                    running: account.running + 1,
                    places: account.places - entry.places,
                    last_turn: turn,
                }
            });
            state.busy_lanes.extend(entry.lane.clone());
            entry.granted.cancel();
        }
    }
}

/// A run with no user has only the server's and the tenant's limits.
fn scope_count(owner: &Owner) -> usize {
    2 + usize::from(owner.user.is_some())
}

impl State {
    fn accounts(&self, owner: &Owner) -> [Account; 3] {
        let known = [
            Some(&self.server),
            self.tenants.get(&owner.tenant),
            self.owners.get(owner),
        ];
        known.map(|account| account.copied().unwrap_or_default())
    }

    /// Changes the three accounts of an owner, and forgets those that fall idle.
    fn update(&mut self, owner: &Owner, change: impl Fn(&mut Account)) {
        fn apply<K: std::hash::Hash + Eq + Clone>(
            accounts: &mut HashMap<K, Account>,
            key: &K,
            change: impl Fn(&mut Account),
        ) {
            let account = accounts.entry(key.clone()).or_default();
            change(account);
            if account.running + account.places == 0 {
                accounts.remove(key);
            }
        }
        change(&mut self.server);
        apply(&mut self.tenants, &owner.tenant, &change);
        apply(&mut self.owners, owner, &change);
    }
}

impl Ticket {
    /// Lends the slot to others, or takes it back at once, even if that is one too many.
    pub fn stand_aside(&mut self, is_aside: bool) {
        let mut state = self.queue.state.lock();
        let share = usize::from(self.entry.lane.is_none());
        if !self.is_granted()
            || is_aside == self.is_aside
            || (is_aside && state.aside + share > ASIDE_PER_SLOT * self.queue.max_running[0])
        {
            return;
        }
        self.is_aside = is_aside;
        if is_aside {
            state.aside += share;
            state.update(&self.entry.owner, |account| account.running -= 1);
            self.queue.give_out_slots(&mut state);
        } else {
            state.aside -= share;
            state.update(&self.entry.owner, |account| account.running += 1);
        }
    }

    pub fn is_granted(&self) -> bool {
        self.entry.granted.is_cancelled()
    }

    pub async fn granted(&self) {
        self.entry.granted.cancelled().await;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.stand_aside(false);
        let mut state = self.queue.state.lock();
        if self.is_granted() {
            state.update(&self.entry.owner, |account| account.running -= 1);
            self.entry
                .lane
                .as_ref()
                .map(|lane| state.busy_lanes.remove(lane));
            self.queue.give_out_slots(&mut state);
        } else {
            state
                .waiting
                .retain(|entry| !Arc::ptr_eq(entry, &self.entry));
            state.update(&self.entry.owner, |account| {
                account.places -= self.entry.places;
            });
        }
    }
}

#[cfg(test)]
#[path = "queue_tests.rs"]
mod tests;
