//! Puts the commonest syntax errors in CPython's words, which models know how to act on.

use fumehood_types::{Message, msg};
use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{LexicalErrorType, ParseError, ParseErrorType};

use super::brackets;

/// The offset and the message.
pub(super) fn explain(error: &ParseError, source: &str) -> (usize, Message) {
    let at = source.floor_char_boundary(error.location.start().to_usize());
    let indentation = |problem: Message| (at, msg!("review-indentation-error", problem));
    let (at, problem) = match &error.error {
        ParseErrorType::UnexpectedIndentation => return indentation(msg!("review-indent")),
        ParseErrorType::Lexical(LexicalErrorType::IndentationError) => {
            return indentation(msg!("review-unindent"));
        }
        ParseErrorType::OtherError(text) if text.starts_with("Expected an indented block") => {
            return indentation(msg!("review-block"));
        }
        ParseErrorType::Lexical(LexicalErrorType::UnclosedStringError) => {
            (at, msg!("review-open-string"))
        }
        ParseErrorType::Lexical(LexicalErrorType::UnrecognizedToken { tok }) if !tok.is_ascii() => {
            let point = u32::from(*tok);
            (
                at,
                msg!(
                    "review-character",
                    character = tok,
                    point = format!("{point:04X}")
                ),
            )
        }
        other => brackets::unbalanced(source)
            .filter(|(bracket, _)| *bracket <= at)
            .unwrap_or_else(|| (at, reworded(other, &source[..at]))),
    };
    (at, msg!("review-syntax-error", problem))
}

fn reworded(error: &ParseErrorType, before: &str) -> Message {
    match error {
        ParseErrorType::ExpectedToken {
            expected: TokenKind::Colon,
            found: TokenKind::Newline,
        } => msg!("review-colon"),
        ParseErrorType::SimpleStatementsOnSameLine if before.trim_end().ends_with("print") => {
            msg!("review-print")
        }
        other => msg!("review-invalid-syntax", other),
    }
}
