//! A session's contexts.

use std::sync::Arc;
use std::time::Duration;

use fumehood_engine::Context;
use fumehood_types::{ContextInfo, Language, Variable, err, msg, random_token, word};
use serde::Deserialize;
use tokio::sync::Mutex;
use utoipa::ToSchema;

use super::SessionSandbox;
use crate::scope::end_all;
use crate::{Error, InSession, check_label};

const MAX_CONTEXTS: usize = 16;
const LISTING_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ContextRequest {
    pub language: Option<Language>,
    /// Where its code starts, created if need be. By default, `/workspace`.
    pub cwd: Option<String>,
}

pub(super) fn default_contexts(home: Option<&str>) -> Vec<ContextInfo> {
    [Language::Python, Language::Javascript, Language::Bash]
        .map(|language| ContextInfo {
            id: word(&language),
            language,
            cwd: home.map(str::to_owned),
        })
        .into()
}

impl SessionSandbox {
    pub(crate) fn context(&self, info: &ContextInfo) -> Arc<Mutex<Context>> {
        let create = || {
            Arc::new(Mutex::new(
                self.sandbox.context(info.language, info.cwd.clone()),
            ))
        };
        Arc::clone(
            self.contexts
                .lock()
                .entry(info.id.clone())
                .or_insert_with(create),
        )
    }
}

impl InSession {
    /// The context of this id, or else the language's default one.
    pub(crate) fn find_context(
        &self,
        id: Option<&str>,
        language: Option<Language>,
    ) -> Result<ContextInfo, Error> {
        let id = id.map_or_else(
            || word(&language.unwrap_or_default().interpreter()),
            str::to_owned,
        );
        let found = self
            .info
            .lock()
            .contexts
            .iter()
            .find(|context| context.id == id)
            .cloned();
        let context = found.ok_or_else(|| Error::NotFound(msg!("session-no-context", id)))?;
        if language.is_some_and(|language| language.interpreter() != context.language.interpreter())
        {
            return err!(
                Invalid,
                "session-context-language",
                id,
                language = word(&context.language)
            );
        }
        Ok(context)
    }

    pub async fn create_context(&self, request: ContextRequest) -> Result<ContextInfo, Error> {
        check_label("cwd", request.cwd.as_deref())?;
        let context = ContextInfo {
            id: format!("context_{}", random_token(12)),
            language: request.language.unwrap_or_default(),
            cwd: request
                .cwd
                .or_else(|| self.info.lock().home().map(str::to_owned)),
        };
        self.profile()?.check_language(context.language)?;
        self.scope()
            .await?
            .template
            .check_language(context.language)?;
        let info = self
            .update(None, |info| {
                info.contexts
                    .extend((info.contexts.len() < MAX_CONTEXTS).then(|| context.clone()));
            })
            .await?;
        let added = info
            .contexts
            .into_iter()
            .find(|other| other.id == context.id);
        added.ok_or_else(|| Error::Conflict(msg!("session-context-limit", max = MAX_CONTEXTS)))
    }

    /// Cancels the context's runs, and ends its interpreter. Its next run starts afresh.
    pub async fn reset_context(&self, id: &str) -> Result<ContextInfo, Error> {
        let context = self.cancel_runs(id).await?;
        if let Some(open) = self.sandbox.lock().await.as_ref() {
            open.contexts.lock().remove(id);
        }
        Ok(context)
    }

    /// Cancels the context's runs, and keeps its variables.
    pub async fn cancel_runs(&self, id: &str) -> Result<ContextInfo, Error> {
        let context = self.find_context(Some(id), None)?;
        let mut runs = self.runs();
        runs.retain(|run| run.context_in_use().as_deref() == Some(id));
        end_all(&runs).await;
        Ok(context)
    }

    /// A default context is only reset.
    pub async fn delete_context(&self, id: &str) -> Result<(), Error> {
        let context = self.reset_context(id).await?;
        if context.id != word(&context.language) {
            self.update(None, |info| {
                info.contexts.retain(|context| context.id != id);
            })
            .await?;
        }
        Ok(())
    }

    pub async fn variables(&self, id: Option<&str>) -> Result<Vec<Variable>, Error> {
        let context = self.find_context(id, None)?;
        let context = self.open().await?.context(&context);
        let turn = tokio::time::timeout(LISTING_TIMEOUT, context.lock()).await;
        Ok(turn
            .map_err(|_| Error::Conflict(msg!("session-context-busy")))?
            .variables()
            .await?)
    }
}
