//! Takes `!command` and `%magic` out of the source, and keeps the Python that they would run.
//!
//! It mirrors `magic_syntax.py` and `magics.py` in the guest.

use std::ops::Range;

use ruff_python_parser::{parse_expression, parse_module};

use super::brackets::end_of_statement;
use crate::meaning::Meaning;

const HARMLESS: &str = "matplotlib load_ext reload_ext autoreload config xmode precision pwd";
const COMMANDS: &str = "pip conda uv ls cat cp mv rm mkdir rmdir";

/// What a magic does, apart from running Python.
pub(super) enum Effect {
    Shell,
    Environment,
    Enter(Meaning),
    Write(Meaning),
    Unavailable(String),
}

#[derive(Default)]
pub(super) struct Rewritten<'s> {
    source: &'s str,
    pub text: String,
    /// By offset in `text`.
    pub effects: Vec<(usize, Effect)>,
    /// Where each piece starts, in `text` and in `source`.
    pieces: Vec<(usize, usize)>,
}

/// Offsets in the source.
struct Magic<'s> {
    sign: usize,
    /// With its `%` or `%%`. A shell escape is `!`.
    name: &'s str,
    arguments: Range<usize>,
}

impl<'s> Rewritten<'s> {
    pub fn of(source: &'s str) -> Self {
        let mut rewritten = Self {
            source,
            ..Self::default()
        };
        let mut start = 0;
        let mut is_at_head = true;
        while start < source.len() {
            if let Some(magic) = Magic::at(source, start) {
                rewritten.copy(start..magic.sign);
                start = rewritten.replace(&magic, is_at_head);
                is_at_head &= magic.name == "%%time";
            } else {
                let end = end_of_statement(source, start);
                let statement = source[start..end].trim_start();
                is_at_head &= statement.is_empty() || statement.starts_with('#');
                rewritten.copy(start..end);
                start = end;
            }
        }
        rewritten
    }

    pub fn original(&self, at: usize) -> usize {
        let after = self.pieces.partition_point(|(start, _)| *start <= at);
        let (start, original) = self.pieces[after.saturating_sub(1)];
        original + (at - start)
    }

    /// Gives the offset at which to go on.
    fn replace(&mut self, magic: &Magic, is_at_head: bool) -> usize {
        let Range { start, end } = magic.arguments;
        let arguments = &self.source[start..end];
        let is_in = |names: &str| names.split(' ').any(|name| name == &magic.name[1..]);
        let is_cell = magic.name.starts_with("%%");
        let effect = match magic.name {
            name if is_cell && !is_at_head => Some(Effect::Unavailable(name.to_owned())),
            "%time" | "%timeit" | "%%timeit" => match without_options(arguments) {
                "" => None,
                code => return end - code.len(),
            },
            "%%time" => None,
            "!" | "%%bash" | "%%sh" => Some(Effect::Shell),
            "%env" | "%set_env" => Some(Effect::Environment),
            "%cd" => Some(Effect::Enter(path_in(arguments))),
            "%%writefile" => Some(Effect::Write(path_in(arguments))),
            _ if is_in(COMMANDS) => Some(Effect::Shell),
            _ if is_in(HARMLESS) => None,
            name => Some(Effect::Unavailable(name.to_owned())),
        };
        let takes_the_rest = is_cell && is_at_head && effect.is_some();
        self.effects
            .extend(effect.map(|effect| (self.text.len(), effect)));
        self.pieces.push((self.text.len(), magic.sign));
        self.text.push('[');
        self.copy_placeholders(start..end);
        self.text.push(']');
        if takes_the_rest {
            self.source.len()
        } else {
            end
        }
    }

    /// The guest evaluates each `{expression}` in a magic's arguments.
    fn copy_placeholders(&mut self, arguments: Range<usize>) {
        let mut open = None;
        for (at, brace) in self.source[arguments.clone()].match_indices(['{', '}']) {
            let at = arguments.start + at;
            if brace == "{" {
                open = Some(at + 1);
            } else if let Some(start) = open.take()
                && let code = self.source[start..at].trim_start()
                && parse_expression(code).is_ok()
            {
                self.text.push('(');
                self.copy(at - code.len()..at);
                self.text.push_str("\n),");
            }
        }
    }

    fn copy(&mut self, range: Range<usize>) {
        self.pieces.push((self.text.len(), range.start));
        self.text.push_str(&self.source[range]);
    }
}

impl<'s> Magic<'s> {
    /// The magic that the statement at `start` is, or assigns the value of.
    fn at(source: &'s str, start: usize) -> Option<Self> {
        let after_blanks = |at: usize| source.len() - source[at..].trim_start_matches(BLANK).len();
        let mut sign = after_blanks(start);
        let first = sign;
        let in_target = |c: char| c.is_alphanumeric() || "_.,()[]*'\" \t".contains(c);
        let after_target = source[first..].trim_start_matches(in_target);
        if after_target.starts_with('=') {
            sign = after_blanks(source.len() - after_target.len() + 1);
        }
        let rest = &source[sign..];
        let word = rest.strip_prefix("%%").or_else(|| rest.strip_prefix('%'));
        let length = match word {
            Some(word) if word.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                let is_end = |c: char| c.is_whitespace() || c == '\\';
                rest.find(is_end).unwrap_or(rest.len())
            }
            None if rest.starts_with('!') && !rest.starts_with("!=") => 1,
            _ => return None,
        };
        // Tells `x = !ls` from a line that only has those signs in a string.
        parse_module(&format!("{}0", &source[first..sign])).ok()?;
        let end = rest
            .match_indices('\n')
            .find(|(at, _)| !rest[..*at].ends_with('\\'))
            .map_or(source.len(), |(at, _)| sign + at);
        Some(Self {
            sign,
            name: &rest[..length],
            arguments: sign + length..end,
        })
    }
}

const BLANK: [char; 2] = [' ', '\t'];

/// Skips `%timeit`'s `-n 10`, `-r3`, `-q` and `-o`.
fn without_options(mut arguments: &str) -> &str {
    loop {
        arguments = arguments.trim_start_matches([' ', '\t', '\\', '\n']);
        let (option, rest) = arguments.split_at_checked(2).unwrap_or_default();
        arguments = match option {
            "-n" | "-r" if rest.trim_start().starts_with(|c: char| c.is_ascii_digit()) => rest
                .trim_start()
                .trim_start_matches(|c: char| c.is_ascii_digit()),
            "-q" | "-o" if !rest.starts_with(char::is_alphanumeric) => rest,
            _ => return arguments,
        };
    }
}

fn path_in(arguments: &str) -> Meaning {
    let words = arguments.split_whitespace();
    let words: Vec<_> = words.filter(|word| !word.starts_with('-')).collect();
    Meaning::literal(words.join(" ").trim_matches(['"', '\'']))
        .up_to('{')
        .up_to('$')
}
