//! The rebuilding of one damaged template.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use fumehood_template::{Origin, Templates};
use fumehood_types::{Message, ToMessage};
use parking_lot::Mutex;

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

pub(crate) struct Repair {
    name: String,
    reason: Message,
    /// Without one, only an operator can mend it.
    origin: Option<Origin>,
    pub noticed_at: Instant,
    attempts: Mutex<Attempts>,
}

struct Attempts {
    /// `None` while one is under way.
    next_at: Option<Instant>,
    pause: Duration,
    has_failed: bool,
}

impl Repair {
    pub fn new(name: &str, reason: Message, origin: Option<Origin>) -> Arc<Self> {
        let repair = Self {
            name: name.to_owned(),
            reason,
            origin,
            noticed_at: Instant::now(),
            attempts: Mutex::new(Attempts {
                next_at: Some(Instant::now()),
                pause: FIRST_PAUSE,
                has_failed: false,
            }),
        };
        tracing::error!(template = name, error = %repair.error(), "a template is damaged");
        Arc::new(repair)
    }

    /// What a run is told meanwhile.
    pub fn error(&self) -> Error {
        let name = self.name.clone();
        let reason = self.reason.clone();
        if self.origin.is_none() {
            Error::Template(fumehood_template::Error::unusable(&name, reason).to_message())
        } else if self.attempts.lock().has_failed {
            Error::RebuildFailed { name, reason }
        } else {
            Error::Rebuilding { name, reason }
        }
    }

    /// Starts a rebuild, unless one is under way or has only just ended.
    pub fn attempt(
        self: &Arc<Self>,
        templates: &Templates,
        cancel: &Arc<AtomicBool>,
    ) -> Option<tokio::task::JoinHandle<()>> {
        let origin = self.origin.clone()?;
        self.attempts
            .lock()
            .next_at
            .take_if(|at| *at <= Instant::now())?;
        let repair = Arc::clone(self);
        let templates = templates.clone();
        let cancel = Arc::clone(cancel);
        Some(tokio::task::spawn_blocking(move || {
            let template = &repair.name;
            let outcome = templates.rebuild(&origin, &cancel);
            match &outcome {
                Ok(()) => tracing::info!(template, "rebuilt a template"),
                Err(_) if cancel.load(Ordering::Relaxed) => {}
                Err(error) => tracing::error!(template, %error, "could not rebuild a template"),
            }
            let mut attempts = repair.attempts.lock();
            *attempts = Attempts {
                next_at: Some(Instant::now() + attempts.pause),
                pause: LONGEST_PAUSE.min(attempts.pause * 2),
                has_failed: outcome.is_err(),
            };
        }))
    }
}
