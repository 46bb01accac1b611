//! The operator's choices about storage, retention and load.

use std::net::IpAddr;
use std::num::{NonZeroU16, NonZeroU32, NonZeroUsize};
use std::time::Duration;

use fumehood_policy::{Extensions, Kept};
use fumehood_store::{MIN_KEY_LENGTH, Quota, S3Settings, SharedStorage};
use fumehood_types::{Message, msg};
use serde::Deserialize;

#[derive(Clone, Default)]
pub struct ServiceSettings {
    pub storage: Storage,
    pub replica: ReplicaSettings,
    pub uploads: Uploads,
    pub retention: Retention,
    pub concurrency: Concurrency,
    pub queue: QueueSettings,
    pub sessions: SessionCounts,
    /// Where a tool that is registered through the API may be served. `None` leaves that to the default tenant.
    pub tool_origins: Option<fumehood_policy::Words>,
    pub packages: InstallSettings,
    pub console: ConsoleSettings,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct ConsoleSettings {
    pub(crate) sign_in_hours: Hours,
    /// Whether `serve` prints a sign-in link when it starts. By default, only on a terminal.
    pub print_link: Option<bool>,
}

impl Default for ConsoleSettings {
    fn default() -> Self {
        Self {
            sign_in_hours: Span(Duration::from_hours(12)),
            print_link: None,
        }
    }
}

/// How many sessions may exist at once.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct SessionCounts {
    pub(crate) server: usize,
    pub(crate) tenant: usize,
    pub(crate) user: usize,
}

impl Default for SessionCounts {
    fn default() -> Self {
        Self {
            server: 1000,
            tenant: 1000,
            user: 20,
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Storage {
    pub fsync: bool,
    pub encryption_key: Option<String>,
    database_url: Option<String>,
    database_connections: NonZeroU32,
    s3: S3Settings,
    tenant_mib: u64,
    user_mib: Option<u64>,
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            fsync: true,
            encryption_key: None,
            database_url: None,
            database_connections: NonZeroU32::new(16).expect("not zero"),
            s3: S3Settings::default(),
            tenant_mib: 20 * 1024,
            user_mib: None,
        }
    }
}

impl Storage {
    /// `None` for SQLite and a folder.
    pub fn shared(&self) -> Result<Option<SharedStorage>, Message> {
        let s3 = &self.s3;
        let is_usable = |key: &String| {
            key.len() >= MIN_KEY_LENGTH && key.bytes().all(|byte| byte.is_ascii_graphic())
        };
        if !self.encryption_key.as_ref().is_none_or(is_usable) {
            return Err(msg!("setting-encryption-key"));
        }
        let is_postgres = |url: &str| {
            ["postgres://", "postgresql://"]
                .iter()
                .any(|it| url.starts_with(it))
        };
        match &self.database_url {
            None if s3.bucket.is_empty() => Ok(None),
            None => Err(msg!("setting-bucket-alone")),
            Some(url) if !is_postgres(url) => Err(msg!("setting-database-url")),
            Some(_) if s3.bucket.is_empty() => Err(msg!("setting-database-alone")),
            Some(_) if s3.access_key_id.is_some() != s3.secret_access_key.is_some() => {
                Err(msg!("setting-bucket-keys"))
            }
            Some(url) => Ok(Some(SharedStorage {
                database_url: url.clone(),
                database_connections: self.database_connections.get(),
                encryption_key: self
                    .encryption_key
                    .clone()
                    .ok_or(msg!("setting-shared-key"))?,
                s3: s3.clone(),
            })),
        }
    }

    pub(crate) fn quota(&self) -> Quota {
        Quota {
            tenant_mib: self.tenant_mib,
            user_mib: self.user_mib.unwrap_or(u64::MAX),
        }
    }
}

/// `[replica]`, which counts only with PostgreSQL.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct ReplicaSettings {
    pub listen: String,
    /// At which the others reach this one, if that is not the one that it listens on.
    pub address: Option<IpAddr>,
    pub(crate) lease_seconds: Seconds,
    pub(crate) save_seconds: Seconds,
    pub(crate) cache_mib: u64,
}

