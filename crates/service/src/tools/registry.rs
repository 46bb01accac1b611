//! A tenant's registered tools: the operator's, and those that came through the API.

use std::collections::BTreeMap;
use std::sync::Arc;

use fumehood_store::{Saved, Store};
use fumehood_types::{
    Action, AuditEntry, AuditedTool, DEFAULT_TENANT, Owner, Role, ToolCall, err, msg,
};

use super::backend::Backend;
use super::endpoint::Endpoint;
use super::registration::{HostToolInfo, Registered, ToolRegistration, ToolSource, unusable};
use super::upstream::Connections;
use super::{HostTool, MAX_TOOLS};
use crate::access::Access;
use crate::checks::Checks;
use crate::http::Clients;
use crate::{Caller, Error, ServiceSettings, ToolSettings, check_label};

pub struct Tools {
    store: Arc<Store>,
    settings: Arc<ServiceSettings>,
    pub(super) access: Arc<Access>,
    pub(super) checks: Arc<Checks>,
    /// Each with its tenant, unless it is for all.
    configured: Vec<(Option<String>, Registered)>,
    pub(super) clients: Clients,
    pub(super) connections: Connections,
}

impl Tools {
    fn configured_for(&self, tenant: &str) -> impl Iterator<Item = &Registered> {
        self.configured
            .iter()
            .filter(move |(only, _)| only.as_deref().is_none_or(|only| only == tenant))
            .map(|(_, tool)| tool)
    }

    fn is_configured(&self, tenant: &str, name: &str) -> bool {
        let mut configured = self.configured_for(tenant);
        configured.any(|tool| tool.definition.name == name)
    }

    fn require_changeable(&self, tenant: &str, name: &str) -> Result<(), Error> {
        if self.is_configured(tenant, name) {
            return err!(Conflict, "tool-from-settings", name);
        }
        Ok(())
    }

    fn disconnect(&self, tenant: &str, tool: &Registered) {
        if let Backend::Mcp { upstream, .. } = &tool.backend {
            self.connections.forget(tenant, upstream);
        }
    }

    /// `configured` are the operator's.
    pub(crate) async fn load(
        store: &Arc<Store>,
        settings: &Arc<ServiceSettings>,
        access: &Arc<Access>,
        checks: &Arc<Checks>,
        configured: BTreeMap<String, ToolSettings>,
    ) -> Result<Arc<Self>, Error> {
        let mut tools = Self {
            store: Arc::clone(store),
            settings: Arc::clone(settings),
            access: Arc::clone(access),
            checks: Arc::clone(checks),
            configured: Vec::new(),
            clients: Clients::default(),
            connections: Connections::default(),
        };
        for (name, settings) in configured {
            let only = settings.tenant.clone();
            check_label(format!("tools.{name}.tenant"), only.as_deref())?;
            let draft = settings
                .into_draft(&name)
                .map_err(|problem| unusable(&name, &problem))?;
            let tenant = only.as_deref().unwrap_or(DEFAULT_TENANT);
            let tool = tools.complete_tool(tenant, draft).await?;
            tools.configured.push((only, tool));
        }
        Ok(Arc::new(tools))
    }

    /// In order of name.
    pub(super) async fn registered_tools(&self, tenant: &str) -> Result<Vec<HostTool>, Error> {
        let tools = self.tools_of(tenant).await?.into_values();
        let callable = |(tool, _): (Registered, _)| HostTool {
            definition: tool.definition,
            backend: Some(tool.backend),
        };
        Ok(tools.map(callable).collect())
    }

