//! Tells a model what its code will find, from the profile and the template that it will run under.

use std::collections::BTreeMap;

use fumehood_policy::{Collected, in_words};
use fumehood_types::{Language, Message, Risk, ToolDefinition, Writable};

use crate::budget::shorten;
use crate::signature::signature;
use crate::{BuiltIn, Toolkit};

const MAX_PACKAGES: usize = 150;
/// The whole description goes with the tool's own definition.
const MAX_NOTE_CHARACTERS: usize = 500;
const MAX_SIGNATURE_CHARACTERS: usize = 2000;

fn texts(messages: Vec<Message>) -> Vec<String> {
    messages.into_iter().map(String::from).collect()
}

impl Toolkit {
    /// `host_tools` is `None` for a tool whose code is given none.
    pub(crate) fn describe_code(
        &self,
        tool: BuiltIn,
        host_tools: Option<&[ToolDefinition]>,
    ) -> String {
        let languages = self.languages(tool);
        let names = languages.iter().map(|language| match language {
            Language::Python => format!("Python {}", self.template.python_version),
            Language::Javascript => "JavaScript (Node)".to_owned(),
            Language::Typescript => "TypeScript".to_owned(),
            Language::Bash => "bash".to_owned(),
        });
        let mut lines = vec![
            format!(
                "Run code in an isolated Linux sandbox, in {}. You get back what it prints, the value of its last expression, and any error, shortened if long.",
                in_words(names)
            ),
            self.persistence(),
            self.file_access(),
            self.software(&languages),
            self.network(),
            self.bounds(),
            self.refusals(&languages),
        ];
        lines.extend(host_tools.map(|tools| self.describe_host_tools(tools, &languages)));
        lines.retain(|line| !line.is_empty());
        lines.join("\n")
    }

    pub(crate) fn describe_command(&self) -> String {
        let opening = "Run a bash command in the same sandbox as your code, and get its exit code and output. It has no input, and each command gets a new shell.";
        let files = if self.has_workspace() {
            "Files in /workspace last between calls."
        } else {
            "Files in /workspace last between calls, but only those that code writes are returned."
        };
        format!("{opening} {files}\n{}\n{}", self.network(), self.bounds())
    }

    fn persistence(&self) -> String {
        if self.lasting_conversation().is_none() {
            return "Each call starts afresh: no variable, import or file carries over.".to_owned();
        }
        let idle = self.profile.sessions.idle_timeout.as_secs();
        let idle = match idle {
            ..120 => format!("{idle} s"),
            _ => format!("{} minutes", idle / 60),
        };
        format!(
            "Variables, imports and files last between calls, as in a notebook, until {idle} pass without one. You are told if they are lost."
        )
    }

    fn file_access(&self) -> String {
        let (files, restrictions) = (self.profile.files, self.profile.restrictions);
        let mut sentences = vec!["Code starts in /workspace.".to_owned()];
        let mut say = |sentence: &str| sentences.push(sentence.to_owned());
        say(if files.inputs {
            "Files named in input_files are read-only: open them by that name, or in input/."
        } else {
            "It takes no input files."
        });
        match restrictions.writable {
            Writable::Workspace => {}
            Writable::Output => say("It can write only in output/ and /tmp."),
            Writable::Tmp => say("It can write only in /tmp, which is also output/."),
        }
        say(match files.outputs {
            Collected::Workspace => {
                "Files that it writes in output/, or elsewhere in /workspace, are returned."
            }
            Collected::Output => "Only files that it writes in output/ are returned.",
            Collected::None => "No file or chart is returned.",
        });
        if files.outputs != Collected::None {
            if self.template.packages.contains_key("matplotlib") {
                say("So are matplotlib figures, without being saved.");
            }
            sentences.extend(
                self.profile
                    .artifacts
                    .describe()
                    .into_iter()
                    .map(String::from),
            );
        }
        sentences.extend(self.profile.mounts.iter().map(|(name, mount)| {
            let access = if mount.writable {
                "writable"
            } else {
                "read-only"
            };
            format!("/workspace/{name} is a shared folder, {access}.")
        }));
        sentences.join(" ")
    }

    fn software(&self, languages: &[Language]) -> String {
        let mut sentences = Vec::new();
        if languages.contains(&Language::Python) {
            sentences.push(format!(
                "Python packages: {}.",
                packages(&self.template.packages)
            ));
        }
        let has_node = languages
            .iter()
            .any(|it| it.interpreter() == Language::Javascript);
        let npm_packages = self.template.all_npm_packages();
        if has_node && !npm_packages.is_empty() {
            sentences.push(format!("npm packages: {}.", packages(&npm_packages)));
        }
        if !self.template.debian_packages.is_empty() {
            sentences.push(format!(
                "System packages: {}.",
                name_first(self.template.debian_packages.keys().cloned())
            ));
        }
        sentences.extend(self.installs(languages));
        sentences.join(" ")
    }

