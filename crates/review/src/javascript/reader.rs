//! Reads declarations, and keeps track of what each variable stands for.

use std::collections::HashMap;

use oxc_ast::ast::{
    ArrowFunctionExpression, AssignmentTarget, AssignmentTargetProperty, BindingIdentifier,
    BindingPattern, CallExpression, ExportAllDeclaration, ExportFromDeclaration, Expression,
    ForOfStatement, Function, IdentifierReference, ImportDeclaration, ImportDeclarationSpecifier,
    MemberExpression, Program, PropertyKey, Statement, TSImportEqualsDeclaration,
    TSModuleReference, TryStatement, VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::{ScopeFlags, Scoping, SymbolId};
use oxc_span::GetSpan;

use crate::judge::Judge;
use crate::meaning::Meaning;
use crate::report::Report;

#[derive(PartialEq, Eq, Hash)]
enum Variable {
    Declared(SymbolId),
    Global(String),
}

pub(super) struct Reader<'s, 'r> {
    pub judge: Judge<'r>,
    /// Whether this is inside a `try` block that has a `catch`.
    pub is_caught: bool,
    scoping: &'s Scoping,
    variables: HashMap<Variable, Meaning>,
}

pub(super) fn offset(node: &impl GetSpan) -> usize {
    node.span().start as usize
}

pub(super) fn module_of(specifier: &str) -> &str {
    specifier.strip_prefix("node:").unwrap_or(specifier)
}

impl<'s, 'r> Reader<'s, 'r> {
    pub fn new(judge: Judge<'r>, scoping: &'s Scoping) -> Self {
        Self {
            judge,
            is_caught: false,
            scoping,
            variables: HashMap::new(),
        }
    }

    pub fn read(mut self, program: &Program) -> Report {
        // Twice, because a function may use a variable that is declared after it.
        self.visit_program(program);
        self.judge.start_again();
        self.visit_program(program);
        self.judge.report
    }

    pub fn import(&mut self, at: usize, specifier: &str) -> Meaning {
        let module = module_of(specifier);
        if self.judge.import(at, module) {
            Meaning::named(&module.replace('/', "."))
        } else {
            Meaning::Unknown
        }
    }

    pub fn variable(&mut self, name: &IdentifierReference) -> Meaning {
        // A type runs nothing.
        if !self.scoping.get_reference(name.reference_id()).is_value() {
            return Meaning::Unknown;
        }
        let variable = self.variable_of(name);
        let global = matches!(variable, Variable::Global(_))
            .then(|| self.judge.global(offset(name), name.name.as_str()));
        let known = self.variables.get(&variable).cloned();
        known.or(global).unwrap_or_default()
    }

    fn variable_of(&self, name: &IdentifierReference) -> Variable {
        match self.scoping.get_reference(name.reference_id()).symbol_id() {
            Some(symbol) => Variable::Declared(symbol),
            None => Variable::Global(name.name.as_str().to_owned()),
        }
    }

    fn declare(&mut self, name: &BindingIdentifier, meaning: Meaning) {
        self.variables
            .insert(Variable::Declared(name.symbol_id()), meaning);
    }

    fn bind(&mut self, pattern: &BindingPattern, meaning: Meaning) {
        match pattern {
            BindingPattern::BindingIdentifier(name) => self.declare(name, meaning),
            BindingPattern::AssignmentPattern(pattern) => {
                let default = self.evaluate(&pattern.right);
                self.bind(&pattern.left, meaning.either(default));
            }
            BindingPattern::ObjectPattern(pattern) => {
                for property in &pattern.properties {
                    let member = self.property(&meaning, &property.key);
                    self.bind(&property.value, member);
                }
                if let Some(rest) = &pattern.rest {
                    self.bind(&rest.argument, meaning);
                }
            }
            BindingPattern::ArrayPattern(pattern) => self.visit_array_pattern(pattern),
        }
    }

    pub fn assign(&mut self, target: &AssignmentTarget, meaning: Meaning) {
        match target {
            AssignmentTarget::AssignmentTargetIdentifier(name) => {
                self.variables.insert(self.variable_of(name), meaning);
            }
            AssignmentTarget::ObjectAssignmentTarget(pattern) => {
                for property in &pattern.properties {
                    self.assign_property(property, &meaning);
                }
                if let Some(rest) = &pattern.rest {
                    self.visit_assignment_target_rest(rest);
                }
            }
            other => self.visit_assignment_target(other),
        }
    }

    fn assign_property(&mut self, property: &AssignmentTargetProperty, owner: &Meaning) {
        match property {
            AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(property) => {
                let name = &property.binding;
                let member = self.judge.member(offset(name), owner, name.name.as_str());
                self.variables.insert(self.variable_of(name), member);
                if let Some(default) = &property.init {
                    self.visit_expression(default);
                }
            }
            AssignmentTargetProperty::AssignmentTargetPropertyProperty(property) => {
                let member = self.property(owner, &property.name);
                match property.binding.as_assignment_target() {
                    Some(target) => self.assign(target, member),
                    None => self.visit_assignment_target_maybe_default(&property.binding),
                }
            }
        }
    }

    fn property(&mut self, owner: &Meaning, key: &PropertyKey) -> Meaning {
        match (key.static_name(), key.as_expression()) {
            (Some(name), _) => self.judge.member(offset(key), owner, &name),
            (None, Some(computed)) => self.member_by_key(owner, computed),
            (None, None) => Meaning::Unknown,
        }
    }
}

impl<'a> Visit<'a> for Reader<'_, '_> {
    fn visit_statement(&mut self, statement: &Statement<'a>) {
        if self.judge.descend(offset(statement)) {
            walk::walk_statement(self, statement);
            self.judge.depth -= 1;
        }
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        self.evaluate(expression);
    }

    fn visit_identifier_reference(&mut self, name: &IdentifierReference<'a>) {
        self.variable(name);
    }

    fn visit_member_expression(&mut self, member: &MemberExpression<'a>) {
        self.member(member);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        self.call(call);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        match &declarator.init {
            Some(value) => {
                let meaning = self.evaluate(value);
                self.bind(&declarator.id, meaning);
            }
            None if declarator.id.is_binding_identifier() => {}
            None => self.bind(&declarator.id, Meaning::Unknown),
        }
    }

    fn visit_binding_pattern(&mut self, pattern: &BindingPattern<'a>) {
        self.bind(pattern, Meaning::Unknown);
    }

    fn visit_import_declaration(&mut self, import: &ImportDeclaration<'a>) {
        if import.import_kind.is_type() {
            return;
        }
        let module = self.import(offset(&import.source), import.source.value.as_str());
        for specifier in import.specifiers.iter().flatten() {
            let meaning = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(one) if module.name().is_some() => {
                    let name = one.imported.name();
                    self.judge.member(offset(specifier), &module, name.as_str())
                }
                _ => module.clone(),
            };
            self.declare(specifier.local(), meaning);
        }
    }

    fn visit_export_from_declaration(&mut self, export: &ExportFromDeclaration<'a>) {
        if !export.export_kind.is_type() {
            self.import(offset(&export.source), export.source.value.as_str());
        }
    }

    fn visit_export_all_declaration(&mut self, export: &ExportAllDeclaration<'a>) {
        if !export.export_kind.is_type() {
            self.import(offset(&export.source), export.source.value.as_str());
        }
    }

    fn visit_ts_import_equals_declaration(&mut self, import: &TSImportEqualsDeclaration<'a>) {
        if let TSModuleReference::ExternalModuleReference(module) = &import.module_reference
            && !import.import_kind.is_type()
        {
            let specifier = &module.expression;
            let meaning = self.import(offset(specifier), specifier.value.as_str());
            self.declare(&import.id, meaning);
        }
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        if function.r#async {
            self.judge.asynchronous(offset(function));
        }
        walk::walk_function(self, function, flags);
    }

    fn visit_arrow_function_expression(&mut self, function: &ArrowFunctionExpression<'a>) {
        if function.r#async {
            self.judge.asynchronous(offset(function));
        }
        walk::walk_arrow_function_expression(self, function);
    }

    fn visit_try_statement(&mut self, statement: &TryStatement<'a>) {
        let was_caught = self.is_caught;
        self.is_caught |= statement.handler.is_some();
        self.visit_block_statement(&statement.block);
        self.is_caught = was_caught;
        if let Some(handler) = &statement.handler {
            self.visit_catch_clause(handler);
        }
        if let Some(finalizer) = &statement.finalizer {
            self.visit_block_statement(finalizer);
        }
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        if statement.r#await {
            self.judge.asynchronous(offset(statement));
        }
        walk::walk_for_of_statement(self, statement);
    }
}
