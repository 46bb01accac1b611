//! Judges an expression, and works out what can be known of its value.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{
    Comprehension, Expr, ExprContext, ExprFString, ExprName, ExprSubscript, FStringPart,
    InterpolatedStringElement, Operator,
};

use super::BUILTINS;
use super::reader::{Body, Reader, offset};
use super::scopes::Kind;
use crate::meaning::Meaning;

/// What the guest turns magics into calls of.
const MAGICS: &str = "__magics__";

impl<'a> Reader<'a, '_> {
    pub fn evaluate(&mut self, expression: &'a Expr) -> Meaning {
        if !self.judge.descend(offset(expression)) {
            return Meaning::Unknown;
        }
        let meaning = self.meaning_of(expression);
        self.judge.depth -= 1;
        meaning
    }

    fn meaning_of(&mut self, expression: &'a Expr) -> Meaning {
        match expression {
            Expr::Name(name) => self.name(name),
            Expr::Attribute(attribute) => {
                let owner = self.evaluate(&attribute.value);
                let at = offset(&attribute.attr);
                self.judge.member(at, &owner, &attribute.attr)
            }
            Expr::Call(call) => self.call(call),
            Expr::Subscript(subscript) => self.subscript(subscript),
            Expr::StringLiteral(string) => Meaning::literal(string.value.to_str()),
            Expr::BytesLiteral(bytes) => {
                let bytes: Vec<_> = bytes.value.bytes().collect();
                Meaning::literal(&String::from_utf8_lossy(&bytes))
            }
            Expr::FString(string) => self.formatted(string),
            Expr::BinOp(operation) => {
                let left = self.evaluate(&operation.left);
                let right = self.evaluate(&operation.right);
                match operation.op {
                    Operator::Add => left.followed_by(&right),
                    Operator::Div => left.resolved(&right),
                    Operator::Mod => left.up_to('%'),
                    _ => Meaning::Unknown,
                }
            }
            Expr::BoolOp(operation) => (operation.values.iter())
                .map(|value| self.evaluate(value))
                .fold(Meaning::Unknown, Meaning::either),
            Expr::If(choice) => {
                self.visit_expr(&choice.test);
                let first = self.evaluate(&choice.body);
                first.either(self.evaluate(&choice.orelse))
            }
            Expr::Named(named) => {
                let meaning = self.evaluate(&named.value);
                if let Expr::Name(name) = &*named.target {
                    self.scopes
                        .bind_outside_comprehensions(&name.id, meaning.clone());
                }
                meaning
            }
            other => {
                self.look_inside(other);
                Meaning::Unknown
            }
        }
    }

    fn look_inside(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Lambda(lambda) => {
                self.postpone(lambda.parameters.as_deref(), Body::Lambda(&lambda.body));
            }
            Expr::ListComp(each) => self.comprehension(&each.generators, None, &each.elt),
            Expr::SetComp(each) => self.comprehension(&each.generators, None, &each.elt),
            Expr::Generator(each) => self.comprehension(&each.generators, None, &each.elt),
            Expr::DictComp(each) => {
                self.comprehension(&each.generators, each.key.as_deref(), &each.value);
            }
            other => {
                if other.is_await_expr() {
                    self.judge.asynchronous(offset(other));
                }
                visitor::walk_expr(self, other);
            }
        }
    }

    fn name(&mut self, name: &'a ExprName) -> Meaning {
        match name.ctx {
            ExprContext::Store => self.scopes.bind(&name.id, Meaning::Unknown),
            ExprContext::Del => self.scopes.unbind(&name.id),
            ExprContext::Load | ExprContext::Invalid => {
                return match self.scopes.get(&name.id) {
                    Some(meaning) => meaning.clone(),
                    None => self.undefined(offset(name), &name.id),
                };
            }
        }
        Meaning::Unknown
    }

    fn undefined(&mut self, at: usize, name: &str) -> Meaning {
        if name == MAGICS {
            self.judge.shell_escape(at);
        }
        let blocking = |module: &&&str| self.judge.blocks_member(module, name);
        match self.starred.iter().find(blocking) {
            Some(module) if !self.judge.is_builtin(name) => {
                self.judge.member(at, &Meaning::named(module), name)
            }
            _ => self.judge.global(at, name),
        }
    }

    fn subscript(&mut self, subscript: &'a ExprSubscript) -> Meaning {
        let owner = self.evaluate(&subscript.value);
        let at = offset(&*subscript.slice);
        let key = self.evaluate(&subscript.slice);
        match owner.name() {
            Some("sys.modules") => match key.whole_text() {
                Some(module) => self.import(at, module),
                None => Meaning::Unknown,
            },
            Some(BUILTINS) => self.judge.member_by_key(at, &owner, &key),
            Some(name) => match name.strip_suffix(".__dict__") {
                Some(owner) => self.judge.member_by_key(at, &Meaning::named(owner), &key),
                None => Meaning::Unknown,
            },
            None => Meaning::Unknown,
        }
    }

    fn formatted(&mut self, string: &'a ExprFString) -> Meaning {
        let mut text = Meaning::literal("");
        for part in &string.value {
            match part {
                FStringPart::Literal(plain) => text = text.followed_by(&Meaning::literal(plain)),
                FStringPart::FString(string) => {
                    for element in &string.elements {
                        text = text.followed_by(&self.element(element));
                    }
                }
            }
        }
        text
    }

    fn element(&mut self, element: &'a InterpolatedStringElement) -> Meaning {
        match element {
            InterpolatedStringElement::Literal(plain) => Meaning::literal(&plain.value),
            InterpolatedStringElement::Interpolation(field) if field.format_spec.is_none() => {
                self.evaluate(&field.expression)
            }
            InterpolatedStringElement::Interpolation(_) => {
                self.visit_interpolated_string_element(element);
                Meaning::Unknown
            }
        }
    }

    fn comprehension(
        &mut self,
        loops: &'a [Comprehension],
        key: Option<&'a Expr>,
        value: &'a Expr,
    ) {
        let outer = self.scopes.current;
        for (index, each) in loops.iter().enumerate() {
            if each.is_async {
                self.judge.asynchronous(offset(each));
            }
            self.visit_expr(&each.iter);
            // The first iterable belongs to the scope outside.
            if index == 0 {
                self.scopes.enter(Kind::Comprehension);
            }
            self.visit_expr(&each.target);
            each.ifs.iter().for_each(|test| self.visit_expr(test));
        }
        key.into_iter()
            .chain([value])
            .for_each(|part| self.visit_expr(part));
        self.scopes.current = outer;
    }
}
