//! The built-in tools. A new one is a variant here, and an arm in `Toolkit::start_built_in`.

use fumehood_policy::Collected;
use fumehood_types::{Language, Risk, StoredFile, ToolDefinition, word};
use serde_json::{Map, Value, json};

use crate::inputs::name_some;
use crate::vendors::plain_object;
use crate::{Toolkit, tables};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltIn {
    RunPython,
    ExecuteCode,
    RunCode,
    RunCommand,
    ReadFile,
    WriteFile,
    ListFiles,
    Inspect,
}

impl BuiltIn {
    pub const FOR_CHAT: &[Self] = &[Self::RunPython, Self::ExecuteCode];
    pub const FOR_MCP: &[Self] = &[
        Self::RunCode,
        Self::RunCommand,
        Self::ReadFile,
        Self::WriteFile,
        Self::ListFiles,
        Self::Inspect,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::RunPython => "run_python",
            Self::ExecuteCode => "execute_code",
            Self::RunCode => "run_code",
            Self::RunCommand => "run_command",
            Self::ReadFile => "read_file",
            Self::WriteFile => "write_file",
            Self::ListFiles => "list_files",
            Self::Inspect => "inspect",
        }
    }
}

#[derive(Clone, Debug)]
pub struct ModelTool {
    pub name: String,
    pub description: String,
    pub parameters: Map<String, Value>,
    pub effects: Effects,
}

/// What a call may do at worst.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a hint of its own")]
pub struct Effects {
    pub changes: bool,
    pub destroys: bool,
    pub is_repeatable: bool,
    pub reaches_out: bool,
}

impl Effects {
    const READING: Self = Self {
        changes: false,
        destroys: false,
        is_repeatable: true,
        reaches_out: false,
    };
}

impl Toolkit {
    pub(crate) fn offers(&self, tool: BuiltIn) -> bool {
        let files = self.profile.files;
        match tool {
            BuiltIn::RunPython | BuiltIn::ExecuteCode | BuiltIn::RunCode => {
                !self.languages(tool).is_empty()
            }
            BuiltIn::RunCommand => {
                self.lasting_conversation().is_some() && !self.languages(tool).is_empty()
            }
            BuiltIn::WriteFile => self.has_workspace() || files.inputs,
            BuiltIn::ReadFile | BuiltIn::ListFiles | BuiltIn::Inspect => {
                self.has_workspace() || files.inputs || files.outputs != Collected::None
            }
        }
    }

    /// Those that the profile allows and this host can run. The first is the default.
    pub(crate) fn languages(&self, tool: BuiltIn) -> Vec<Language> {
        use Language::{Bash, Javascript, Python, Typescript};
        let mut languages = match tool {
            BuiltIn::RunPython => vec![Python],
            BuiltIn::ExecuteCode => vec![Python, Javascript, Typescript],
            BuiltIn::RunCode => vec![Python, Javascript, Typescript, Bash],
            _ => vec![Bash],
        };
        languages.retain(|language| {
            self.profile.languages.contains(language)
                && self.template.check_language(*language).is_ok()
                && (*language != Bash || self.profile.code.check_shell().is_ok())
                && (*language != Typescript || self.template.has_typescript())
        });
        languages
    }

    pub(crate) fn define(
        &self,
        tool: BuiltIn,
        files: &[StoredFile],
        host_tools: &[ToolDefinition],
    ) -> ModelTool {
        let has_workspace = self.has_workspace();
        let pick =
            |with: &str, without: &str| if has_workspace { with } else { without }.to_owned();
        let (description, effects) = match tool {
            BuiltIn::RunPython => (self.describe_code(tool, None), self.effects_of_code(&[])),
            BuiltIn::ExecuteCode | BuiltIn::RunCode => (
                self.describe_code(tool, Some(host_tools)),
                self.effects_of_code(host_tools),
            ),
            BuiltIn::RunCommand => (self.describe_command(), self.effects_of_code(&[])),
            BuiltIn::ReadFile => (
                pick(
                    "Read a file in the sandbox's /workspace, or one that a run returned, by its id. A long file comes in pages, and a run's chart as an image.",
                    "Read a file that was uploaded or that a run returned, by its name or id. A long file comes in pages, and a run's chart as an image.",
                ),
                Effects::READING,
            ),
            BuiltIn::WriteFile => (
                pick(
                    "Create or replace a file in the sandbox's /workspace, with any folders above it.",
                    "Store a read-only input file for code, in place of any other of its name. It has no folder.",
                ),
                Effects {
                    changes: true,
                    destroys: true,
                    is_repeatable: has_workspace,
                    reaches_out: false,
                },
            ),
            BuiltIn::Inspect => (
                tables::DESCRIPTION.to_owned(),
                Effects {
                    changes: true,
                    destroys: true,
                    ..Effects::READING
                },
            ),
            BuiltIn::ListFiles => (
                pick(
                    "List a folder in the sandbox's /workspace.",
                    "List the files that were uploaded or that runs returned.",
                ),
                Effects::READING,
            ),
        };
        ModelTool {
            name: tool.name().to_owned(),
            description,
            parameters: plain_object(&self.parameters(tool, files)),
            effects,
        }
    }

