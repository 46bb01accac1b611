//! The one path that every run takes.

use std::collections::HashMap;

use fumehood_engine::{Job, Output};
use fumehood_policy::LimitRequest;
use fumehood_store::FileRecord;
use fumehood_types::{Display, Image, RunId, RunResult, Warning, WarningCode};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use crate::{Error, RunRequest, Service};

impl Service {
    pub async fn run(
        &self,
        request: RunRequest,
        listener: Option<&UnboundedSender<Output>>,
        cancel: &CancellationToken,
    ) -> Result<RunResult, Error> {
        request.check()?;
        let profile = self.profiles.get(request.profile.as_deref())?;
        let wanted = LimitRequest {
            timeout_seconds: request.timeout_seconds,
            memory_mib: request.memory_mib,
        };
        let (limits, mut warnings) = profile.limits.resolve(wanted)?;
        let mut records: Vec<FileRecord> = Vec::new();
        for id in request.input_files.iter().flatten() {
            let record = self.file(id).await?;
            if records.iter().all(|other| other.id != record.id) {
                records.push(record);
            }
        }
        let (inputs, staged) = self.name_inputs(&records);

        let _slot = self.slots.acquire().await;
        let mut sandbox = self.engine.acquire(&request.code, &limits).await?;
        sandbox.attach_inputs(staged).await?;
        let env = request.env.unwrap_or_default();
        let outcome = sandbox
            .run(&Job {
                code: &request.code,
                env: &env,
                limits: &limits,
                listener,
                cancel,
            })
            .await?;
        let outputs = sandbox.collect_outputs(&limits).await?;
        drop(sandbox);

        let (mut artifacts, mut images) = (Vec::new(), HashMap::new());
        for output in outputs.files {
            let written_at = output.workspace_path.clone();
            let artifact = self.store_artifact(output).await?;
            images.insert(
                written_at,
                Image {
                    id: artifact.id.clone(),
                    path: artifact.path.clone(),
                    media_type: artifact.media_type.clone(),
                },
            );
            artifacts.push(artifact);
        }
        warnings.extend(outcome.warnings.into_iter().chain(outputs.warnings));
        for expected in request.expected_outputs.iter().flatten() {
            let path = expected
                .trim_start_matches("/workspace/")
                .trim_start_matches("./");
            if !images.contains_key(path)
                && !artifacts
                    .iter()
                    .any(|artifact| artifact.path == path.trim_start_matches("output/"))
            {
                warnings.push(Warning::new(
                    WarningCode::MissingOutput,
                    format!("The run did not produce {expected}."),
                ));
            }
        }
        let displays = outcome.displays.into_iter().map(|display| Display {
            text: display.text,
            image: display.image.and_then(|path| images.get(&path).cloned()),
        });
        Ok(RunResult {
            id: RunId::generate(),
            status: outcome.status,
            limit: outcome.limit,
            stdout: outcome.stdout,
            stderr: outcome.stderr,
            truncated: outcome.truncated,
            value: outcome.value,
            error: outcome.error,
            exit_code: outcome.exit_code,
            inputs,
            displays: displays.collect(),
            artifacts,
            warnings,
            limits,
            usage: outcome.usage,
            duration_ms: u64::try_from(outcome.duration.as_millis()).unwrap_or(u64::MAX),
        })
    }
}