    /// In order of name.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<HostToolInfo>, Error> {
        let tools = self.tools_shown_to(caller).await?.into_values();
        Ok(tools.map(|(tool, source)| tool.into_info(source)).collect())
    }

    pub async fn get(&self, caller: &Caller, name: &str) -> Result<HostToolInfo, Error> {
        let found = self.tools_shown_to(caller).await?.remove(name);
        let (tool, source) = found.ok_or_else(|| missing(name))?;
        Ok(tool.into_info(source))
    }

    /// Returns the tool, and whether it is new.
    pub async fn register(
        &self,
        caller: &Caller,
        name: &str,
        registration: ToolRegistration,
    ) -> Result<(HostToolInfo, bool), Error> {
        caller.require_administrator()?;
        let tenant = &caller.tenant;
        self.require_changeable(tenant, name)?;
        let draft = registration.into_draft(name)?;
        self.check_origin(tenant, &draft.backend)?;
        let tool = self.complete_tool(tenant, draft).await?;
        // One record that could not be read back would hide all the tenant's tools.
        let text = serde_json::to_string(&tool)
            .ok()
            .filter(|text| serde_json::from_str::<Registered>(text).is_ok())
            .ok_or_else(|| unusable(name, msg!("tool-schema-too-deep")))?;
        let entry = entry(caller, Action::ToolRegistered, &tool);
        let saving = self
            .store
            .save_host_tool(tenant, name, &text, MAX_TOOLS, &entry);
        match saving.await? {
            Saved::NoRoom => err!(Conflict, "tool-limit", max = MAX_TOOLS),
            saved => Ok((tool.into_info(ToolSource::Api), saved == Saved::New)),
        }
    }

    pub async fn delete(&self, caller: &Caller, name: &str) -> Result<(), Error> {
        caller.require_administrator()?;
        let tenant = &caller.tenant;
        self.require_changeable(tenant, name)?;
        let found = self.tools_of(tenant).await?.remove(name);
        let (tool, _) = found.ok_or_else(|| missing(name))?;
        let entry = entry(caller, Action::ToolDeleted, &tool);
        self.store.delete_host_tool(tenant, name, &entry).await?;
        self.disconnect(tenant, &tool);
        Ok(())
    }

    /// A tenant's administrator need not be trusted with the server's network.
    fn check_origin(&self, tenant: &str, backend: &Backend) -> Result<(), Error> {
        let origin = backend
            .endpoint()
            .and_then(Endpoint::origin)
            .unwrap_or_default();
        let covers = |listed: &String| {
            listed == "*" || listed.trim_end_matches('/').eq_ignore_ascii_case(&origin)
        };
        let is_allowed = match &self.settings.tool_origins {
            Some(allowed) => allowed.0.iter().any(covers),
            None => tenant == DEFAULT_TENANT,
        };
        is_allowed
            .then_some(())
            .ok_or_else(|| Error::Forbidden(msg!("tool-origin", origin)))
    }

    /// The setting may have changed since the tool was registered.
    pub(super) fn check_callable(&self, call: &ToolCall, backend: &Backend) -> Result<(), Error> {
        let tenant = &call.owner.tenant;
        if self.is_configured(tenant, &call.name) {
            return Ok(());
        }
        self.check_origin(tenant, backend)
    }

    /// Whoever may register tools, or call them, may see them.
    async fn tools_shown_to(&self, caller: &Caller) -> Result<ByName, Error> {
        caller
            .require(Role::Administer)
            .or_else(|_| caller.require(Role::Run))?;
        self.tools_of(&caller.tenant).await
    }

    /// Read each time, since another process may share the records. The operator's come last,
    /// and so win.
    async fn tools_of(&self, tenant: &str) -> Result<ByName, Error> {
        let stored = self.store.host_tools::<Registered>(tenant).await?;
        let stored = stored.into_iter().map(|tool| (tool, ToolSource::Api));
        let configured = self.configured_for(tenant).cloned();
        let all = stored.chain(configured.map(|tool| (tool, ToolSource::Settings)));
        Ok(all
            .map(|(tool, source)| (tool.definition.name.clone(), (tool, source)))
            .collect())
    }
}

type ByName = BTreeMap<String, (Registered, ToolSource)>;

fn missing(name: &str) -> Error {
    Error::NotFound(msg!("tool-missing", name))
}

fn entry(caller: &Caller, action: Action, tool: &Registered) -> AuditEntry {
    let owner = Owner {
        tenant: caller.tenant.clone(),
        user: None,
    };
    let mut entry = caller.entry(action, owner);
    entry.details.tool = Some(AuditedTool {
        name: tool.definition.name.clone(),
        risk: tool.definition.risk,
        origin: tool.backend.endpoint().and_then(Endpoint::origin),
    });
    entry
}