    fn installs(&self, languages: &[Language]) -> Vec<String> {
        let mut sentences = texts(self.profile.packages.offer());
        if !self.may_install() || sentences.is_empty() {
            return vec!["Nothing can be installed.".to_owned()];
        }
        if languages.contains(&Language::Python) {
            sentences.push("In Python, start such a line with `!`.".to_owned());
        }
        sentences
    }

    /// A model can install only by typing a command.
    pub(crate) fn may_install(&self) -> bool {
        self.profile.packages.allows_installs()
            && self.profile.code.check_shell().is_ok()
            && !self.profile.restrictions.no_new_processes
    }

    /// What code can connect to.
    pub(crate) fn reach(&self) -> Vec<String> {
        texts(self.profile.network.describe_reach(None))
    }

    fn network(&self) -> String {
        match self.reach().join("; ") {
            reach if reach.is_empty() => "There is no network.".to_owned(),
            reach => format!("HTTP clients can reach only: {reach}."),
        }
    }

    fn bounds(&self) -> String {
        let limits = &self.profile.limits.defaults;
        let disk_mib = match self.lasting_conversation() {
            Some(_) => limits.workspace_mib,
            None => limits.disk_mib,
        };
        let cpu = (limits.cpu_seconds < self.profile.limits.max_timeout_seconds)
            .then(|| format!(" ({} s of CPU time)", limits.cpu_seconds));
        format!(
            "Limits: {} s a call{}, {} MiB of memory, {disk_mib} MiB of files.",
            limits.timeout_seconds,
            cpu.unwrap_or_default(),
            limits.memory_mib
        )
    }

    fn refusals(&self, languages: &[Language]) -> String {
        let rules = &self.profile.code;
        let mut sentences = if rules.are_in_force() {
            texts(rules.describe())
        } else {
            Vec::new()
        };
        for (name, language) in [
            ("Python", Language::Python),
            ("JavaScript", Language::Javascript),
        ] {
            if languages.iter().all(|it| it.interpreter() != language) {
                sentences.retain(|sentence| !sentence.starts_with(name));
            }
        }
        if self.profile.restrictions.no_new_processes {
            sentences.push("Code cannot start processes.".to_owned());
        }
        if self.profile.approvals.asks_before_run(std::iter::empty()) {
            sentences
                .push("A person approves each run, so do as much as you can in one.".to_owned());
        }
        sentences.join(" ")
    }

    fn describe_host_tools(&self, tools: &[ToolDefinition], languages: &[Language]) -> String {
        let (direct_only, callable): (Vec<_>, Vec<_>) = tools
            .iter()
            .partition(|tool| tool.risk == Some(Risk::Irreversible));
        let mut lines = Vec::new();
        if !callable.is_empty() {
            let forms = [
                (
                    Language::Python,
                    "call_tool(\"name\", argument=value) in Python",
                ),
                (
                    Language::Javascript,
                    "await call_tool(\"name\", {argument: value}) in JavaScript",
                ),
            ];
            let forms = forms.into_iter().filter(|(language, _)| {
                languages
                    .iter()
                    .any(|other| other.interpreter() == *language)
            });
            lines.push(format!(
                "Code can call the application's tools, at most {} times a run, with {}. It needs no import, and returns the tool's result as plain data. It raises ToolError on failure, and ToolDenied, with the reason, if a person refuses. Loop and filter in the code, and print only what you need. The tools:",
                self.profile.tools.max_calls,
                in_words(forms.map(|(_, form)| form)),
            ));
        }
        for tool in callable {
            let (signature, notes) = signature(&tool.name, &tool.parameters.clone().into());
            let asks = self.profile.approvals.asks_about(tool);
            let mark = if asks { " [needs approval]" } else { "" };
            lines.push(format!(
                "- {}{mark}",
                shorten(&signature, MAX_SIGNATURE_CHARACTERS)
            ));
            let notes = std::iter::once(&tool.description).chain(&notes);
            lines.extend(notes.filter(|note| !note.is_empty()).map(|note| {
                let note = note.split_whitespace().collect::<Vec<_>>().join(" ");
                format!("  {}", shorten(&note, MAX_NOTE_CHARACTERS))
            }));
        }
        if !direct_only.is_empty() {
            let names = in_words(direct_only.iter().map(|tool| &tool.name));
            lines.push(format!(
                "Code cannot call {names}: make such a call directly."
            ));
        }
        lines.extend(
            lines
                .is_empty()
                .then(|| "call_tool has no tools to call.".to_owned()),
        );
        lines.join("\n")
    }
}

fn packages(versions: &BTreeMap<String, String>) -> String {
    name_first(
        versions
            .iter()
            .map(|(name, version)| format!("{name} {version}")),
    )
}

fn name_first(mut packages: impl Iterator<Item = String>) -> String {
    let mut named: Vec<_> = packages.by_ref().take(MAX_PACKAGES).collect();
    match packages.count() {
        0 if named.is_empty() => named.push("none".to_owned()),
        0 => {}
        rest => named.push(format!("and {rest} more")),
    }
    named.join(", ")
}
