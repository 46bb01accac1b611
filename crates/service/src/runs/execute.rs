//! Runs planned code in its sandbox, and gathers the result.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use fumehood_engine::{Context, Fittings, Job, MainCall, Outcome, Outputs, Sandbox, SandboxSpec};
use fumehood_policy::{Collected as Collecting, artifact_path};
use fumehood_types::{
    Artifact, Display, Image, Language, RunResult, Status, StoredFile, Warning, WarningCode,
};

use super::{LiveRun, Plan, host_mounts, name_in_sandbox};
use crate::artifacts::Collected;
use crate::outfit::Outfit;
use crate::tools::Toolbox;
use crate::{Error, Service};

enum Place<'a> {
    Own(&'a mut Sandbox),
    Context(&'a mut Context),
}

impl Service {
    pub(super) async fn execute(
        self: &Arc<Self>,
        plan: &Plan,
        result: &mut RunResult,
        live: &LiveRun,
    ) -> Result<Collected<'_>, Error> {
        let Plan {
            scope,
            language,
            code,
            limits,
            ..
        } = plan;
        // A sandbox of its own must last until its files are collected.
        let mut sandbox;
        self.require_lease()?;
        let ran = if let Some((session, context)) = &plan.place {
            let open = session.open_with(&plan.inputs).await?;
            session.require_same_inputs(&plan.shown_inputs)?;
            result.inputs = session.info().inputs;
            let mut context = open.context(context).lock_owned().await;
            let (place, fittings) = (Place::Context(&mut context), open.sandbox.fittings());
            let ran = self.run_in(place, fittings, &open.outfit, plan, result, live);
            let ran = ran.await?;
            result.warnings.extend(self.save_or_warn(session).await);
            ran
        } else {
            let spec = SandboxSpec {
                template: &scope.template,
                language: *language,
                code,
                limits,
                restrictions: scope.profile.restrictions,
            };
            let _here = self.fetch_files(&plan.inputs).await?;
            sandbox = self.engine.acquire(spec).await?;
            sandbox
                .attach(plan.staged.clone(), host_mounts(&scope.profile))
                .await?;
            let fittings = sandbox.fittings();
            let outfit = self.outfit(scope, &fittings, plan.allow_network).await?;
            self.run_in(
                Place::Own(&mut sandbox),
                fittings,
                &outfit,
                plan,
                result,
                live,
            )
            .await?
        };
        match ran {
            Some((outcome, outputs)) => self.gather(plan, result, outcome, outputs).await,
            None => Ok(Collected::default()),
        }
    }

    /// `None` if the run was cancelled before its code started.
    async fn run_in(
        self: &Arc<Self>,
        place: Place<'_>,
        fittings: Fittings,
        outfit: &Outfit,
        plan: &Plan,
        result: &mut RunResult,
        live: &LiveRun,
    ) -> Result<Option<(Outcome, Outputs)>, Error> {
        if let Some(wanted) = &plan.packages {
            let Some(installed) = live
                .cancel
                .run_until_cancelled(outfit.packages.install(&plan.scope, wanted))
                .await
            else {
                super::supervise::cancel(result);
                return Ok(None);
            };
            result.packages = installed?;
        }
        // A session's contexts have the outfit's variables already.
        let mut env = if plan.place.is_none() {
            outfit.env.clone()
        } else {
            BTreeMap::new()
        };
        env.extend(plan.sandbox_env.clone());
        env.extend(plan.env.clone());
        let tools = Toolbox::new(self, plan, live, fittings.clone());
        let rules = &plan.scope.profile.code;
        let imports = (plan.main_variables.as_deref())
            .map(|variables| (variables, rules.imports_in_force(Language::Javascript)));
        let job = Job {
            code: &plan.code,
            language: plan.language,
            env: &env,
            limits: &plan.limits,
            listener: &|output| live.add_output(output),
            cancel: &live.cancel,
            tools: Some(&tools),
            main: imports.as_ref().map(|(variables, imports)| MainCall {
                variables,
                allowed_imports: &imports.allowed,
                blocked_imports: &imports.blocked,
            }),
        };
        let usage = outfit.begin(&plan.scope, plan.allow_network);
        let (mut outcome, outputs) = match place {
            Place::Own(sandbox) => (sandbox.run(&job).await?, sandbox.list_outputs()),
            Place::Context(context) => {
                // A wait in any of a session's contexts stops them all.
                let outcome = tokio::select! {
                    outcome = context.run(&job) => outcome?,
                    never = fittings.follow_freezes(|is_frozen| live.stand_aside(is_frozen)) => match never {},
                };
                (outcome, context.list_outputs())
            }
        };
        let (warnings, packages) = usage.finish().await;
        outcome.warnings.extend(warnings);
        result.packages.extend(packages);
        Ok(Some((outcome, outputs)))
    }

    async fn gather(
        &self,
        plan: &Plan,
        result: &mut RunResult,
        mut outcome: Outcome,
        mut outputs: Outputs,
    ) -> Result<Collected<'_>, Error> {
        match plan.scope.profile.files.outputs {
            Collecting::Workspace => {}
            Collecting::Output => {
                let elsewhere = outputs
                    .files
                    .extract_if(.., |file| !file.workspace_path.starts_with("output"));
                outputs.left_out.extend(elsewhere.map(|file| {
                    Warning::left_out(&file.path, "the profile returns only what is in output/")
                }));
            }
            Collecting::None => (outputs.files, outputs.left_out) = (Vec::new(), Vec::new()),
        }
        let displays = std::mem::take(&mut outcome.displays);
        take_outcome(result, outcome);

        let mut collected = self.collect_artifacts(outputs, plan).await?;
        let find = |path: &str| {
            collected
                .files
                .iter()
                .find(|(written_at, _)| written_at == Path::new(path))
                .map(|(_, file)| file)
        };
        result.artifacts = collected
            .files
            .iter()
            .map(|(_, file)| artifact(file))
            .collect();
        result.displays = displays
            .into_iter()
            .map(|shown| Display {
                image: shown.image.as_deref().and_then(find).and_then(image),
                forms: shown.forms,
            })
            .collect();
        result.warnings.append(&mut collected.warnings);
        judge_outputs(
            result,
            &plan.expected_outputs,
            std::mem::take(&mut collected.violations),
        );
        Ok(collected)
    }
}

