//! Python, with the notebook syntax that the guest accepts.

mod brackets;
mod calls;
mod expressions;
mod files;
mod names;
mod notebook;
mod reader;
mod scopes;
mod syntax;

use fumehood_types::msg;
use ruff_python_ast::PySourceType;
use ruff_python_parser::parse_unchecked_source;

use self::notebook::{Effect, Rewritten};
use self::reader::Reader;
use crate::judge::Judge;
use crate::meaning::Meaning;
use crate::paths::Access;
use crate::report::Report;

pub(crate) use names::{BUILTINS, canonical, is_builtin};

pub(crate) fn review(source: &str, mut judge: Judge) -> Report {
    if let Some(at) = brackets::too_deep(source) {
        judge.report.too_complex(at);
        return judge.report;
    }
    let parsed = parse_unchecked_source(source, PySourceType::Python);
    if parsed.errors().is_empty() {
        return Reader::new(judge).read(parsed.suite());
    }
    drop(parsed);

    // As in the guest, only what is not Python is searched for magics.
    let rewritten = Rewritten::of(source);
    let parsed = parse_unchecked_source(&rewritten.text, PySourceType::Python);
    let report = if let Some(error) = parsed.errors().first() {
        let (at, message) = syntax::explain(error, &rewritten.text);
        judge.report.syntax(at, message);
        judge.report
    } else {
        for (at, effect) in &rewritten.effects {
            judge_magic(&mut judge, *at, effect);
        }
        Reader::new(judge).read(parsed.suite())
    };
    report.moved(|at| rewritten.original(at))
}

fn judge_magic(judge: &mut Judge, at: usize, effect: &Effect) {
    let mut use_of_os = |member| {
        if judge.import(at, "os") {
            judge.member(at, &Meaning::named("os"), member);
        }
    };
    match effect {
        Effect::Shell => judge.shell_escape(at),
        Effect::Environment => use_of_os("environ"),
        Effect::Enter(folder) => {
            use_of_os("chdir");
            judge.path(at, folder, Access::Enter);
        }
        Effect::Write(file) => {
            judge.global(at, "open");
            judge.path(at, file, Access::Write);
        }
        Effect::Unavailable(magic) => {
            let error = msg!("review-magic", magic);
            judge.report.syntax(at, error);
        }
    }
}
