//! Calls that import, look an attribute up, or build a path.

use ruff_python_ast::{Expr, ExprCall};

use super::files;
use super::reader::{Reader, offset};
use crate::meaning::Meaning;

pub(super) struct Argument<'a> {
    keyword: Option<&'a str>,
    pub at: usize,
    pub meaning: Meaning,
}

pub(super) struct Call<'a> {
    /// The function's full name, unless it is the code's own or the method of a computed object.
    pub function: Option<String>,
    /// The last part of its name.
    pub method: String,
    pub receiver: Argument<'a>,
    /// The positional ones come first.
    arguments: Vec<Argument<'a>>,
}

impl Call<'_> {
    /// `keywords` are the names, between spaces, that the parameter goes by.
    pub fn argument(&self, position: usize, keywords: &str) -> Option<&Argument<'_>> {
        let is_named = |argument: &&Argument| {
            (argument.keyword).is_some_and(|given| keywords.split(' ').any(|name| name == given))
        };
        let positional = self.arguments.get(position);
        positional
            .filter(|argument| argument.keyword.is_none())
            .or_else(|| self.arguments.iter().find(is_named))
    }

    fn joined_to(&self, folder: Meaning) -> Meaning {
        (self.arguments.iter()).fold(folder, |path, next| path.resolved(&next.meaning))
    }
}

impl<'a> Reader<'a, '_> {
    pub fn call(&mut self, call: &'a ExprCall) -> Meaning {
        let call = self.parts_of(call);
        for (path, access) in files::paths_in(&call) {
            self.judge.path(path.at, &path.meaning, access);
        }
        let first = call.argument(0, "name");
        let value = |argument: Option<&Argument>| {
            argument.map_or(Meaning::Unknown, |argument| argument.meaning.clone())
        };
        match (call.function.as_deref(), call.method.as_str()) {
            (Some(_), "__import__" | "import_module") => self.import_by_call(&call),
            (Some("getattr" | "setattr" | "delattr"), _) => match call.argument(1, "") {
                Some(key) => (self.judge).member_by_key(key.at, &value(first), &key.meaning),
                None => Meaning::Unknown,
            },
            (Some("vars"), _) => (value(first).name())
                .map(|owner| Meaning::named(&format!("{owner}.__dict__")))
                .unwrap_or_default(),
            (Some("os.path.join"), _) | (Some(_), "Path" | "PosixPath") => {
                call.joined_to(Meaning::literal(""))
            }
            (Some("str"), _)
            | (Some(_), "abspath" | "realpath" | "normpath" | "expanduser" | "fspath") => {
                Meaning::literal("").followed_by(&value(first))
            }
            (None, "joinpath") => call.joined_to(call.receiver.meaning.clone()),
            (None, "resolve" | "absolute" | "expanduser") => call.receiver.meaning,
            (None, "format") => call.receiver.meaning.up_to('{'),
            _ => Meaning::Unknown,
        }
    }

    fn import_by_call(&mut self, call: &Call) -> Meaning {
        let Some(name) = call.argument(0, "name") else {
            self.judge.computed_import(call.receiver.at);
            return Meaning::Unknown;
        };
        let Some(module) = name.meaning.whole_text() else {
            self.judge.computed_import(name.at);
            return Meaning::Unknown;
        };
        let meaning = self.import(name.at, module);
        let gives_package = call.method == "__import__" && call.argument(3, "fromlist").is_none();
        match module.split_once('.') {
            Some((package, _)) if gives_package && meaning.name().is_some() => {
                Meaning::named(package)
            }
            _ => meaning,
        }
    }

    fn parts_of(&mut self, call: &'a ExprCall) -> Call<'a> {
        let (receiver, callee, attribute) = match &*call.func {
            Expr::Attribute(method) => {
                let owner = self.evaluate(&method.value);
                let callee = (self.judge).member(offset(&method.attr), &owner, &method.attr);
                (owner, callee, method.attr.as_str())
            }
            other => (Meaning::Unknown, self.evaluate(other), ""),
        };
        let positional = call.arguments.args.iter().map(|value| (None, value));
        let keywords = call.arguments.keywords.iter().map(|keyword| {
            let name = keyword.arg.as_deref().unwrap_or("**");
            (Some(name), &keyword.value)
        });
        let arguments = positional.chain(keywords).map(|(keyword, value)| Argument {
            keyword,
            at: offset(value),
            meaning: self.evaluate(value),
        });
        let last_part = callee.name().and_then(|name| name.rsplit('.').next());
        Call {
            function: callee.name().map(str::to_owned),
            method: last_part.unwrap_or(attribute).to_owned(),
            receiver: Argument {
                keyword: None,
                at: offset(&*call.func),
                meaning: receiver,
            },
            arguments: arguments.collect(),
        }
    }
}
