//! Asks for a script, runs it, and sends it back until it works or the repairs are used up.

use std::sync::Arc;

use fumehood_policy::OutputContract;
use fumehood_service::{Error, RunEvent, RunRequest};
use fumehood_types::analysis::{AnalysisStatus, PackageAsked, Retry, Stage};
use fumehood_types::text::shortened;
use fumehood_types::{CodeError, PackageRequest, RunResult, Status, ToMessage, msg};

use crate::describing::{MAX_DETAILED_COLUMNS, quoted};
use crate::job::{Job, Stop};
use crate::patching::patched;
use crate::replies;
use crate::results::{Results, SUMMARY};

const MAX_EXCERPT_CHARACTERS: usize = 600;
const MAX_MESSAGE_CHARACTERS: usize = 1000;

impl Job {
    /// The user's own code is not repaired.
    pub async fn compute(&mut self, given_code: Option<String>) -> Result<Results, Stop> {
        let max_repairs = if given_code.is_some() {
            0
        } else {
            self.analyst.max_repairs as usize
        };
        let mut prompt = self.script_prompt(&[], "");
        let mut stage = Stage::Writing;
        let mut problems = Vec::new();
        loop {
            let script = if let Some(code) = &given_code {
                Ok(code.clone())
            } else {
                let written = replies::script(&self.ask(stage, &prompt).await?);
                written.map(|code| patched(&code, &self.analysis.outcome.datasets))
            };
            let (retry, run) = match script {
                Err(error) => (
                    Retry {
                        code: String::new(),
                        run_id: None,
                        error,
                    },
                    None,
                ),
                Ok(code) => {
                    let run = self.run_script(&code).await?;
                    match self.judge(&run, &code).await? {
                        Ok(results) => {
                            self.analysis.outcome.code = Some(code);
                            self.analysis.outcome.run_id = Some(run.id.clone());
                            self.run = None;
                            return Ok(results);
                        }
                        Err(error) => (
                            Retry {
                                code,
                                run_id: Some(run.id.clone()),
                                error,
                            },
                            Some(run),
                        ),
                    }
                }
            };
            self.leftovers.extend(
                run.iter()
                    .flat_map(|run| &run.artifacts)
                    .map(|artifact| artifact.id.clone()),
            );
            let problem = self.problem(&retry, run.as_deref());
            if !problems.contains(&problem) {
                problems.push(problem);
            }
            prompt = self.script_prompt(&problems, &retry.code);
            stage = Stage::Repairing;
            let retries = &mut self.analysis.outcome.retries;
            // A model that repeats itself would only do so again.
            prompt.is_varied = retries.iter().any(|earlier| {
                earlier.code == retry.code || earlier.error.message == retry.error.message
            });
            let name = &retry.error.name;
            let message = retry.error.to_message().edited(|text| shortened(text, 200));
            let attempts = retries.len() + 1;
            let message = msg!("analyst-script-failed", attempts, name, message);
            retries.push(retry);
            if retries.len() > max_repairs {
                return Err(Stop::Ended(AnalysisStatus::Failed, "ScriptFailed", message));
            }
        }
    }

    async fn run_script(&mut self, code: &str) -> Result<Arc<RunResult>, Stop> {
        self.enter(Stage::Running).await?;
        let needed = replies::required_packages(code);
        let reasons: Vec<_> = needed
            .iter()
            .map(|(package, reason)| format!("{package}: {reason}"))
            .collect();
        let packages = PackageRequest {
            pip: needed.iter().map(|(package, _)| package.clone()).collect(),
            npm: Vec::new(),
            reason: Some(reasons.join("; ")),
        };
        let request = RunRequest {
            code: code.to_owned(),
            input_files: Some(self.input_files()),
            output_contract: Some(OutputContract {
                required: vec![SUMMARY.to_owned()],
                optional: Some(vec!["**".to_owned()]),
                ..OutputContract::default()
            }),
            packages: (!needed.is_empty()).then_some(packages),
            tools: Some(Vec::new()),
            profile: Some(self.analysis.profile.clone()),
            user: self.analysis.owner.user.clone(),
            conversation: Some(self.analysis.conversation.clone()),
            ..RunRequest::default()
        };
        let mut events = self
            .run
            .insert(
                self.analyst
                    .service
                    .runs
                    .submit(self.work.caller(), None, request, None)
                    .await?,
            )
            .events(0);
        let run = loop {
            match events.recv().await.ok_or(Error::ShuttingDown)?? {
                RunEvent::Finished(run) => break run,
                RunEvent::Status(run) if run.approval_id != self.analysis.approval_id => {
                    match run.approval_id.clone() {
                        Some(id) => self.await_approval(id).await?,
                        None => self.enter(Stage::Running).await?,
                    }
                }
                _ => {}
            }
        };
        let asked = needed.into_iter().map(|(package, reason)| PackageAsked {
            package,
            reason,
            is_installed: run.status != Status::Rejected,
        });
        self.analysis.outcome.package_requests.extend(asked);
        Ok(run)
    }

