//! The data analyst: inspect, plan, write, run, repair, explain.
//!
//! It is a client of the service like any front door, so the code that a model writes meets the
//! same profile, approvals and audit as anyone's.

mod abridging;
mod claims;
mod completing;
mod datasets;
mod describing;
mod explaining;
mod job;
mod model;
mod patching;
mod planning;
mod prompts;
mod redactor;
mod replies;
mod report;
mod request;
mod results;
mod scripting;

use std::sync::Arc;
use std::time::Duration;

use fumehood_service::{Caller, Error, Paging, Service};
use fumehood_types::analysis::{Analysis, AnalysisOutcome, AnalysisStatus};
use fumehood_types::{AnalysisId, Role, Timestamp};

use crate::job::Job;
use crate::model::Model;
pub use crate::model::{Api, ModelSettings, NO_MODEL};
pub use crate::report::html_report;
pub use crate::request::{AnalysisRequest, FileChoice, PrivacyRequest};

pub const DEFAULT_PROFILE: &str = "analyst";
/// How many earlier questions of its conversation the model is reminded of.
const REMEMBERED_QUESTIONS: u32 = 4;
const ADOPT_EVERY: Duration = Duration::from_secs(10);

pub struct Analyst {
    service: Arc<Service>,
    model: Option<Model>,
    max_repairs: u32,
}

impl Analyst {
    pub fn new(
        service: Arc<Service>,
        settings: &ModelSettings,
        max_repairs: u32,
    ) -> Result<Arc<Self>, Error> {
        Ok(Arc::new(Self {
            service,
            model: Model::new(settings).map_err(Error::Invalid)?,
            max_repairs,
        }))
    }

    pub fn model_name(&self, caller: &Caller) -> Result<Option<&str>, Error> {
        caller.require(Role::Run)?;
        Ok(self.model.as_ref().map(|model| model.name.as_str()))
    }

    /// Returns once the analysis is on record. It goes on whether or not anyone waits for it.
    pub async fn start(
        self: &Arc<Self>,
        caller: &Caller,
        request: AnalysisRequest,
    ) -> Result<Analysis, Error> {
        let id = AnalysisId::generate();
        let conversation = request
            .conversation
            .clone()
            .unwrap_or_else(|| id.to_string());
        let user = request.user.as_deref();
        let earlier = self.earlier_in(caller, user, &conversation, &id).await?;
        let inherited = earlier.last().map(|last| last.profile.as_str());
        let profile = request
            .profile
            .as_deref()
            .or(inherited)
            .unwrap_or(DEFAULT_PROFILE);
        let work = self
            .service
            .analyses
            .admit(caller, &id, user, &conversation, profile)
            .await?;
        let mut briefing = request.briefing(earlier.last().map(|last| &last.briefing))?;
        for choice in &mut briefing.files {
            for file in work.find_files(std::slice::from_ref(&choice.file)).await? {
                choice.file = file.id.to_string();
            }
        }
        if self.model.is_none() {
            return Err(Error::NoModel(NO_MODEL));
        }
        let analysis = Analysis {
            id,
            status: AnalysisStatus::Running,
            approval_id: None,
            owner: work.owner().clone(),
            conversation,
            created_at: Timestamp::now(),
            profile: profile.to_owned(),
            question: request.question.trim().to_owned(),
            briefing,
            outcome: AnalysisOutcome {
                code: request.code,
                ..AnalysisOutcome::default()
            },
        };
        work.begin(&analysis).await?;
        let asks_about_plan = analysis.briefing.approve_plan || work.profile().approvals.plans;
        tokio::spawn(
            Job::new(Arc::clone(self), work, analysis.clone(), earlier).carry_out(asks_about_plan),
        );
        Ok(analysis)
    }

    /// Goes on with the analyses whose plans an earlier server left waiting, until this one drains.
    pub async fn keep_resuming(self: &Arc<Self>) {
        self.resume().await;
        let analyst = Arc::clone(self);
        tokio::spawn(async move {
            while analyst.service.shutdown.rest(ADOPT_EVERY).await {
                analyst.resume().await;
            }
        });
    }

    async fn resume(self: &Arc<Self>) {
        let resumed = async {
            for (work, analysis) in self.service.analyses.adopt().await? {
                let earlier = self
                    .earlier_in(
                        work.caller(),
                        work.user(),
                        &analysis.conversation,
                        &analysis.id,
                    )
                    .await?;
                tokio::spawn(Job::new(Arc::clone(self), work, analysis, earlier).carry_out(true));
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = resumed.await {
            tracing::warn!(%error, "could not resume analyses");
        }
    }

    /// Oldest first.
    async fn earlier_in(
        &self,
        caller: &Caller,
        user: Option<&str>,
        conversation: &str,
        own: &AnalysisId,
    ) -> Result<Vec<Analysis>, Error> {
        let paging = Paging {
            limit: REMEMBERED_QUESTIONS,
            cursor: None,
        };
        let mut earlier = Vec::new();
        for summary in self
            .service
            .analyses
            .list(caller, user, Some(conversation), &paging)
            .await?
            .items
            .iter()
            .rev()
        {
            if summary.id != *own {
                earlier.push(
                    self.service
                        .analyses
                        .get(caller, user, summary.id.as_str())
                        .await?,
                );
            }
        }
        Ok(earlier)
    }
}

fn is_chinese(text: &str) -> bool {
    let has = |range: std::ops::RangeInclusive<char>| {
        text.chars()
            .filter(|character| range.contains(character))
            .count()
    };
    // An English question may name Chinese columns, and Japanese has these characters too.
    let words = text
        .split(|character: char| !character.is_ascii_alphabetic())
        .filter(|word| !word.is_empty())
        .count();
    has('\u{4e00}'..='\u{9fff}') > 2 * words && has('\u{3040}'..='\u{30ff}') == 0
}
