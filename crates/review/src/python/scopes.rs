//! Which names the code has defined at the point being read, and as what.

use std::collections::{HashMap, HashSet};

use crate::meaning::Meaning;

const MODULE: usize = 0;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Plain,
    /// Its names are hidden from the scopes inside it.
    Class,
    /// `:=` binds outside it.
    Comprehension,
}

#[derive(Default)]
struct Scope<'a> {
    kind: Kind,
    parent: Option<usize>,
    names: HashMap<&'a str, Meaning>,
    globals: HashSet<&'a str>,
}

/// Every scope is kept, because a function's body is read after the code around it.
pub(super) struct Scopes<'a> {
    all: Vec<Scope<'a>>,
    pub current: usize,
}

impl<'a> Scopes<'a> {
    pub fn new() -> Self {
        Self {
            all: vec![Scope::default()],
            current: MODULE,
        }
    }

    /// Gives the scope to return to.
    pub fn enter(&mut self, kind: Kind) -> usize {
        self.all.push(Scope {
            kind,
            parent: Some(self.current),
            ..Scope::default()
        });
        std::mem::replace(&mut self.current, self.all.len() - 1)
    }

    pub fn declare_global(&mut self, name: &'a str) {
        self.all[self.current].globals.insert(name);
    }

    pub fn bind(&mut self, name: &'a str, meaning: Meaning) {
        self.owner(name).names.insert(name, meaning);
    }

    /// For `name := value`.
    pub fn bind_outside_comprehensions(&mut self, name: &'a str, meaning: Meaning) {
        let inner = self.current;
        while self.all[self.current].kind == Kind::Comprehension {
            self.current = self.all[self.current].parent.unwrap_or(MODULE);
        }
        self.bind(name, meaning);
        self.current = inner;
    }

    pub fn unbind(&mut self, name: &str) {
        self.owner(name).names.remove(name);
    }

    pub fn get(&self, name: &str) -> Option<&Meaning> {
        let first = if self.all[self.current].globals.contains(name) {
            MODULE
        } else {
            self.current
        };
        std::iter::successors(Some(first), |scope| self.all[*scope].parent)
            .filter(|scope| *scope == first || self.all[*scope].kind != Kind::Class)
            .find_map(|scope| self.all[scope].names.get(name))
    }

    fn owner(&mut self, name: &str) -> &mut Scope<'a> {
        let is_global = self.all[self.current].globals.contains(name);
        &mut self.all[if is_global { MODULE } else { self.current }]
    }
}