    /// The inner error is the script's fault.
    async fn judge(
        &mut self,
        run: &RunResult,
        code: &str,
    ) -> Result<Result<Results, CodeError>, Stop> {
        let error = run.error.clone().unwrap_or_else(|| CodeError::new("", ""));
        let wanted_packages = !replies::required_packages(code).is_empty();
        let ended = |status, name| Err(Stop::Ended(status, name, error.to_message()));
        match (run.status, error.name.as_str()) {
            (Status::Interrupted, _) => return Err(Error::ShuttingDown.into()),
            (Status::Cancelled, _) => return ended(AnalysisStatus::Cancelled, "Cancelled"),
            (Status::Rejected, "ApprovalDenied" | "ApprovalExpired") if !wanted_packages => {
                return ended(AnalysisStatus::Rejected, "CodeNotApproved");
            }
            (Status::Rejected, "NotStarted" | "QueueTimeout") => {
                return ended(AnalysisStatus::Failed, "NotAnalysed");
            }
            _ => {}
        }
        let has_run_through = run.status == Status::Success || error.name == "OutputContractError";
        Ok(
            if has_run_through && run.inputs.iter().all(|input| input.read == Some(false)) {
                Err(CodeError::new("DataNotRead", msg!("analyst-data-not-read")))
            } else if run.status == Status::Success {
                self.read_results(run).await?
            } else {
                Err(error)
            },
        )
    }

    /// What the model is told about a failed attempt.
    fn problem(&self, Retry { code, error, .. }: &Retry, run: Option<&RunResult>) -> String {
        let redactor = self.redactor(code);
        // The code can raise any name and text, so only what Fumehood wrote escapes redaction.
        let is_ours =
            run.is_none_or(|run| matches!(run.status, Status::Rejected | Status::Success));
        let said = format!(
            "{}: {}",
            error.name,
            shortened(&error.message, MAX_MESSAGE_CHARACTERS)
        );
        let mut lines = vec![if is_ours {
            said
        } else {
            redactor.redact(&said)
        }];
        let line = error
            .line
            .and_then(|number| code.lines().nth((number as usize).checked_sub(1)?));
        lines.extend(line.map(|text| format!("Its line was: {}", text.trim())));
        if let Some(run) = run.filter(|run| !redactor.is_active() && !run.stdout.trim().is_empty())
        {
            let start = run
                .stdout
                .char_indices()
                .rev()
                .nth(MAX_EXCERPT_CHARACTERS)
                .map_or(0, |(index, _)| index);
            lines.push(format!(
                "Its output ended with:\n{}",
                run.stdout[start..].trim()
            ));
        }
        lines.extend(self.advice(error, run));
        lines.join("\n")
    }

    fn column_names(&self) -> String {
        let datasets = self.analysis.outcome.datasets.iter();
        let columns = datasets.flat_map(|dataset| &dataset.schema.columns);
        let names: Vec<_> = columns.map(|column| quoted(&column.name)).collect();
        if names.len() > MAX_DETAILED_COLUMNS {
            "those listed".to_owned()
        } else {
            names.join(", ")
        }
    }

    fn advice(&self, error: &CodeError, run: Option<&RunResult>) -> Option<String> {
        let refused_an_import = run.is_some_and(|run| {
            run.findings
                .iter()
                .any(|finding| finding.rule.to_string() == "import")
        });
        Some(match error.name.as_str() {
            "DataNotRead" | "FileNotFoundError" => "Load the data exactly as below.".to_owned(),
            "OutputContractError" => "End the script by putting the findings in `summary`.".to_owned(),
            "EmptySummary" => "Put the findings in `summary`. If they were NaN, drop missing values first.".to_owned(),
            "KeyError" => format!("The only columns are {}.", self.column_names()),
            "NameError" | "AttributeError" | "ImportError" => "Import all that you use, from the library that has it. Statistical tests are in scipy.stats, and models in sklearn.".to_owned(),
            "OSError" | "PermissionError" => "Files can be written only in output/.".to_owned(),
            "ApprovalDenied" | "ApprovalExpired" | "PackageRefused" | "InstallFailed" => "Do without that package.".to_owned(),
            name if (name == "ModuleNotFoundError" || refused_an_import) && self.work.profile().packages.allows_installs() => {
                "Use the libraries that you have if you can. If a package is really needed, ask for it in a first line: # requires: PACKAGE - why".to_owned()
            }
            _ => return None,
        })
    }
}