fn take_outcome(result: &mut RunResult, outcome: Outcome) {
    for input in &mut result.inputs {
        input.read = outcome.reads.was_opened(name_in_sandbox(input));
    }
    result.variables = outcome.variables;
    result.status = outcome.status;
    result.limit = outcome.limit;
    result.stdout = outcome.stdout;
    result.stderr = outcome.stderr;
    result.truncated = outcome.truncated;
    result.value = outcome.value;
    result.error = outcome.error;
    result.exit_code = outcome.exit_code;
    result.warnings.extend(outcome.warnings);
    result.usage = outcome.usage;
    result.duration_ms = u64::try_from(outcome.duration.as_millis()).unwrap_or(u64::MAX);
}

/// A missing expected output is a warning; a broken contract fails code that otherwise succeeded.
fn judge_outputs(result: &mut RunResult, expected: &[String], violations: Vec<Warning>) {
    for name in expected {
        let path = artifact_path(name);
        if !result
            .artifacts
            .iter()
            .any(|artifact| artifact.path == path)
        {
            result.warnings.push(Warning::about(
                path,
                WarningCode::MissingOutput,
                format!("The run did not produce {name}."),
            ));
        }
    }
    if result.status == Status::Success && !violations.is_empty() {
        let messages: Vec<_> = violations
            .iter()
            .map(|violation| violation.message.as_str())
            .collect();
        result.fail(Status::Error, "OutputContractError", messages.join("\n"));
    }
    result.warnings.extend(violations);
}

fn artifact(file: &StoredFile) -> Artifact {
    Artifact {
        id: file.id.clone(),
        path: file.path.clone().unwrap_or_default(),
        media_type: file.media_type.clone(),
        size_bytes: file.size_bytes,
        sha256: file.sha256.clone(),
        original: file.original.clone(),
        handling: file.handling,
        review_reason: file.review_reason.clone(),
        summary: file.summary.clone(),
        has_thumbnail: file.has_thumbnail,
        expires_at: file.expires_at,
    }
}

/// The guest may point a display at any file, so only a checked one counts.
fn image(file: &StoredFile) -> Option<Image> {
    (file.handling != fumehood_types::Handling::Review).then(|| Image {
        id: file.id.clone(),
        path: file.path.clone().unwrap_or_default(),
        media_type: file.media_type.clone(),
    })
}