impl Default for ReplicaSettings {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:0".to_owned(),
            address: None,
            lease_seconds: Span(Duration::from_secs(15)),
            save_seconds: Span(Duration::from_mins(1)),
            cache_mib: 4096,
        }
    }
}

impl ReplicaSettings {
    pub fn check(&self) -> Result<(), Message> {
        if !(2..=600).contains(&self.lease_seconds.0.as_secs()) {
            Err(msg!("setting-lease"))
        } else if self.save_seconds.0.as_secs() == 0 {
            Err(msg!("setting-save-interval"))
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Uploads {
    pub(crate) max_mib: u32,
    pub(crate) allowed_extensions: Option<Extensions>,
    pub(crate) blocked_extensions: Option<Extensions>,
}

impl Default for Uploads {
    fn default() -> Self {
        Self {
            max_mib: 2048,
            allowed_extensions: None,
            blocked_extensions: None,
        }
    }
}

/// A length of time in units of `UNIT` seconds, which may have a fraction.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Span<const UNIT: u32>(pub Duration);

pub type Seconds = Span<1>;
pub(crate) type Hours = Span<3600>;

impl<const UNIT: u32> TryFrom<f64> for Span<UNIT> {
    type Error = Message;

    fn try_from(units: f64) -> Result<Self, Self::Error> {
        const CENTURY: Duration = Duration::from_hours(100 * 366 * 24);
        let span = Duration::try_from_secs_f64(units * f64::from(UNIT))
            .ok()
            .filter(|span| *span <= CENTURY);
        span.map(Self).ok_or(msg!("setting-duration"))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_field_names, reason = "a setting's name gives its unit")]
pub struct Retention {
    pub(crate) upload_hours: Hours,
    pub(crate) artifact_hours: Hours,
    pub(crate) log_hours: Hours,
    pub(crate) code_hours: Hours,
    pub(crate) audit_hours: Hours,
}

impl Default for Retention {
    fn default() -> Self {
        let days = |count: u64| Span(Duration::from_hours(24 * count));
        Self {
            upload_hours: days(7),
            artifact_hours: days(7),
            log_hours: days(7),
            code_hours: days(30),
            audit_hours: days(90),
        }
    }
}

impl Retention {
    pub fn kept(&self) -> Kept {
        Kept {
            uploads: self.upload_hours.0,
            artifacts: self.artifact_hours.0,
            results: self.log_hours.0,
            code: self.code_hours.0,
            audit: self.audit_hours.0,
        }
    }

    pub(crate) fn shortest(&self) -> Duration {
        let all = [
            self.upload_hours,
            self.artifact_hours,
            self.log_hours,
            self.code_hours,
            self.audit_hours,
        ];
        all.into_iter().map(|span| span.0).min().unwrap_or_default()
    }
}

/// How many runs may execute at once.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Concurrency {
    server: Option<NonZeroU32>,
    tenant: Option<NonZeroU32>,
    user: Option<NonZeroU32>,
}

impl Concurrency {
    /// For the server, a tenant and a user.
    pub(crate) fn limits(&self) -> [usize; 3] {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let or = |limit: Option<NonZeroU32>, wider: usize| {
            limit.map_or(wider, |limit| limit.get() as usize)
        };
        let server = or(self.server, 4 * cores);
        let tenant = or(self.tenant, server);
        [server, tenant, or(self.user, tenant.min(4))]
    }
}

/// Places for runs that wait.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct QueueSettings {
    pub(crate) server: usize,
    pub(crate) tenant: usize,
    pub(crate) user: usize,
    pub(crate) max_wait_seconds: Seconds,
}

impl Default for QueueSettings {
    fn default() -> Self {
        Self {
            server: 1000,
            tenant: 250,
            user: 50,
            max_wait_seconds: Span(Duration::from_mins(5)),
        }
    }
}

/// `[packages]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct InstallSettings {
    pub(crate) concurrency: NonZeroU16,
    pub(crate) cache_mib: u32,
    pub(crate) cache_hours: Hours,
}

impl Default for InstallSettings {
    fn default() -> Self {
        const TWO: NonZeroU16 = NonZeroU16::new(2).expect("not zero");
        Self {
            concurrency: TWO,
            cache_mib: 4096,
            cache_hours: Span(Duration::from_hours(24)),
        }
    }
}
