//! Settles everything about a run that can be settled before it starts.

use std::collections::BTreeMap;

use fumehood_engine::InputFile;
use fumehood_policy::{Contract, DEFAULT_PROFILE, LimitRequest, Profile};
use fumehood_types::{Action, AuditDetails, AuditEntry, Limits, Owner, RunResult, Status};

use super::RunRequest;
use crate::artifacts::Checker;
use crate::audit::mask_secrets;
use crate::{Caller, Error, Service, sha256};

pub(crate) struct Plan {
    pub code: String,
    pub env: BTreeMap<String, String>,
    pub profile: Profile,
    pub limits: Limits,
    pub contract: Contract,
    pub inputs: Vec<InputFile>,
    pub expected_outputs: Vec<String>,
    pub entry: AuditEntry,
}

impl Service {
    /// Returns the plan, and the result as it stands before the run.
    pub(super) async fn plan(
        &self,
        caller: &Caller,
        owner: Owner,
        request: RunRequest,
    ) -> Result<(Plan, RunResult), Error> {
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
        let files = self
            .find_inputs(
                &owner,
                request.conversation.as_deref(),
                &request.input_files.unwrap_or_default(),
            )
            .await?;
        let (inputs, staged) = self.name_inputs(&files);

        let result = RunResult::pending(Status::Queued, limits, inputs, warnings);
        let env = request.env.unwrap_or_default();
        let recorded_code = mask_secrets(&request.code, &env);
        let entry = AuditEntry {
            time: result.created_at,
            conversation: request.conversation,
            run_id: Some(result.id.clone()),
            details: AuditDetails {
                language: Some(request.language.unwrap_or_default()),
                profile: Some(profile.name.clone()),
                code_sha256: Some(sha256(&recorded_code)),
                env_names: Some(env.keys().cloned().collect()),
                limits: Some(limits),
                inputs: Some(result.inputs.clone()),
                ..AuditDetails::default()
            },
            code: Some(recorded_code),
            ..caller.entry(Action::Run, owner)
        };
        let expected_outputs = request.expected_outputs.unwrap_or_default();
        Ok((
            Plan {
                code: request.code,
                env,
                profile,
                limits,
                contract,
                inputs: staged,
                expected_outputs,
                entry,
            },
            result,
        ))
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
