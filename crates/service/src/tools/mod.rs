//! Host tools: which ones a run can reach, and the one path that every call takes.

mod arguments;
mod backend;
mod calling;
mod direct;
mod endpoint;
mod http;
mod mcp;
mod registration;
mod registry;
mod settings;
mod upstream;

use fumehood_policy::Profile;
use fumehood_types::{Risk, ToolDefinition};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use self::backend::Backend;
pub(crate) use self::calling::Toolbox;
pub(crate) use self::direct::DirectCall;
pub use self::direct::{CallRequest, ServedFunction};
pub use self::registration::{HostToolInfo, ToolRegistration};
pub(crate) use self::registry::Registry;
pub use self::settings::ToolSettings;
use crate::artifacts::Checker;
use crate::{Caller, Error, Service};

const MAX_TOOLS: usize = 256;
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 16 * 1024;
const MAX_SCHEMA_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub(crate) struct HostTool {
    pub definition: ToolDefinition,
    /// `None` for a function that the run's caller serves.
    pub backend: Option<Backend>,
}

/// A registered tool's name, or a function that the caller serves.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum ToolChoice {
    Registered(String),
    Served(ToolDefinition),
}

/// Unlike the derived form, this names the field at fault.
impl<'de> Deserialize<'de> for ToolChoice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(name) => Ok(Self::Registered(name)),
            fields @ serde_json::Value::Object(_) => serde_json::from_value(fields)
                .map(Self::Served)
                .map_err(D::Error::custom),
            _ => Err(D::Error::custom(
                "expected a tool's name, or its definition",
            )),
        }
    }
}

impl ToolChoice {
    pub fn name(&self) -> &str {
        match self {
            Self::Registered(name) | Self::Served(ToolDefinition { name, .. }) => name,
        }
    }
}

impl HostTool {
    pub fn is_callable_from_code(&self) -> bool {
        self.definition.risk != Some(Risk::Irreversible)
    }
}

impl Service {
    /// What a request with these `tools` could call, from code or directly.
    pub async fn reachable_tools(
        &self,
        caller: &Caller,
        profile: Option<&str>,
        tools: Option<&[ToolChoice]>,
    ) -> Result<Vec<ToolDefinition>, Error> {
        caller.act_for(None)?;
        let found = self
            .find_tools(&caller.tenant, self.profile_for(caller, profile)?, tools)
            .await?;
        Ok(found.into_iter().map(|tool| tool.definition).collect())
    }

    /// Without a choice, every registered tool that the profile allows.
    pub(crate) async fn find_tools(
        &self,
        tenant: &str,
        profile: &Profile,
        choices: Option<&[ToolChoice]>,
    ) -> Result<Vec<HostTool>, Error> {
        let choices = match choices {
            Some([]) => return Ok(Vec::new()),
            Some(choices) if choices.len() > MAX_TOOLS => {
                return Err(Error::Invalid(format!(
                    "tools may hold at most {MAX_TOOLS} entries"
                )));
            }
            Some(choices) => choices,
            None => {
                let mut registered = self.registered_tools(tenant).await?;
                registered.retain(|tool| profile.tools.allows(&tool.definition.name));
                return Ok(registered);
            }
        };
        let (registered, mut found) =
            (self.registered_tools(tenant).await?, Vec::<HostTool>::new());
        for choice in choices {
            let name = choice.name();
            let known = registered.iter().find(|tool| tool.definition.name == name);
            found.push(match (choice, known) {
                _ if found.iter().any(|tool| tool.definition.name == name) => {
                    return Err(Error::Invalid(format!("tools names {name:?} twice")));
                }
                (ToolChoice::Registered(_), None) => {
                    return Err(Error::NotFound(format!(
                        "there is no host tool named {name:?}"
                    )));
                }
                _ if !profile.tools.allows(name) => {
                    return Err(Error::Forbidden(format!(
                        "the profile {:?} does not allow the tool {name:?} (tools.allowed)",
                        profile.name
                    )));
                }
                (ToolChoice::Registered(_), Some(tool)) => tool.clone(),
                (ToolChoice::Served(definition), None) => HostTool {
                    definition: definition.clone(),
                    backend: None,
                },
                (ToolChoice::Served(_), Some(_)) => {
                    return Err(Error::Invalid(format!(
                        "{name:?} is a registered host tool. Give the function another name"
                    )));
                }
            });
        }
        let served: Vec<_> = found
            .iter()
            .filter(|tool| tool.backend.is_none())
            .map(|tool| &tool.definition)
            .collect();
        self.check_definitions(&served).await?;
        Ok(found)
    }

    pub(crate) async fn check_definitions(
        &self,
        definitions: &[&ToolDefinition],
    ) -> Result<(), Error> {
        if definitions.is_empty() {
            return Ok(());
        }
        let _turn = self.schema_checks.acquire().await;
        let mut checker = Checker::new(&self.engine);
        for ToolDefinition {
            name,
            description,
            parameters,
            timeout_seconds,
            ..
        } in definitions
        {
            let (schema, is_plain) = (parameters.clone().into(), |byte: u8| {
                byte.is_ascii_alphanumeric() || b"_-".contains(&byte)
            });
            let problem = if name.is_empty()
                || name.len() > MAX_NAME_BYTES
                || !name.bytes().all(is_plain)
            {
                Some(format!(
                    "a name is 1 to {MAX_NAME_BYTES} ASCII letters, digits, `_` and `-`"
                ))
            } else if description.len() > MAX_DESCRIPTION_BYTES
                || serde_json::Value::to_string(&schema).len() > MAX_SCHEMA_BYTES
            {
                Some("a description is at most 16 KiB, and parameters at most 64 KiB".to_owned())
            } else if timeout_seconds.is_some_and(|seconds| seconds.is_nan() || seconds <= 0.0) {
                Some("timeout_seconds must be above 0".to_owned())
            } else {
                checker
                    .violation(&schema, None)
                    .await?
                    .map(|problem| format!("parameters is not a usable JSON Schema: {problem}"))
            };
            if let Some(problem) = problem {
                return Err(Error::Invalid(format!(
                    "the tool {name:?} is not usable: {problem}"
                )));
            }
        }
        Ok(())
    }
}
