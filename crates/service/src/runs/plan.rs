//! Settles everything about a run that can be settled before it starts.

use std::collections::{BTreeMap, HashSet};

use fumehood_policy::{Contract, DEFAULT_PROFILE, LimitRequest, Profile};
use fumehood_types::{
    Action, AuditDetails, AuditEntry, ContextInfo, Language, Limits, Owner, RunResult, Status,
    StoredFile,
};

use super::RunRequest;
use crate::artifacts::Checker;
use crate::audit::mask_secrets;
use crate::{Caller, Error, InSession, Service, sha256};

pub(crate) struct Plan {
    pub code: String,
    pub language: Language,
    pub env: BTreeMap<String, String>,
    pub profile: Profile,
    pub limits: Limits,
    pub contract: Contract,
    pub inputs: Vec<StoredFile>,
    pub expected_outputs: Vec<String>,
    pub entry: AuditEntry,
    /// Where it runs, if not in a sandbox of its own.
    pub place: Option<(InSession, ContextInfo)>,
}

impl Plan {
    pub(super) fn mask(&self, text: &str) -> String {
        let of_session = self
            .place
            .iter()
            .flat_map(|(session, _)| session.recipe.env.values());
        mask_secrets(text, self.env.values().chain(of_session))
    }

    /// Runs in one context share a lane of the queue.
    pub(super) fn lane(&self) -> Option<String> {
        self.place
            .as_ref()
            .map(|(session, context)| format!("{}/{}", session.id, context.id))
    }
}

impl Service {
    /// Returns the plan, and the result as it stands before the run.
    pub(super) async fn plan(
        &self,
        caller: &Caller,
        owner: Owner,
        session: Option<InSession>,
        mut request: RunRequest,
    ) -> Result<(Plan, RunResult), Error> {
        let place = session
            .map(|session| place_in(session, &mut request))
            .transpose()?;
        let language = request.language.unwrap_or_default();
        self.engine.check_language(language)?;
        caller.require_profile(request.profile.as_deref().unwrap_or(DEFAULT_PROFILE))?;
        let profile = self.profiles.get(request.profile.as_deref())?.clone();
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
        self.check_contract(&contract, &profile).await?;
        let inputs = self
            .find_inputs(
                &owner,
                request.conversation.as_deref(),
                &request.input_files.unwrap_or_default(),
            )
            .await?;

        let mut result = RunResult::pending(
            Status::Queued,
            limits,
            self.name_inputs(&inputs, HashSet::new()).0,
            warnings,
        );
        (result.session_id, result.context) = place
            .as_ref()
            .map(|(session, context)| (session.id.clone(), context.id.clone()))
            .unzip();
        let env = request.env.unwrap_or_default();
        let entry = AuditEntry {
            time: result.created_at,
            conversation: request.conversation,
            session_id: result.session_id.clone(),
            run_id: Some(result.id.clone()),
            details: AuditDetails {
                language: Some(language),
                profile: Some(profile.name.clone()),
                env_names: Some(env.keys().cloned().collect()),
                limits: Some(limits),
                inputs: Some(result.inputs.clone()),
                ..AuditDetails::default()
            },
            ..caller.entry(Action::Run, owner)
        };
        let expected_outputs = request.expected_outputs.unwrap_or_default();
        let mut plan = Plan {
            code: request.code,
            language,
            env,
            profile,
            limits,
            contract,
            inputs,
            expected_outputs,
            entry,
            place,
        };
        let recorded_code = plan.mask(&plan.code);
        plan.entry.details.code_sha256 = Some(sha256(&recorded_code));
        plan.entry.code = Some(recorded_code);
        Ok((plan, result))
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
    (request.profile, request.conversation) = (Some(info.profile), info.conversation);
    request.memory_mib = Some(info.limits.memory_mib.into());
    Ok((session, context))
}
