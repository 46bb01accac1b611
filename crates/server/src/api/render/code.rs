//! Where code has keywords, strings and comments. Only places are given, so that highlighting
//! cannot change what an approver reads.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};
use utoipa::ToSchema;

/// The grammars backtrack, so their work is bounded by the line and by the clock.
const MAX_LINE_BYTES: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Syntax {
    Python,
    Javascript,
    Typescript,
    Bash,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum TokenKind {
    Comment,
    String,
    Constant,
    Keyword,
    Function,
}

#[derive(Debug, Serialize, ToSchema)]
pub(super) struct Token {
    kind: TokenKind,
    /// In UTF-16 units from 0, as JavaScript counts.
    start: usize,
    end: usize,
}

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// The first match counts. Code inside a string, as in an f-string, must not look like text.
static KINDS: LazyLock<Vec<(Scope, Option<TokenKind>)>> = LazyLock::new(|| {
    let kinds = [
        ("meta.interpolation", None),
        ("meta.template.expression", None),
        ("string.interpolated.dollar", None),
        ("string.interpolated.backtick", None),
        ("comment", Some(TokenKind::Comment)),
        ("string", Some(TokenKind::String)),
        ("constant.numeric", Some(TokenKind::Constant)),
        ("constant.language", Some(TokenKind::Constant)),
        ("keyword.operator.logical", Some(TokenKind::Keyword)),
        ("keyword.operator", None),
        ("keyword", Some(TokenKind::Keyword)),
        ("storage", Some(TokenKind::Keyword)),
        ("entity.name", Some(TokenKind::Function)),
        ("support.function", Some(TokenKind::Function)),
        ("variable.function", Some(TokenKind::Function)),
    ];
    kinds
        .into_iter()
        .filter_map(|(name, kind)| Some((Scope::new(name).ok()?, kind)))
        .collect()
});

fn kind_of(stack: &ScopeStack) -> Option<TokenKind> {
    let known = |scope: &Scope| KINDS.iter().find(|(start, _)| start.is_prefix_of(*scope));
    stack.as_slice().iter().rev().find_map(known)?.1
}

pub(super) fn tokens(code: &str, syntax: Syntax) -> Vec<Token> {
    let extension = match syntax {
        Syntax::Python => "py",
        Syntax::Javascript | Syntax::Typescript => "js",
        Syntax::Bash => "sh",
        Syntax::Json => "json",
    };
    let Some(grammar) = GRAMMARS.find_syntax_by_extension(extension) else {
        return Vec::new();
    };
    let (mut state, mut stack) = (ParseState::new(grammar), ScopeStack::new());
    let (mut tokens, mut end, started) = (Vec::<Token>::new(), 0, Instant::now());
    for line in code.split_inclusive('\n') {
        if line.len() > MAX_LINE_BYTES || started.elapsed() > PATIENCE {
            break;
        }
        // Python ends a comment at a carriage return, and the grammar would go on with it.
        let changes = match state.parse_line(line, &GRAMMARS) {
            Ok(changes) if !line.trim_end().contains(['\r', '\u{2028}', '\u{2029}']) => changes,
            _ => break,
        };
        for (place, change) in ScopeRangeIterator::new(&changes, line) {
            let (Ok(()), Some(text)) = (stack.apply(change), line.get(place)) else {
                return tokens;
            };
            let start = end;
            end += text.encode_utf16().count();
            match (kind_of(&stack).filter(|_| start < end), tokens.last_mut()) {
                (Some(kind), Some(last)) if last.kind == kind && last.end == start => {
                    last.end = end;
                }
                (Some(kind), _) => tokens.push(Token { kind, start, end }),
                (None, _) => {}
            }
        }
    }
    tokens
}
