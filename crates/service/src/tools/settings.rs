//! `[tools.NAME]`: tools that the operator registers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use fumehood_types::{Message, Risk, msg};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::backend::Backend;
use super::endpoint::Endpoint;
use super::registration::Draft;
use super::upstream::Upstream;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ToolSettings {
    /// By default, every tenant.
    pub(super) tenant: Option<String>,
    description: Option<String>,
    parameters: Option<Map<String, Value>>,
    risk: Option<Risk>,
    timeout_seconds: Option<f64>,
    http: Option<HttpSettings>,
    mcp: Option<McpSettings>,
}

type Values = BTreeMap<String, String>;
type Secrets = BTreeMap<String, Secret>;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct HttpSettings {
    url: Option<String>,
    headers: Values,
    secret_headers: Secrets,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct McpSettings {
    tool: Option<String>,
    url: Option<String>,
    headers: Values,
    secret_headers: Secrets,
    command: Option<Vec<String>>,
    env: Values,
    secret_env: Secrets,
}

/// A value that the settings only point to.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Secret {
    variable: Option<String>,
    file: Option<PathBuf>,
    prefix: String,
}

/// It may hold credentials.
impl std::fmt::Debug for ToolSettings {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("ToolSettings")
            .finish_non_exhaustive()
    }
}

impl ToolSettings {
    /// Reads the secrets.
    pub(super) fn into_draft(self, name: &str) -> Result<Draft, Message> {
        let backend = match (self.http, self.mcp) {
            (Some(http), None) => Backend::Http(Endpoint {
                url: http.url.ok_or(msg!("tool-no-url"))?,
                headers: with_secrets(http.headers, http.secret_headers)?,
            }),
            (None, Some(mut mcp)) => Backend::Mcp {
                tool: mcp.tool.take().unwrap_or_else(|| name.to_owned()),
                upstream: mcp.into_upstream()?,
            },
            _ => return Err(msg!("tool-http-or-mcp")),
        };
        Ok(Draft {
            name: name.to_owned(),
            description: self.description,
            parameters: self.parameters,
            risk: self.risk,
            timeout_seconds: self.timeout_seconds,
            backend,
        })
    }
}

impl McpSettings {
    fn into_upstream(self) -> Result<Upstream, Message> {
        let headers = with_secrets(self.headers, self.secret_headers)?;
        let env = with_secrets(self.env, self.secret_env)?;
        match (self.url, self.command.as_deref()) {
            (Some(url), None) if env.is_empty() => Ok(Upstream::Http(Endpoint { url, headers })),
            (None, Some([program, arguments @ ..])) if headers.is_empty() => {
                Ok(Upstream::Command {
                    program: program.clone(),
                    arguments: arguments.to_vec(),
                    env,
                })
            }
            _ => Err(msg!("tool-url-or-command")),
        }
    }
}

fn with_secrets(mut values: Values, secrets: Secrets) -> Result<Values, Message> {
    for (name, secret) in secrets {
        let value = secret
            .read()
            .map_err(|problem| msg!("tool-for-secret", name, problem))?;
        if values.insert(name.clone(), value).is_some() {
            return Err(msg!("tool-given-twice", name));
        }
    }
    Ok(values)
}

impl Secret {
    fn read(self) -> Result<String, Message> {
        let value = match (self.variable, self.file) {
            (Some(variable), None) => std::env::var(&variable)
                .ok()
                .filter(|value| !value.is_empty())
                .ok_or_else(|| msg!("tool-set-variable", variable))?,
            (None, Some(file)) => std::fs::read_to_string(&file)
                .map_err(|error| msg!("tool-secret-unreadable", file, error))?,
            _ => return Err(msg!("tool-variable-or-file")),
        };
        Ok(self.prefix + value.trim())
    }
}
