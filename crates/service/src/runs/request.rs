//! A request to run code.

use std::collections::BTreeMap;

use fumehood_policy::OutputContract;
use fumehood_types::{Language, PackageRequest, err};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::direct::DirectCall;
use crate::bounds::{check_code, check_env};
use crate::{Error, ToolChoice, check_label, check_list};

#[derive(Clone, Debug, Default, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunRequest {
    /// At most 5 MiB.
    pub code: String,
    pub language: Option<Language>,
    /// File ids, or names of files in the conversation. At most 100.
    pub input_files: Option<Vec<String>>,
    /// A warning is given for each of these that the run does not produce. At most 100.
    pub expected_outputs: Option<Vec<String>>,
    #[schema(minimum = 0.001)]
    pub timeout_seconds: Option<f64>,
    #[schema(minimum = 16)]
    pub memory_mib: Option<u64>,
    pub profile: Option<String>,
    pub template: Option<String>,
    /// Environment variables: at most 256, and 64 KiB in all.
    pub env: Option<BTreeMap<String, String>>,
    /// `false` turns the profile's network off, and `true` also opens its mapped service.
    pub allow_network: Option<bool>,
    /// Installed before the code starts, as far as the profile allows.
    pub packages: Option<PackageRequest>,
    /// What `call_tool` reaches: at most 256. By default, each registered tool that the profile allows.
    pub tools: Option<Vec<ToolChoice>>,
    /// The application's end user, who alone can then see this run and its files.
    pub user: Option<String>,
    /// An id of the application's choosing, which scopes file names.
    pub conversation: Option<String>,
    /// In a session, the context to run in. By default, that of the language.
    pub context: Option<String>,
    pub output_contract: Option<OutputContract>,
    /// Answer at once, and let the run go on.
    pub background: Option<bool>,
    /// Answer with server-sent events.
    pub stream: Option<bool>,
    /// Variables that the sandbox's own code may have set, which `env` overrides. They are not
    /// masked, or one could be chosen to hide code from the audit log.
    #[serde(skip)]
    pub sandbox_env: BTreeMap<String, String>,
}

/// Code to run, or a tool to call. It is stored while it awaits approval.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Submission {
    pub request: RunRequest,
    /// With this, the request has no code and exactly one tool.
    pub call: Option<DirectCall>,
    /// With this JSON object, the code's `main` is called.
    pub main_variables: Option<String>,
}

impl RunRequest {
    pub(crate) fn check(&self, is_in_session: bool) -> Result<(), Error> {
        let fixed_by_session = [
            ("profile", self.profile.is_some()),
            ("template", self.template.is_some()),
            ("memory_mib", self.memory_mib.is_some()),
            ("conversation", self.conversation.is_some()),
        ];
        if let Some((field, _)) = fixed_by_session
            .into_iter()
            .find(|(_, is_given)| is_in_session && *is_given)
        {
            return err!(Invalid, "run-fixed-by-session", field);
        }
        if self.context.is_some() && !is_in_session {
            return err!(Invalid, "run-context-outside");
        }
        check_code(&self.code)?;
        check_list("input_files", self.input_files.as_deref())?;
        check_list("expected_outputs", self.expected_outputs.as_deref())?;

        check_label("conversation", self.conversation.as_deref())?;
        check_label("template", self.template.as_deref())?;
        self.packages
            .iter()
            .try_for_each(crate::packages::check_request)?;
        let serves_a_tool = self
            .tools
            .iter()
            .flatten()
            .any(|tool| matches!(tool, ToolChoice::Served(_)));
        if serves_a_tool && self.background != Some(true) && self.stream != Some(true) {
            return err!(Invalid, "run-needs-events");
        }
        self.env.iter().try_for_each(check_env)
    }
}
