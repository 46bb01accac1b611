//! Host tools: which ones there are, which a run can reach, and how each is called.

mod arguments;
mod backend;
mod endpoint;
mod http;
mod mcp;
mod registration;
mod registry;
mod settings;
mod upstream;

use fumehood_policy::Profile;
use fumehood_types::{Message, Risk, ToolDefinition, err, msg};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

pub(crate) use self::arguments::parse_arguments;
use self::backend::Backend;
use self::registration::unusable;
pub use self::registration::{HostToolInfo, ToolRegistration};
pub use self::registry::Tools;
pub use self::settings::ToolSettings;
use crate::access::Access;
use crate::{Caller, Error};

const MAX_TOOLS: usize = 256;
pub(crate) const MAX_NAME_BYTES: usize = 64;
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
        match Value::deserialize(deserializer)? {
            Value::String(name) => Ok(Self::Registered(name)),
            fields @ Value::Object(_) => serde_json::from_value(fields)
                .map(Self::Served)
                .map_err(D::Error::custom),
            _ => Err(D::Error::custom(msg!("tool-choice-form"))),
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
    /// Changes with anything that an approver relies on.
    pub fn digest(&self, access: &Access) -> String {
        access.keyed_digest(&(&self.definition, &self.backend))
    }

    pub fn is_callable_from_code(&self) -> bool {
        self.definition.risk != Some(Risk::Irreversible)
    }
}

impl Tools {
    /// What a request with these `tools` could call, from code or directly.
    pub async fn reachable(
        &self,
        caller: &Caller,
        profile: Option<&str>,
        tools: Option<&[ToolChoice]>,
    ) -> Result<Vec<ToolDefinition>, Error> {
        caller.act_for(None)?;
        let found = self
            .find(
                &caller.tenant,
                self.access.profile_for(caller, profile)?,
                tools,
            )
            .await?;
        Ok(found.into_iter().map(|tool| tool.definition).collect())
    }

    /// Without a choice, every registered tool that the profile allows.
    pub(crate) async fn find(
        &self,
        tenant: &str,
        profile: &Profile,
        choices: Option<&[ToolChoice]>,
    ) -> Result<Vec<HostTool>, Error> {
        let choices = match choices {
            Some([]) => return Ok(Vec::new()),
            Some(choices) if choices.len() > MAX_TOOLS => {
                return err!(Invalid, "tool-list-length", max = MAX_TOOLS);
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
                    return err!(Invalid, "tool-named-twice", name);
                }
                (ToolChoice::Registered(_), None) => {
                    return err!(NotFound, "tool-missing", name);
                }
                _ if !profile.tools.allows(name) => {
                    return err!(Forbidden, "tool-not-allowed", profile = profile.name, name);
                }
                (ToolChoice::Registered(_), Some(tool)) => tool.clone(),
                (ToolChoice::Served(definition), None) => HostTool {
                    definition: definition.clone(),
                    backend: None,
                },
                (ToolChoice::Served(_), Some(_)) => {
                    return err!(Invalid, "tool-name-taken", name);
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

    async fn check_definitions(&self, definitions: &[&ToolDefinition]) -> Result<(), Error> {
        let mut schemas = Vec::new();
        for tool in definitions {
            let schema = Value::from(tool.parameters.clone());
            if let Some(problem) = find_problem(tool, &schema) {
                return Err(unusable(&tool.name, &problem));
            }
            schemas.push(schema);
        }
        let keys = definitions.iter().map(|tool| &tool.name);
        let named: Vec<_> = keys.zip(&schemas).collect();
        match self.checks.find_unusable(&named).await? {
            Some((name, problem)) => Err(unusable(name, msg!("tool-bad-schema", problem))),
            None => Ok(()),
        }
    }
}

fn find_problem(tool: &ToolDefinition, schema: &Value) -> Option<Message> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if !(1..=MAX_NAME_BYTES).contains(&tool.name.len()) || !tool.name.bytes().all(is_plain) {
        Some(msg!("tool-name", max = MAX_NAME_BYTES))
    } else if tool.description.len() > MAX_DESCRIPTION_BYTES
        || schema.to_string().len() > MAX_SCHEMA_BYTES
    {
        Some(msg!("tool-definition-size"))
    } else if (tool.timeout_seconds).is_some_and(|seconds| seconds.is_nan() || seconds <= 0.0) {
        Some(msg!("tool-timeout-value"))
    } else {
        None
    }
}
