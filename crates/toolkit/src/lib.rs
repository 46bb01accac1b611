//! Tools as a model sees them: their definitions, and its calls turned into compact replies.

mod arguments;
mod budget;
mod calling;
mod catalogue;
mod conversation;
mod description;
mod files;
mod inputs;
mod message;
mod pictures;
mod signature;
mod tables;
mod underway;
mod vendors;

use std::ops::RangeInclusive;
use std::sync::Arc;

use fumehood_policy::Profile;
use fumehood_service::LiveTemplate;
use fumehood_types::{Owner, ToolDefinition, err, msg};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::calling::{ModelCall, Started};
pub use self::catalogue::{BuiltIn, Effects, ModelTool};
pub use self::message::Reply;
pub use self::pictures::Picture;
pub use self::underway::{Step, Underway};
pub use self::vendors::{ToolFormat, VendorCall};
use fumehood_service::check_label;
use fumehood_service::{Caller, Error, Service, ToolChoice};

const DEFAULT_MAX_CHARACTERS: usize = 8000;
const BUDGETS: RangeInclusive<usize> = 500..=1_000_000;

/// What the application decides, and the model cannot.
#[derive(Clone, Default)]
pub struct ToolkitOptions {
    pub built_in: &'static [BuiltIn],
    /// By default, each registered tool that the profile allows.
    pub tools: Option<Vec<ToolChoice>>,
    pub profile: Option<String>,
    pub template: Option<String>,
    pub user: Option<String>,
    pub conversation: Option<String>,
    /// Whether the conversation ends with this toolkit.
    pub is_temporary: bool,
    pub max_characters: Option<usize>,
    pub sends_images: bool,
}

/// The tools of one model, in one conversation.
#[derive(Clone)]
pub struct Toolkit {
    service: Arc<Service>,
    caller: Caller,
    owner: Owner,
    profile: Arc<Profile>,
    template: Arc<LiveTemplate>,
    options: ToolkitOptions,
    max_characters: usize,
    calls: TaskTracker,
    closed: CancellationToken,
}

enum Tool {
    BuiltIn(BuiltIn),
    Host(ToolDefinition),
}

impl Toolkit {
    /// Refuses the application's mistakes, so that any that a call meets later are the model's.
    pub async fn new(
        service: &Arc<Service>,
        caller: &Caller,
        options: ToolkitOptions,
    ) -> Result<Arc<Self>, Error> {
        let owner = caller.act_for(options.user.as_deref())?;
        check_label("conversation", options.conversation.as_deref())?;
        check_label("template", options.template.as_deref())?;
        let max_characters = options.max_characters.unwrap_or(DEFAULT_MAX_CHARACTERS);
        if !BUDGETS.contains(&max_characters) {
            let (least, most) = BUDGETS.into_inner();
            return err!(Invalid, "tool-characters", least, most);
        }
        let (profile, template) = (options.profile.as_deref(), options.template.as_deref());
        let (profile, template) = service.catalog.choose(caller, profile, template).await?;
        Ok(Arc::new(Self {
            service: Arc::clone(service),
            caller: caller.clone(),
            owner,
            template,
            profile,
            options,
            max_characters,
            calls: TaskTracker::new(),
            closed: CancellationToken::new(),
        }))
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    fn user(&self) -> Option<&str> {
        self.owner.user.as_deref()
    }

    fn conversation(&self) -> Option<&str> {
        self.options.conversation.as_deref()
    }

    pub async fn definitions(&self) -> Result<Vec<ModelTool>, Error> {
        let (files, _) = self.conversation_files().await?;
        let host_tools = self.host_tools().await?;
        let offered = self.offered(&host_tools).into_iter();
        Ok(offered
            .map(|tool| match tool {
                Tool::BuiltIn(tool) => self.define(tool, &files, &host_tools),
                Tool::Host(tool) => self.define_host_tool(&tool),
            })
            .collect())
    }

    /// What to tell one who calls this tool, if there is no such tool.
    pub async fn lacks(&self, name: &str) -> Result<Option<Error>, Error> {
        Ok(self.find(name, &self.host_tools().await?).err())
    }

    async fn host_tools(&self) -> Result<Vec<ToolDefinition>, Error> {
        let (profile, chosen) = (Some(&*self.profile.name), self.options.tools.as_deref());
        self.service
            .tools
            .reachable(&self.caller, profile, chosen)
            .await
    }

    fn offered(&self, host_tools: &[ToolDefinition]) -> Vec<Tool> {
        let built_in = self.options.built_in;
        let is_free = |tool: &&ToolDefinition| built_in.iter().all(|own| own.name() != tool.name);
        let own = built_in.iter().copied().filter(|tool| self.offers(*tool));
        own.map(Tool::BuiltIn)
            .chain(host_tools.iter().filter(is_free).cloned().map(Tool::Host))
            .collect()
    }

    fn find(&self, name: &str, host_tools: &[ToolDefinition]) -> Result<Tool, Error> {
        let mut offered = self.offered(host_tools);
        if let Some(index) = offered.iter().position(|tool| tool.name() == name) {
            return Ok(offered.swap_remove(index));
        }
        let known: Vec<_> = offered.iter().map(Tool::name).collect();
        let message = msg!("tool-not-offered", name = budget::shorten(name, 100), known);
        Err(Error::NotFound(message))
    }
}

impl Tool {
    fn name(&self) -> &str {
        match self {
            Self::BuiltIn(tool) => tool.name(),
            Self::Host(tool) => &tool.name,
        }
    }
}
