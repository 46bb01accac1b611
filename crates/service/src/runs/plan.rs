//! Settles everything about a run that can be settled before it starts.

use std::collections::{BTreeMap, HashSet};

use fumehood_engine::InputFile;
use fumehood_policy::{Contract, LimitRequest, Profile, RunApproval};
use fumehood_types::{
    Action, AuditEntry, AuditedCall, CallId, ContextInfo, Input, Language, Limits, Origin,
    PackageRequest, RunId, RunResult, Status, StoredFile, Subject,
};
use serde_json::Value;

use super::{Order, RunRequest};
use crate::approvals::ShownCode;
use crate::artifacts::Checker;
use crate::audit::mask_secrets;
use crate::scope::Scope;
use crate::tools::HostTool;
use crate::{Caller, Error, InSession, Service, sha256};

pub(crate) struct Plan {
    pub scope: Scope,
    pub code: String,
    pub language: Language,
    /// The JSON object for the code's `main`, if that is to be called.
    pub main_variables: Option<String>,
    pub env: BTreeMap<String, String>,
    pub sandbox_env: BTreeMap<String, String>,
    pub limits: Limits,
    pub contract: Contract,
    pub inputs: Vec<StoredFile>,
    /// The inputs under their names in a sandbox of its own.
    pub staged: Vec<InputFile>,
    /// The session's earlier inputs, if an approver is shown them.
    pub shown_inputs: Vec<Input>,
    pub expected_outputs: Vec<String>,
    pub allow_network: Option<bool>,
    pub packages: Option<PackageRequest>,
    /// `None` leaves them to be looked up at each call, which spares most runs a query.
    pub tools: Option<Vec<HostTool>>,
    /// A direct call and its arguments, in place of code.
    pub call: Option<(HostTool, CallId, Value)>,
    pub entry: AuditEntry,
    /// Where it runs, if not in a sandbox of its own.
    pub place: Option<(InSession, ContextInfo)>,
}

impl Plan {
    pub(crate) fn mask(&self, text: &str) -> String {
        mask_secrets(text, self.variables().map(|(_, value)| value))
    }

    /// Those that the caller gave: the session's, then the run's.
    fn variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.place
            .iter()
            .flat_map(|(session, _)| &session.recipe.env)
            .chain(&self.env)
    }

    /// What it holds while it waits.
    pub(super) fn bytes(&self) -> usize {
        self.code.len() + self.main_variables.as_ref().map_or(0, String::len)
    }

    /// Runs in one context share a lane of the queue.
    pub(super) fn lane(&self) -> Option<String> {
        self.place
            .as_ref()
            .map(|(session, context)| format!("{}/{}", session.id, context.id))
    }

    fn tools_for_code(&self) -> impl Iterator<Item = &HostTool> {
        self.tools
            .iter()
            .flatten()
            .filter(|tool| tool.is_callable_from_code())
    }

    pub(super) fn needs_approval(&self) -> bool {
        let rules = &self.scope.profile.approvals;
        match &self.call {
            Some((tool, ..)) => rules.asks_about(&tool.definition),
            None => rules.asks_before_run(self.tools_for_code().map(|tool| &tool.definition)),
        }
    }

    fn inputs_to_show(&self) -> Vec<Input> {
        let session = self.place.iter().filter(|_| self.needs_approval());
        session
            .flat_map(|(session, _)| session.info().inputs)
            .filter(|earlier| self.inputs.iter().all(|file| file.name != earlier.name))
            .collect()
    }

    fn fill_in_entry(&mut self, result: &RunResult) {
        let recorded = self.mask(&self.call.as_ref().map_or_else(
            || self.code.clone(),
            |(.., arguments)| arguments.to_string(),
        ));
        let (entry, template) = (&mut self.entry, self.scope.template.name.clone());
        let details = &mut entry.details;
        (entry.time, details.code_sha256, entry.code) =
            (result.created_at, Some(sha256(&recorded)), Some(recorded));
        if let Some((tool, id, _)) = &self.call {
            entry.action = Action::ToolCall;
            details.call = Some(AuditedCall {
                id: id.clone(),
                tool: tool.definition.name.clone(),
                risk: tool.definition.risk,
            });
        } else {
            (details.language, details.template, details.limits) =
                (Some(self.language), Some(template), Some(self.limits));
            (details.env_names, details.inputs) = (
                Some(self.env.keys().cloned().collect()),
                Some(result.inputs.clone()),
            );
        }
    }
}

