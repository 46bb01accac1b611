//! JSON Schemas, which can make a small value costly to check.

use std::fs::File;
use std::io::Write;

use fumehood_policy::{Contract, Profile};
use fumehood_types::{Message, ToolDefinition, ToolFailureKind, err, msg};
use serde_json::Value;
use tokio::sync::Mutex;

use super::{Checker, Checks};
use crate::Error;
use crate::disk::ScratchFile;

impl Checks {
    /// Refuses a contract that no code could meet.
    pub(crate) async fn check_contract(
        &self,
        contract: &Contract,
        profile: &Profile,
    ) -> Result<(), Error> {
        for path in &contract.required {
            if let Some(reason) = profile.artifacts.refusal(path) {
                return err!(Invalid, "run-required-refused", path, reason);
            }
        }
        let schemas: Vec<_> = contract.schemas.iter().collect();
        match self.find_unusable(&schemas).await? {
            Some((path, problem)) => err!(Invalid, "run-bad-schema", path, problem),
            None => Ok(()),
        }
    }

    /// The name of the first schema that cannot be used, and what is wrong with it.
    pub(crate) async fn find_unusable<'a>(
        &self,
        schemas: &[(&'a String, &Value)],
    ) -> Result<Option<(&'a str, Message)>, Error> {
        if schemas.is_empty() {
            return Ok(None);
        }
        let _turn = self.turns.schemas.acquire().await;
        let mut checker = Checker::new(&self.engine);
        for (name, schema) in schemas {
            if let Some(problem) = checker.violation(schema, None).await? {
                return Ok(Some((name, problem)));
            }
        }
        Ok(None)
    }

    /// `kept` is the checker of a run, which has its turn already.
    pub(crate) async fn check_arguments(
        &self,
        kept: Option<&Mutex<Checker>>,
        tool: &ToolDefinition,
        arguments: &Value,
    ) -> Result<(), Error> {
        let (scratch, mut file) = ScratchFile::create(self.host.scratch())?;
        file.write_all(arguments.to_string().as_bytes())?;
        let content = Some(File::open(scratch.path())?);
        let schema = tool.parameters.clone().into();
        let violation = if let Some(kept) = kept {
            let mut checker = kept.lock().await;
            checker.renew();
            checker.violation(&schema, content).await?
        } else {
            let _turn = self.turns.schemas.acquire().await;
            Checker::new(&self.engine)
                .violation(&schema, content)
                .await?
        };
        violation.map_or(Ok(()), |violation| {
            Err(Error::Call(
                ToolFailureKind::InvalidArguments.because(msg!(
                    "tool-off-schema",
                    tool.name,
                    violation
                )),
            ))
        })
    }
}
