//! Puts the commonest syntax errors in CPython's words, which models know how to act on.

use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{LexicalErrorType, ParseError, ParseErrorType};

use super::brackets;

/// The offset and the message.
pub(super) fn explain(error: &ParseError, source: &str) -> (usize, String) {
    let at = source.floor_char_boundary(error.location.start().to_usize());
    let indentation = |problem| (at, format!("IndentationError: {problem}"));
    let (at, problem) = match &error.error {
        ParseErrorType::UnexpectedIndentation => return indentation("unexpected indent"),
        ParseErrorType::Lexical(LexicalErrorType::IndentationError) => {
            return indentation("unindent does not match any outer indentation level");
        }
        ParseErrorType::OtherError(text) if text.starts_with("Expected an indented block") => {
            return indentation("expected an indented block");
        }
        ParseErrorType::Lexical(LexicalErrorType::UnclosedStringError) => {
            (at, "unterminated string literal".to_owned())
        }
        ParseErrorType::Lexical(LexicalErrorType::UnrecognizedToken { tok }) if !tok.is_ascii() => {
            let point = u32::from(*tok);
            (at, format!("invalid character '{tok}' (U+{point:04X})"))
        }
        other => brackets::unbalanced(source)
            .filter(|(bracket, _)| *bracket <= at)
            .unwrap_or_else(|| (at, reworded(other, &source[..at]))),
    };
    (at, format!("SyntaxError: {problem}"))
}

fn reworded(error: &ParseErrorType, before: &str) -> String {
    match error {
        ParseErrorType::ExpectedToken {
            expected: TokenKind::Colon,
            found: TokenKind::Newline,
        } => "expected ':'".to_owned(),
        ParseErrorType::SimpleStatementsOnSameLine if before.trim_end().ends_with("print") => {
            "Missing parentheses in call to 'print'. Did you mean print(...)?".to_owned()
        }
        other => format!("invalid syntax. {other}"),
    }
}