impl Service {
    /// Returns the plan, and the result as it stands before the run. That has findings if the
    /// code must not run.
    pub(crate) async fn plan(
        &self,
        caller: &Caller,
        session: Option<InSession>,
        order: Order,
        id: RunId,
    ) -> Result<(Plan, RunResult), Error> {
        let Order {
            mut request,
            call,
            main_variables,
        } = order;
        let place = session
            .map(|session| place_in(session, &mut request))
            .transpose()?;
        let scope = Scope {
            run_id: Some(id.clone()),
            ..self
                .scope_of(caller, &request, place.as_ref().map(|(session, _)| session))
                .await?
        };
        let (profile, language) = (&scope.profile, request.language.unwrap_or_default());
        let wanted = LimitRequest {
            timeout_seconds: request.timeout_seconds,
            memory_mib: request.memory_mib,
        };
        let (limits, warnings) = profile.limits.resolve(wanted)?;
        let contract = request
            .output_contract
            .as_ref()
            .map(Contract::new)
            .transpose()?
            .unwrap_or_default();
        self.check_contract(&contract, profile).await?;
        let input_files = request.input_files.unwrap_or_default();
        profile.check_inputs(input_files.len())?;
        let inputs = self
            .find_inputs(&scope.owner, scope.conversation.as_deref(), &input_files)
            .await?;
        // An approved run reaches only what was shown.
        let tools = if request.tools.is_some() || profile.approvals.runs != RunApproval::Never {
            Some(
                self.find_tools(&scope.owner.tenant, profile, request.tools.as_deref())
                    .await?,
            )
        } else {
            None
        };

        let (named, staged) = self.name_inputs(&inputs, HashSet::new());
        let mut result = RunResult {
            id,
            ..RunResult::pending(Status::Queued, limits, named, warnings)
        };
        (result.session_id, result.context) = place
            .as_ref()
            .map(|(session, context)| (session.id.clone(), context.id.clone()))
            .unzip();
        let call = if let Some((call, tool)) = call.zip(tools.iter().flatten().next()) {
            result.tool = Some(tool.definition.name.clone());
            Some((
                tool.clone(),
                call.id.clone(),
                self.check_direct_call(profile, tool, &call).await?,
            ))
        } else {
            profile.check_language(language)?;
            scope.template.check_language(language)?;
            let (code, packages) = (&request.code, request.packages.as_ref());
            result.findings = match main_variables {
                Some(_) => self.review_main(profile, language, code).await?,
                None => self.review_run(&scope, language, code, packages).await?,
            };
            None
        };
        let mut plan = Plan {
            entry: scope.entry(Action::Run),
            scope,
            code: request.code,
            language,
            main_variables,
            env: request.env.unwrap_or_default(),
            sandbox_env: request.sandbox_env,
            limits,
            contract,
            inputs,
            staged,
            shown_inputs: Vec::new(),
            expected_outputs: request.expected_outputs.unwrap_or_default(),
            allow_network: request.allow_network,
            packages: request.packages,
            tools,
            call,
            place,
        };
        plan.shown_inputs = plan.inputs_to_show();
        plan.fill_in_entry(&result);
        Ok((plan, result))
    }

    pub(crate) async fn scope_of(
        &self,
        caller: &Caller,
        request: &RunRequest,
        session: Option<&InSession>,
    ) -> Result<Scope, Error> {
        let owner = caller.act_for(request.user.as_deref())?;
        if let Some(session) = session {
            return session.scope().await;
        }
        let profile = self.profile_for(caller, request.profile.as_deref())?;
        Ok(Scope {
            caller: caller.clone(),
            owner,
            conversation: request.conversation.clone(),
            session_id: None,
            run_id: None,
            template: self
                .engine
                .template(profile.choose_template(request.template.as_deref())?)
                .await?,
            profile: profile.clone(),
        })
    }

    pub(crate) async fn subject_of_plan(&self, plan: &Plan) -> Result<Subject, Error> {
        if let Some((tool, _, arguments)) = &plan.call {
            return Ok(self.subject_of_call(tool, arguments));
        }
        let (mut files, mut volumes) = (plan.inputs.clone(), Vec::new());
        if let Some((session, _)) = &plan.place {
            let earlier = session.input_files().await?;
            files.extend(
                earlier
                    .into_iter()
                    .filter(|file| plan.inputs.iter().all(|input| input.name != file.name)),
            );
            volumes = session.info().volumes;
        }
        let shown = ShownCode {
            origin: Origin::Run,
            code: &plan.code,
            language: plan.language,
            files: &files,
            env: plan
                .variables()
                .chain(&plan.sandbox_env)
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            volumes: &volumes,
            allow_network: plan.allow_network,
            packages: plan.packages.as_ref(),
            tools: &plan.tools_for_code().cloned().collect::<Vec<_>>(),
            takes_input: false,
        };
        let mut subject = self.subject_of(&plan.scope, shown).await?;
        // An approval is for these values, which like those of `env` may be secret.
        if let (Subject::Run(run), Some(variables)) = (&mut subject, &plan.main_variables) {
            run.env_digest = self.keyed_digest(&(&run.env_digest, variables));
        }
        Ok(subject)
    }

    /// Refuses a contract that no code could meet.
    async fn check_contract(&self, contract: &Contract, profile: &Profile) -> Result<(), Error> {
        for path in &contract.required {
            if let Some(reason) = profile.artifacts.refusal(path) {
                return Err(Error::Invalid(format!(
                    "output_contract requires {path}, but {reason}"
                )));
            }
        }
        if contract.schemas.is_empty() {
            return Ok(());
        }
        // These checks come before the queue, so they need a bound of their own.
        let _turn = self.schema_checks.acquire().await;
        let mut checker = Checker::new(&self.engine);
        for (path, schema) in &contract.schemas {
            if let Some(problem) = checker.violation(schema, None).await? {
                return Err(Error::Invalid(format!(
                    "output_contract has an unusable schema for {path}: {problem}"
                )));
            }
        }
        Ok(())
    }
}

/// Finds the run's context, and fills in what the session has fixed.
fn place_in(
    session: InSession,
    request: &mut RunRequest,
) -> Result<(InSession, ContextInfo), Error> {
    session.require_active()?;
    let (context, info) = (
        session.find_context(request.context.as_deref(), request.language)?,
        session.info(),
    );
    request.language.get_or_insert(context.language);
    request.allow_network = request.allow_network.or(info.allow_network);
    request.memory_mib = Some(info.limits.memory_mib.into());
    Ok((session, context))
}
