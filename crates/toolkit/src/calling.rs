//! Turns a model's call into a run, a command or a use of files, and its outcome into a reply.

use fumehood_types::{Language, RunResult, ToolDefinition, err, msg, word};

use crate::arguments::{Arguments, without_fence};
use crate::pictures::viewable;
use crate::{BuiltIn, Reply, Tool, Toolkit};
use fumehood_service::check_label;
use fumehood_service::{
    CallRequest, Error, InSession, Process, ProcessRequest, RunHandle, RunRequest, ServedFunction,
    ToolChoice,
};

pub struct ModelCall {
    pub name: String,
    /// As the model wrote them, so perhaps not JSON.
    pub arguments: String,
}

pub enum Started {
    Run(RunHandle),
    /// The session is held so that it does not count as idle.
    Command(Process, Box<InSession>),
    Done(Reply),
}

impl Toolkit {
    /// A mistake of the model's is a reply. Any other is an error.
    pub async fn start(
        &self,
        call: &ModelCall,
        in_background: bool,
        idempotency_key: Option<&str>,
    ) -> Result<Started, Error> {
        check_label("Idempotency-Key", idempotency_key)?;
        if !in_background && self.served().next().is_some() {
            return err!(Invalid, "tool-needs-background");
        }
        let host_tools = self.host_tools().await?;
        let started = async {
            let tool = self.find(&call.name, &host_tools)?;
            let arguments = Arguments::parse(&call.arguments)?;
            match tool {
                Tool::BuiltIn(tool) => self.start_built_in(tool, arguments, idempotency_key).await,
                Tool::Host(tool) => self.start_host_tool(tool, arguments, idempotency_key).await,
            }
        };
        match Box::pin(started).await {
            Err(
                mistake @ (Error::Invalid(_)
                | Error::Forbidden(_)
                | Error::Held(_)
                | Error::NotFound(_)
                | Error::TooLarge(_)
                | Error::Table(_)
                | Error::Denied(_)
                | Error::Undecided),
            ) => Ok(Started::Done(Reply::refusal(&mistake, self.max_characters))),
            started => started,
        }
    }

    fn served(&self) -> impl Iterator<Item = &ToolDefinition> {
        let chosen = self.options.tools.iter().flatten();
        chosen.filter_map(|tool| match tool {
            ToolChoice::Served(definition) => Some(definition),
            ToolChoice::Registered(_) => None,
        })
    }

    async fn start_built_in(
        &self,
        tool: BuiltIn,
        arguments: Arguments,
        idempotency_key: Option<&str>,
    ) -> Result<Started, Error> {
        let arguments = arguments.only_those_of(&self.parameters(tool, &[]))?;
        Ok(match tool {
            BuiltIn::RunPython | BuiltIn::ExecuteCode | BuiltIn::RunCode => {
                Started::Run(self.start_code(tool, &arguments, idempotency_key).await?)
            }
            BuiltIn::RunCommand => self.start_command(&arguments).await?,
            BuiltIn::ReadFile => Started::Done(self.read_file(&arguments).await?),
            BuiltIn::WriteFile => Started::Done(self.write_file(&arguments).await?),
            BuiltIn::Inspect => Started::Done(Box::pin(self.inspect(&arguments)).await?),
            BuiltIn::ListFiles => Started::Done(self.list_files(&arguments).await?),
        })
    }

    async fn start_code(
        &self,
        tool: BuiltIn,
        arguments: &Arguments,
        idempotency_key: Option<&str>,
    ) -> Result<RunHandle, Error> {
        let code: String = arguments.required("code")?;
        let mut request = RunRequest {
            code: without_fence(&code).to_owned(),
            language: Some(self.choose_language(tool, arguments)?),
            timeout_seconds: arguments.optional("timeout_seconds")?,
            expected_outputs: Some(arguments.names("expected_outputs")?),
            input_files: Some(self.find_inputs(&arguments.names("input_files")?).await?),
            tools: match tool {
                BuiltIn::RunPython => Some(Vec::new()),
                _ => self.options.tools.clone(),
            },
            user: self.options.user.clone(),
            background: Some(true),
            ..RunRequest::default()
        };
        let session = self.default_session().await?;
        if session.is_none() {
            request.profile = Some(self.profile.name.clone());
            request.template.clone_from(&self.options.template);
            request.conversation.clone_from(&self.options.conversation);
        }
        self.service
            .runs
            .submit(&self.caller, session, request, idempotency_key)
            .await
    }

    fn choose_language(&self, tool: BuiltIn, arguments: &Arguments) -> Result<Language, Error> {
        let wanted = arguments.optional::<String>("language")?;
        let wanted = wanted.map(|name| name.to_lowercase());
        let languages = self.languages(tool);
        let is_wanted =
            |language: &Language| wanted.as_ref().is_none_or(|it| *it == word(language));
        languages.iter().copied().find(is_wanted).ok_or_else(|| {
            let known: Vec<_> = languages.iter().map(word).collect();
            Error::Invalid(msg!("tool-language", known))
        })
    }

    async fn start_host_tool(
        &self,
        tool: ToolDefinition,
        arguments: Arguments,
        idempotency_key: Option<&str>,
    ) -> Result<Started, Error> {
        let is_served = self.served().any(|served| served.name == tool.name);
        let request = CallRequest {
            arguments: Some(arguments.for_tool(&tool.parameters.clone().into())?),
            definition: is_served.then_some(ServedFunction {
                description: tool.description,
                parameters: Some(tool.parameters),
                risk: tool.risk,
                timeout_seconds: tool.timeout_seconds,
            }),
            profile: Some(self.profile.name.clone()),
            user: self.options.user.clone(),
            conversation: self.options.conversation.clone(),
            background: Some(true),
            stream: None,
        };
        let service = &self.service;
        let run = service
            .runs
            .call_host_tool(&self.caller, &tool.name, request, idempotency_key);
        run.await.map(Started::Run)
    }

    /// For a run that has finished.
    pub async fn reply(&self, result: &RunResult) -> Reply {
        let mut files = viewable(&result.artifacts);
        files.retain(|_| self.options.sends_images);
        let (images, left_out) = self.pictures(&files).await;
        let hints = self
            .hint_at_inputs(result)
            .await
            .into_iter()
            .chain(left_out);
        let session = result.session_id.as_ref();
        let is_replaced = session
            .is_some_and(|session| self.service.conversations.bears_news(session, &result.id));
        let hint = hints.collect::<Vec<_>>().join("\n");
        Reply {
            images,
            ..Reply::of_run(result, is_replaced, &hint, self.max_characters)
        }
    }

    /// For a command that has ended.
    pub(crate) async fn command_reply(&self, process: &Process, session: &InSession) -> Reply {
        let (outcome, warnings) = (
            process.command.ended().await,
            process.describe(false).warnings,
        );
        let is_replaced = self.service.conversations.take_news(session.id());
        Reply::of_command(&outcome, is_replaced, &warnings, self.max_characters)
    }

    async fn start_command(&self, arguments: &Arguments) -> Result<Started, Error> {
        let command: String = arguments.required("command")?;
        let request = ProcessRequest {
            command: Some(without_fence(&command).to_owned()),
            cwd: arguments
                .optional::<String>("cwd")?
                .filter(|cwd| !cwd.is_empty()),
            timeout_seconds: arguments.optional("timeout_seconds")?,
            ..ProcessRequest::default()
        };
        let session = self.default_session().await?;
        let session = session.ok_or_else(|| Error::Invalid(msg!("tool-needs-session")))?;
        Ok(Started::Command(
            session.start_process(request).await?,
            Box::new(session),
        ))
    }
}
