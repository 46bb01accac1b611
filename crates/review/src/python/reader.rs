//! Reads statements in the order in which they run, and keeps track of what each name stands for.

use std::collections::{BTreeSet, VecDeque};

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{
    Alias, ExceptHandler, Expr, Parameters, Pattern, Stmt, StmtClassDef, StmtFunctionDef,
    StmtImportFrom,
};
use ruff_text_size::Ranged;

use super::canonical;
use super::scopes::{Kind, Scopes};
use crate::judge::Judge;
use crate::meaning::Meaning;
use crate::report::Report;

/// Each is asked about every name that the code has not defined.
const MAX_STAR_IMPORTS: usize = 32;

pub(super) enum Body<'a> {
    Function(&'a [Stmt]),
    Lambda(&'a Expr),
}

pub(super) struct Reader<'a, 'r> {
    pub judge: Judge<'r>,
    pub scopes: Scopes<'a>,
    /// The modules of `from module import *`.
    pub starred: BTreeSet<&'a str>,
    /// With the scope and depth of each. A function sees names that are defined after it.
    postponed: VecDeque<(Body<'a>, usize, usize)>,
}

pub(super) fn offset(node: &impl Ranged) -> usize {
    node.start().to_usize()
}

impl<'a, 'r> Reader<'a, 'r> {
    pub fn new(judge: Judge<'r>) -> Self {
        Self {
            judge,
            scopes: Scopes::new(),
            starred: BTreeSet::new(),
            postponed: VecDeque::new(),
        }
    }

    pub fn read(mut self, module: &'a [Stmt]) -> Report {
        self.visit_body(module);
        while let Some((body, scope, depth)) = self.postponed.pop_front() {
            self.scopes.current = scope;
            self.judge.depth = depth;
            match body {
                Body::Function(statements) => self.visit_body(statements),
                Body::Lambda(expression) => self.visit_expr(expression),
            }
        }
        self.judge.report
    }

    pub fn postpone(&mut self, parameters: Option<&'a Parameters>, body: Body<'a>) {
        if let Some(parameters) = parameters {
            self.visit_parameters(parameters);
        }
        let outer = self.scopes.enter(Kind::Plain);
        for parameter in parameters.into_iter().flatten() {
            self.scopes.bind(parameter.name(), Meaning::Unknown);
        }
        let inner = std::mem::replace(&mut self.scopes.current, outer);
        self.postponed.push_back((body, inner, self.judge.depth));
    }

    /// As `import a.b.c`, whose value is `a.b.c`.
    pub fn import(&mut self, at: usize, module: &str) -> Meaning {
        if module == "__future__" {
            return Meaning::Unknown;
        }
        // `posix` is `os`, and must pass under both names.
        let known_as = canonical(module);
        if self.judge.import(at, module) && self.judge.import(at, known_as) {
            Meaning::named(known_as)
        } else {
            Meaning::Unknown
        }
    }

    fn statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Import(import) => import.names.iter().for_each(|name| self.import_as(name)),
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::FunctionDef(function) => self.function(function),
            Stmt::ClassDef(class) => self.class(class),
            Stmt::Assign(assignment) => self.assign(&assignment.targets, &assignment.value),
            Stmt::AnnAssign(assignment) => {
                self.visit_expr(&assignment.annotation);
                if let Some(value) = &assignment.value {
                    self.assign(std::slice::from_ref(&assignment.target), value);
                }
            }
            Stmt::Global(global) => {
                for name in &global.names {
                    self.scopes.declare_global(name);
                }
            }
            other => {
                if other.as_for_stmt().is_some_and(|each| each.is_async)
                    || other.as_with_stmt().is_some_and(|with| with.is_async)
                {
                    self.judge.asynchronous(offset(other));
                }
                visitor::walk_stmt(self, other);
            }
        }
    }

    fn import_as(&mut self, alias: &'a Alias) {
        let module = self.import(offset(alias), &alias.name);
        match (&alias.asname, alias.name.split_once('.')) {
            (Some(name), _) => self.scopes.bind(name, module),
            (None, None) => self.scopes.bind(&alias.name, module),
            (None, Some((package, _))) => {
                let meaning = module.name().map(|_| Meaning::named(package));
                self.scopes.bind(package, meaning.unwrap_or_default());
            }
        }
    }

    fn import_from(&mut self, import: &'a StmtImportFrom) {
        let name = import.module.as_deref().unwrap_or_default();
        let at = import.module.as_ref().map_or(offset(import), offset);
        let dots = ".".repeat(import.level as usize);
        let module = self.import(at, &format!("{dots}{name}"));
        for alias in &import.names {
            if alias.name.as_str() != "*" {
                let member = match module {
                    Meaning::Unknown => Meaning::Unknown,
                    _ => self.judge.member(offset(alias), &module, &alias.name),
                };
                let bound = alias.asname.as_ref().unwrap_or(&alias.name);
                self.scopes.bind(bound, member);
            } else if self.starred.len() == MAX_STAR_IMPORTS {
                self.judge.report.too_complex(at);
            } else if self.judge.import_all(at, name) {
                self.starred.insert(canonical(name));
            }
        }
    }

    fn function(&mut self, function: &'a StmtFunctionDef) {
        if function.is_async {
            self.judge.asynchronous(offset(&function.name));
        }
        for decorator in &function.decorator_list {
            self.visit_decorator(decorator);
        }
        if let Some(parameters) = &function.type_params {
            self.visit_type_params(parameters);
        }
        if let Some(returns) = &function.returns {
            self.visit_expr(returns);
        }
        self.postpone(Some(&function.parameters), Body::Function(&function.body));
        self.scopes.bind(&function.name, Meaning::Unknown);
    }

    fn class(&mut self, class: &'a StmtClassDef) {
        for decorator in &class.decorator_list {
            self.visit_decorator(decorator);
        }
        if let Some(parameters) = &class.type_params {
            self.visit_type_params(parameters);
        }
        if let Some(arguments) = &class.arguments {
            self.visit_arguments(arguments);
        }
        let outer = self.scopes.enter(Kind::Class);
        self.visit_body(&class.body);
        self.scopes.current = outer;
        self.scopes.bind(&class.name, Meaning::Unknown);
    }

    fn assign(&mut self, targets: &'a [Expr], value: &'a Expr) {
        if let ([Expr::Tuple(targets)], Expr::Tuple(values)) = (targets, value)
            && targets.len() == values.len()
        {
            let meanings: Vec<_> = values.iter().map(|value| self.evaluate(value)).collect();
            for (target, meaning) in targets.iter().zip(meanings) {
                self.store(target, meaning);
            }
            return;
        }
        let meaning = self.evaluate(value);
        for target in targets {
            // `except ImportError: module = None` leaves the name a module wherever it is used.
            let keeps_its_meaning = value.is_none_literal_expr()
                && (target.as_name_expr())
                    .and_then(|name| self.scopes.get(&name.id)?.name())
                    .is_some();
            if !keeps_its_meaning {
                self.store(target, meaning.clone());
            }
        }
    }

    fn store(&mut self, target: &'a Expr, meaning: Meaning) {
        match target {
            Expr::Name(name) => self.scopes.bind(&name.id, meaning),
            other => self.visit_expr(other),
        }
    }
}

impl<'a> Visitor<'a> for Reader<'a, '_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        if self.judge.descend(offset(statement)) {
            self.statement(statement);
            self.judge.depth -= 1;
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        self.evaluate(expression);
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let ExceptHandler::ExceptHandler(clause) = handler;
        if let Some(name) = &clause.name {
            self.scopes.bind(name, Meaning::Unknown);
        }
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        let captured = match pattern {
            Pattern::MatchAs(pattern) => pattern.name.as_ref(),
            Pattern::MatchStar(pattern) => pattern.name.as_ref(),
            Pattern::MatchMapping(pattern) => pattern.rest.as_ref(),
            _ => None,
        };
        if let Some(name) = captured {
            self.scopes.bind(name, Meaning::Unknown);
        }
        visitor::walk_pattern(self, pattern);
    }
}
