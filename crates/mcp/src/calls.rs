//! Follows a tool call to its end, reporting progress and asking for approvals on the way.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fumehood_toolkit::{Reply, Step, Toolkit, Underway};
use fumehood_types::Approval;
use rmcp::model::{
    CallToolResponse, CallToolResult, ClientResult, ContentBlock, ElicitRequest, ElicitResult,
    InputRequest, InputRequiredResult, InputResponses, MetaObject, ProgressNotificationParam,
    ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext, RequestHandle};
use rmcp::{ErrorData, RoleServer};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

use super::questions::{decision, question};
use super::suspended::Suspended;

/// Clients that time requests out start their clocks again on progress.
const PROGRESS_EVERY: Duration = Duration::from_secs(5);
const QUESTION_KEY: &str = "approval";

pub(super) struct Follower<'a> {
    context: &'a RequestContext<RoleServer>,
    suspended: &'a Arc<Suspended>,
    ticks: Interval,
    reports: u32,
    status: String,
}

/// A question that a client is showing. It is withdrawn if its answer is no longer needed.
struct OpenQuestion {
    request: Option<RequestHandle<RoleServer>>,
    approval: Approval,
}

enum Event {
    Step(Step),
    Answer(Option<ElicitResult>),
}

impl<'a> Follower<'a> {
    pub fn new(context: &'a RequestContext<RoleServer>, suspended: &'a Arc<Suspended>) -> Self {
        let mut ticks = interval_at(Instant::now() + PROGRESS_EVERY, PROGRESS_EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            context,
            suspended,
            ticks,
            reports: 0,
            status: "Starting the sandbox".to_owned(),
        }
    }

    /// Reports progress until `work` is done.
    pub async fn with_progress<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                done = &mut work => return done,
                _ = self.ticks.tick() => self.report().await,
            }
        }
    }

    async fn report(&mut self) {
        if let Some(token) = self.context.meta.get_progress_token() {
            self.reports += 1;
            let progress = ProgressNotificationParam::new(token, self.reports.into());
            let progress = progress.with_message(&self.status);
            let _ = self.context.peer.notify_progress(progress).await;
        }
    }

    pub async fn resume(
        self,
        toolkit: &Toolkit,
        state: &str,
        responses: Option<InputResponses>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (mut call, asked) = self.suspended.take(state, toolkit).ok_or_else(|| {
            let message = "this requestState is unknown, used or expired. Call the tool again";
            ErrorData::invalid_params(message, None)
        })?;
        let answer = responses.and_then(|mut all| all.remove(QUESTION_KEY));
        let answer = answer.and_then(|json| serde_json::from_value(json).ok());
        call.decide(&asked, answer.map(|answer| decision(&asked, &answer)))
            .await;
        Ok(self.follow(call).await)
    }

    pub async fn follow(mut self, mut call: Underway) -> CallToolResponse {
        "Running".clone_into(&mut self.status);
        let mut asked: Option<OpenQuestion> = None;
        loop {
            let next = async {
                tokio::select! {
                    step = call.next() => Event::Step(step),
                    answer = answer_to(asked.as_mut()) => Event::Answer(answer),
                }
            };
            let event = self.with_progress(next).await;
            match (event, asked.take()) {
                (Event::Step(Step::Finished(reply)), _) => return result(reply).into(),
                (Event::Step(Step::GoesOn), _) => "Running".clone_into(&mut self.status),
                (Event::Step(Step::Awaits(approval)), _) => {
                    self.status = format!("Waiting for a decision on {}", approval.id);
                    self.report().await;
                    let may_ask = call.may_decide() && self.can_elicit();
                    match may_ask.then(|| question(&approval)).flatten() {
                        Some(question) if self.has_session() => {
                            asked = self.ask(question, *approval).await;
                        }
                        Some(question) if self.suspended.has_room() => {
                            let state = self.suspended.suspend(call, *approval);
                            let question = InputRequest::Elicitation(question);
                            let questions = [(QUESTION_KEY.to_owned(), question)].into();
                            return InputRequiredResult::new(Some(questions), Some(state)).into();
                        }
                        _ => {}
                    }
                }
                (Event::Answer(Some(answer)), Some(OpenQuestion { ref approval, .. })) => {
                    call.decide(approval, Some(decision(approval, &answer)))
                        .await;
                }
                // The client could not ask after all, so the decision must come from elsewhere.
                (Event::Answer(_), _) => {}
            }
        }
    }

    fn can_elicit(&self) -> bool {
        let declared = self.context.client_capabilities();
        let elicitation = declared.and_then(|declared| declared.elicitation);
        elicitation.is_some_and(|modes| modes.supports_form())
    }

    /// Only within a session can a server send requests of its own.
    fn has_session(&self) -> bool {
        let version = self.context.protocol_version();
        version.is_none_or(|version| version.has_initialize())
    }

    async fn ask(&self, question: ElicitRequest, approval: Approval) -> Option<OpenQuestion> {
        let request = self.context.peer.send_cancellable_request(
            ServerRequest::ElicitRequest(question),
            PeerRequestOptions::no_options(),
        );
        let request = Some(request.await.ok()?);
        Some(OpenQuestion { request, approval })
    }
}

/// Waits for ever if nothing was asked.
async fn answer_to(asked: Option<&mut OpenQuestion>) -> Option<ElicitResult> {
    let Some(asked) = asked else {
        return std::future::pending().await;
    };
    let answer = (&mut asked.request.as_mut()?.rx).await;
    asked.request = None;
    match answer {
        Ok(Ok(ClientResult::ElicitResult(answer))) => Some(answer),
        _ => None,
    }
}

impl Drop for OpenQuestion {
    fn drop(&mut self) {
        if let Some(request) = self.request.take() {
            tokio::spawn(request.cancel(Some("the answer is no longer needed".to_owned())));
        }
    }
}

fn result(reply: Reply) -> CallToolResult {
    let images = reply
        .images
        .into_iter()
        .map(|image| ContentBlock::image(BASE64_STANDARD.encode(image.content), image.media_type));
    let content = std::iter::once(ContentBlock::text(reply.text)).chain(images);
    let mut result = CallToolResult::success(content.collect());
    result.is_error = Some(reply.is_error);
    result.meta = reply.run_id.map(|id| {
        let run = ("fumehood/run".to_owned(), id.as_str().into());
        MetaObject([run].into_iter().collect())
    });
    result
}
