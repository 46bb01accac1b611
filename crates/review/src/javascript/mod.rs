//! JavaScript and TypeScript, as the guest accepts them: a mix of what scripts and modules allow.

mod expressions;
mod files;
mod names;
mod reader;

use fumehood_types::{Language, msg};
use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;

use self::reader::Reader;
use crate::judge::Judge;
use crate::report::Report;

pub(crate) use names::{GLOBAL_OBJECT, canonical, is_builtin};

pub(crate) fn review(source: &str, language: Language, mut judge: Judge) -> Report {
    let allocator = Allocator::default();
    // A cell that is one object is an expression, not a block.
    if source.trim_start().starts_with('{') && source.trim_end().ends_with('}') {
        let wrapped = format!("({source})");
        let parsed = parse(&allocator, &wrapped, language);
        if !parsed.diagnostics.has_errors() {
            return read(&parsed, judge).moved(|at| at.saturating_sub(1));
        }
    }
    let parsed = parse(&allocator, source, language);
    let Some(error) = parsed.diagnostics.errors().next() else {
        return read(&parsed, judge);
    };
    let place = error.labels.iter().find(|label| label.primary());
    let place = place.or_else(|| error.labels.iter().next());
    let at = place.map_or(0, |label| label.offset() as usize);
    judge
        .report
        .syntax(at, msg!("review-syntax-error", problem = error.message));
    judge.report
}

fn parse<'a>(allocator: &'a Allocator, source: &'a str, language: Language) -> ParserReturn<'a> {
    let attempt = |kind: SourceType| {
        let kind = kind.with_typescript(language == Language::Typescript);
        let options = ParseOptions {
            allow_return_outside_function: true,
            ..ParseOptions::default()
        };
        Parser::new(allocator, source, kind)
            .with_options(options)
            .parse()
    };
    let module = attempt(SourceType::mjs());
    if !module.diagnostics.has_errors() {
        return module;
    }
    let script = attempt(SourceType::cjs());
    if script.diagnostics.has_errors() {
        module
    } else {
        script
    }
}

fn read(parsed: &ParserReturn, judge: Judge) -> Report {
    let semantic = SemanticBuilder::new().build(&parsed.program).semantic;
    Reader::new(judge, semantic.scoping()).read(&parsed.program)
}