    fn effects_of_code(&self, host_tools: &[ToolDefinition]) -> Effects {
        let reaches_out = self.may_install() || !host_tools.is_empty() || !self.reach().is_empty();
        let has_lasting_files = self.lasting_conversation().is_some()
            || self.profile.mounts.values().any(|mount| mount.writable);
        Effects {
            changes: true,
            destroys: reaches_out || has_lasting_files,
            is_repeatable: false,
            reaches_out,
        }
    }

    pub(crate) fn parameters(&self, tool: BuiltIn, files: &[StoredFile]) -> Value {
        let text = |description: &str| json!({"type": "string", "description": description});
        let encoding = json!({"type": "string", "enum": ["text", "base64"], "description": "By default, UTF-8 text."});
        let (required, properties): (&[&str], _) = match tool {
            BuiltIn::RunPython | BuiltIn::ExecuteCode | BuiltIn::RunCode => {
                (&["code"], self.code_parameters(tool, files))
            }
            BuiltIn::RunCommand => (
                &["command"],
                json!({
                    "command": text("A command line for bash."),
                    "cwd": text("By default, /workspace."),
                    "timeout_seconds": self.timeout_parameter(),
                }),
            ),
            BuiltIn::ReadFile => (
                &["path"],
                json!({
                    "path": {"type": "string"},
                    "offset": {"type": "integer", "minimum": 0, "description": "The byte to start at."},
                    "encoding": encoding,
                }),
            ),
            BuiltIn::WriteFile => (
                &["path", "content"],
                json!({"path": {"type": "string"}, "content": {"type": "string"}, "encoding": encoding}),
            ),
            BuiltIn::ListFiles if self.has_workspace() => (
                &[],
                json!({"path": text("By default, /workspace."), "recursive": {"type": "boolean"}}),
            ),
            BuiltIn::ListFiles => (&[], json!({})),
            BuiltIn::Inspect => (&["path"], tables::parameters()),
        };
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    }

    fn code_parameters(&self, tool: BuiltIn, files: &[StoredFile]) -> Value {
        let names = |description: String| json!({"type": "array", "items": {"type": "string"}, "description": description});
        let mut properties = json!({
            "code": {"type": "string", "description": "The source code, without a Markdown fence."},
            "timeout_seconds": self.timeout_parameter(),
        });
        if tool != BuiltIn::RunPython {
            let languages: Vec<_> = self.languages(tool).iter().map(word).collect();
            let description = format!(
                "By default, {}.",
                languages.first().map_or("", |first| first)
            );
            properties["language"] =
                json!({"type": "string", "enum": languages, "description": description});
        }
        if self.profile.files.inputs {
            properties["input_files"] = names(match name_some(files.iter()) {
                _ if self.conversation().is_none() => {
                    "Ids of the files that the code reads.".into()
                }
                known if known.is_empty() => "Names of uploaded files that the code reads.".into(),
                known => format!("Names of the files that the code reads, from: {known}."),
            });
        }
        if self.profile.files.outputs != Collected::None {
            properties["expected_outputs"] = names(
                "Files that the code should write. You are told of any that is missing.".into(),
            );
        }
        properties
    }

    fn timeout_parameter(&self) -> Value {
        let limits = &self.profile.limits;
        let (usual, most) = (limits.defaults.timeout_seconds, limits.max_timeout_seconds);
        json!({"type": "number", "description": format!("By default {usual}, and at most {most}.")})
    }

    pub(crate) fn define_host_tool(&self, tool: &ToolDefinition) -> ModelTool {
        let caution = match tool.risk {
            Some(Risk::Irreversible) => "It cannot be undone, and a person must confirm each call.",
            _ if self.profile.approvals.asks_about(tool) => "A person must approve the call.",
            _ => "",
        };
        let only_reads = tool.risk == Some(Risk::ReadOnly);
        ModelTool {
            name: tool.name.clone(),
            description: format!("{}\n{caution}", tool.description).trim().to_owned(),
            parameters: plain_object(&tool.parameters.clone().into()),
            effects: Effects {
                changes: !only_reads,
                destroys: !only_reads,
                is_repeatable: only_reads,
                reaches_out: true,
            },
        }
    }
}
