//! Judges an expression, and works out what can be known of its value.

use oxc_ast::ast::{
    BinaryExpression, BinaryOperator, CallExpression, ChainElement, Expression, MemberExpression,
    TemplateLiteral, UnaryOperator,
};
use oxc_ast_visit::{Visit, walk};

use super::files;
use super::names::{DYNAMIC_IMPORT, REQUIRE};
use super::reader::{Reader, module_of, offset};
use crate::meaning::Meaning;

impl Reader<'_, '_> {
    pub fn evaluate(&mut self, expression: &Expression) -> Meaning {
        if !self.judge.descend(offset(expression)) {
            return Meaning::Unknown;
        }
        let meaning = self.meaning_of(expression.get_inner_expression());
        self.judge.depth -= 1;
        meaning
    }

    fn meaning_of(&mut self, expression: &Expression) -> Meaning {
        if let Some(member) = expression.as_member_expression() {
            return self.member(member);
        }
        match expression {
            Expression::Identifier(name) => self.variable(name),
            Expression::CallExpression(call) => self.call(call),
            Expression::StringLiteral(string) => Meaning::literal(string.value.as_str()),
            Expression::TemplateLiteral(template) => self.template(template),
            Expression::BinaryExpression(operation) => self.operation(operation),
            Expression::ChainExpression(chain) => match &chain.expression {
                ChainElement::CallExpression(call) => self.call(call),
                ChainElement::TSNonNullExpression(inner) => self.evaluate(&inner.expression),
                member => self.member(member.to_member_expression()),
            },
            Expression::ImportExpression(import) => {
                self.judge.global(offset(expression), DYNAMIC_IMPORT);
                if let Some(options) = &import.options {
                    self.visit_expression(options);
                }
                let specifier = self.evaluate(&import.source);
                self.import_by_value(offset(&import.source), &specifier)
            }
            Expression::AwaitExpression(awaited) => {
                self.judge.asynchronous(offset(expression));
                self.evaluate(&awaited.argument)
            }
            Expression::AssignmentExpression(assignment) => {
                let mut meaning = self.evaluate(&assignment.right);
                if !assignment.operator.is_assign() {
                    meaning = meaning.either(Meaning::Unknown);
                }
                self.assign(&assignment.left, meaning.clone());
                meaning
            }
            Expression::SequenceExpression(sequence) => {
                (sequence.expressions.iter()).fold(Meaning::Unknown, |_, next| self.evaluate(next))
            }
            Expression::LogicalExpression(choice) => {
                let first = self.evaluate(&choice.left);
                first.either(self.evaluate(&choice.right))
            }
            Expression::ConditionalExpression(choice) => {
                self.visit_expression(&choice.test);
                let first = self.evaluate(&choice.consequent);
                first.either(self.evaluate(&choice.alternate))
            }
            // Asking whether something exists is no use of it.
            Expression::UnaryExpression(operation)
                if operation.operator == UnaryOperator::Typeof
                    && operation.argument.is_identifier_reference() =>
            {
                Meaning::Unknown
            }
            other => {
                walk::walk_expression(self, other);
                Meaning::Unknown
            }
        }
    }

    pub fn member(&mut self, member: &MemberExpression) -> Meaning {
        let owner = self.evaluate(member.object());
        match member {
            MemberExpression::StaticMemberExpression(member) => {
                let name = &member.property;
                self.judge.member(offset(name), &owner, name.name.as_str())
            }
            MemberExpression::ComputedMemberExpression(member) => {
                self.member_by_key(&owner, &member.expression)
            }
            MemberExpression::PrivateFieldExpression(_) => Meaning::Unknown,
        }
    }

    pub fn member_by_key(&mut self, owner: &Meaning, key: &Expression) -> Meaning {
        if key.is_number_literal() {
            return Meaning::Unknown;
        }
        let name = self.evaluate(key);
        self.judge.member_by_key(offset(key), owner, &name)
    }

    pub fn call(&mut self, call: &CallExpression) -> Meaning {
        let callee = self.evaluate(&call.callee);
        let mut values = Vec::new();
        for argument in &call.arguments {
            values.push(if let Some(value) = argument.as_expression() {
                self.evaluate(value)
            } else {
                self.visit_argument(argument);
                Meaning::Unknown
            });
        }
        let function = callee.name().unwrap_or_default();
        let accesses = files::accesses(function, values.get(1));
        for ((argument, path), access) in call.arguments.iter().zip(&values).zip(accesses) {
            if let Some(access) = access {
                self.judge.path(offset(argument), path, access);
            }
        }
        let at = |position: usize| offset(&call.arguments[position]);
        match (function, values.as_slice()) {
            (REQUIRE, [specifier, ..]) if self.leaves_to_guard(call, specifier) => Meaning::Unknown,
            (REQUIRE, [specifier, ..]) => self.import_by_value(at(0), specifier),
            ("module.createRequire", _) => Meaning::named(REQUIRE),
            ("Reflect.get", [owner, key, ..]) => self.judge.member_by_key(at(1), owner, key),
            ("path.join", parts) => parts.iter().fold(Meaning::literal(""), Meaning::joined),
            ("path.resolve", parts) => parts.iter().fold(Meaning::literal(""), Meaning::resolved),
            _ => Meaning::Unknown,
        }
    }

    /// A guarded `require` can judge a computed name, and refuse in a way that the code can catch.
    fn leaves_to_guard(&self, call: &CallExpression, specifier: &Meaning) -> bool {
        self.judge.require_is_guarded()
            && call.callee.is_specific_id(REQUIRE)
            && specifier
                .whole_text()
                .is_none_or(|name| self.is_caught && !self.judge.allows(module_of(name)))
    }

    fn import_by_value(&mut self, at: usize, specifier: &Meaning) -> Meaning {
        if let Some(specifier) = specifier.whole_text() {
            return self.import(at, specifier);
        }
        self.judge.computed_import(at);
        Meaning::Unknown
    }

    fn operation(&mut self, operation: &BinaryExpression) -> Meaning {
        let left = self.evaluate(&operation.left);
        // `value instanceof Function` creates no function.
        if operation.operator == BinaryOperator::Instanceof
            && operation.right.is_identifier_reference()
        {
            return Meaning::Unknown;
        }
        let right = self.evaluate(&operation.right);
        match operation.operator {
            BinaryOperator::Addition => left.followed_by(&right),
            _ => Meaning::Unknown,
        }
    }

    fn template(&mut self, template: &TemplateLiteral) -> Meaning {
        let mut text = Meaning::literal("");
        let mut fields = template.expressions.iter();
        for plain in &template.quasis {
            let plain = plain.value.cooked.unwrap_or(plain.value.raw);
            text = text.followed_by(&Meaning::literal(plain.as_str()));
            if let Some(field) = fields.next() {
                text = text.followed_by(&self.evaluate(field));
            }
        }
        text
    }
}
