//! Connections to MCP servers. They are kept, since starting one may take seconds.

use std::collections::{BTreeMap, HashMap};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use fumehood_types::msg;
use parking_lot::Mutex;
use rmcp::RoleClient;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport, TokioChildProcess};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, Command};

use super::backend::Fault;
use super::endpoint::Endpoint;
use super::http;
use crate::http::{Clients, cause};
use crate::redaction::mask_secrets;

const MAX_CONNECTIONS: usize = 256;
const MAX_LOG_LINE_BYTES: u64 = 16 * 1024;
pub(super) const MAX_PAGES: usize = 100;
/// The rest of the server's environment may hold its own keys.
const INHERITED_VARIABLES: [&str; 6] = ["HOME", "LANG", "LOGNAME", "PATH", "TMPDIR", "USER"];

pub(super) type Connection = RunningService<RoleClient, ClientConfig>;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Upstream {
    Http(Endpoint),
    /// Runs on the host, outside any sandbox, so only the operator's settings can name one.
    Command {
        program: String,
        arguments: Vec<String>,
        env: BTreeMap<String, String>,
    },
}

/// Tenants share no connection, and so none of a server's state.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Route {
    pub tenant: String,
    pub upstream: Upstream,
    pub max_message_bytes: usize,
}

type Slot = Arc<tokio::sync::Mutex<Option<Arc<Connection>>>>;

#[derive(Default)]
pub(super) struct Connections(Mutex<HashMap<Route, (Instant, Slot)>>);

impl Connections {
    pub async fn get(&self, route: &Route, clients: &Clients) -> Result<Arc<Connection>, Fault> {
        let slot = self.slot(route);
        let mut kept = slot.lock().await;
        if let Some(open) = kept.as_ref().filter(|kept| !kept.is_transport_closed()) {
            return Ok(Arc::clone(open));
        }
        let connection = Arc::new(route.connect(clients).await?);
        Ok(Arc::clone(kept.insert(connection)))
    }

    /// Calls under way keep the connection until they end.
    pub fn forget(&self, tenant: &str, upstream: &Upstream) {
        self.0
            .lock()
            .retain(|route, _| route.tenant != tenant || route.upstream != *upstream);
    }

    fn slot(&self, route: &Route) -> Slot {
        let mut slots = self.0.lock();
        let slot = slots.remove(route).map(|(_, slot)| slot);
        if slots.len() >= MAX_CONNECTIONS {
            let oldest = slots.values().map(|(used, _)| *used).min();
            slots.retain(|_, (used, _)| Some(*used) != oldest);
        }
        let slot = slot.unwrap_or_default();
        slots.insert(route.clone(), (Instant::now(), Arc::clone(&slot)));
        slot
    }
}

impl Route {
    /// The handshake comes first, because some servers crash on a request that they do not know.
    async fn connect(&self, clients: &Clients) -> Result<Connection, Fault> {
        let fault = match self.start(clients, ClientLifecycleMode::Initialize).await {
            Ok(connection) => return Ok(connection),
            Err(fault) => fault,
        };
        let discover = ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::LATEST],
        };
        let connection = self.start(clients, discover).await.map_err(|_| fault)?;
        // From the list, the transport learns which arguments such a server wants in headers.
        let _ = connection.list_all_tools_with_max_pages(MAX_PAGES).await;
        Ok(connection)
    }

    async fn start(
        &self,
        clients: &Clients,
        mode: ClientLifecycleMode,
    ) -> Result<Connection, Fault> {
        let identity = Implementation::new("fumehood", env!("CARGO_PKG_VERSION"));
        let mut client = ClientConfig::new(ClientCapabilities::default(), identity);
        if mode == ClientLifecycleMode::Initialize {
            client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        }
        let started = match &self.upstream {
            Upstream::Http(endpoint) => {
                let (url, headers) = endpoint.parse()?;
                let headers = headers
                    .iter()
                    .map(|(name, value)| (name.clone(), value.clone()));
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(headers.collect())
                    .max_json_response_size(self.max_message_bytes)
                    .max_sse_event_size(self.max_message_bytes);
                let transport =
                    StreamableHttpClientTransport::with_client(clients.for_url(&url)?, config);
                Box::pin(client.serve_with_lifecycle(transport, mode)).await
            }
            Upstream::Command {
                program,
                arguments,
                env,
            } => {
                let inherited = INHERITED_VARIABLES
                    .into_iter()
                    .filter_map(|name| Some((name, std::env::var_os(name)?)));
                let mut command = Command::new(program);
                command
                    .args(arguments)
                    .env_clear()
                    .envs(inherited)
                    .envs(env);
                let (transport, stderr) = TokioChildProcess::builder(command)
                    .stderr(Stdio::piped())
                    .max_line_length(self.max_message_bytes)
                    .spawn()
                    .map_err(|error| msg!("tool-not-started", error))?;
                if let Some(stderr) = stderr {
                    tokio::spawn(log(stderr, program.clone(), self.upstream.secrets()));
                }
                Box::pin(client.serve_with_lifecycle(transport, mode)).await
            }
        };
        started.map_err(|error| match error {
            ClientInitializeError::TransportError { error, .. } => transport_fault(&error),
            other => msg!("tool-not-mcp", other).into(),
        })
    }
}

impl Upstream {
    pub(super) fn secrets(&self) -> Vec<String> {
        match self {
            Self::Http(endpoint) => endpoint.secrets(),
            Self::Command { env, .. } => env.values().cloned().collect(),
        }
    }
}

pub(super) fn transport_fault(error: &DynamicTransportError) -> Fault {
    match error.error.downcast_ref() {
        Some(StreamableHttpError::<reqwest::Error>::Client(error)) => http::describe(error),
        Some(StreamableHttpError::ResponseBodyTooLarge { .. }) => Fault::TooLarge,
        _ => cause(error).into(),
    }
}

/// Inherited, the stream would break the server's own log.
async fn log(stderr: ChildStderr, program: String, secrets: Vec<String>) {
    let (mut reader, mut line) = (BufReader::new(stderr), Vec::new());
    while let Ok(1..) = (&mut reader)
        .take(MAX_LOG_LINE_BYTES)
        .read_until(b'\n', &mut line)
        .await
    {
        let text = mask_secrets(String::from_utf8_lossy(&line).trim_end(), &secrets);
        tracing::info!(program, text, "an MCP server wrote to stderr");
        line.clear();
    }
}
