//! PDF: a search for the names of active content. It does not parse the document.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use flate2::bufread::ZlibDecoder;
use fumehood_types::msg;

use crate::report::{Checked, Stop, hold};
use crate::text::reread;

const MAX_INFLATED_MIB: u64 = 128;
/// Longer than any name that is looked for, even with every letter written as `#xx`.
const MAX_TOKEN_BYTES: usize = 48;

pub(crate) fn check(content: &mut File) -> Checked<()> {
    let mut reader = reread(content)?;
    let mut budget = MAX_INFLATED_MIB << 20;
    let mut token = Vec::new();
    let mut in_stream = false;
    let mut holds_objects = false;
    let mut deflated = false;
    while next_token(&mut reader, &mut token)? {
        match token.as_slice() {
            b"/ObjStm" => holds_objects = true,
            b"/FlateDecode" => deflated = true,
            b"stream" if holds_objects && deflated => {
                reader.skip_until(b'\n')?;
                search_object_stream(&mut reader, &mut budget)?;
                in_stream = true;
                holds_objects = false;
                deflated = false;
            }
            b"stream" => in_stream = !holds_objects,
            b"obj" | b"endobj" => (in_stream, holds_objects, deflated) = (false, false, false),
            // A name this short turns up by chance in compressed data.
            b"/JS" if in_stream => {}
            name => judge(name)?,
        }
    }
    Ok(())
}

/// Most writers now compress their dictionaries into object streams.
fn search_object_stream(reader: impl BufRead, budget: &mut u64) -> Checked<()> {
    let mut objects = BufReader::new(ZlibDecoder::new(reader).take(*budget));
    let mut token = Vec::new();
    loop {
        match next_token(&mut objects, &mut token) {
            Ok(true) => judge(&token)?,
            // An encrypted stream does not inflate, and so shows nothing.
            Ok(false) | Err(Stop::Review(_)) => break,
            Err(error) => return Err(error),
        }
    }
    *budget = objects.get_ref().limit();
    if *budget == 0 {
        return hold(msg!("content-pdf-expands", max = MAX_INFLATED_MIB));
    }
    Ok(())
}

fn judge(name: &[u8]) -> Checked<()> {
    match name {
        b"/JavaScript" | b"/JS" => hold(msg!("content-pdf-javascript")),
        b"/Launch" => hold(msg!("content-pdf-launch")),
        b"/EmbeddedFile" | b"/EmbeddedFiles" | b"/FileAttachment" => {
            hold(msg!("content-pdf-files"))
        }
        _ => Ok(()),
    }
}

/// Reads a word or a `/Name`, leaving the byte that ends it unread. False at the end.
fn next_token(reader: &mut impl BufRead, token: &mut Vec<u8>) -> Checked<bool> {
    token.clear();
    while let Some(&byte) = reader.fill_buf()?.first() {
        let separates = byte.is_ascii_whitespace() || b"\0()<>[]{}%".contains(&byte);
        if (separates || byte == b'/') && !token.is_empty() {
            break;
        }
        if !separates && token.len() < MAX_TOKEN_BYTES {
            token.push(byte);
            if let [b'/', .., b'#', high, low] = token[..]
                && let Some(decoded) = hex_byte(high, low)
            {
                token.truncate(token.len() - 3);
                token.push(decoded);
            }
        }
        reader.consume(1);
    }
    Ok(!token.is_empty())
}

fn hex_byte(high: u8, low: u8) -> Option<u8> {
    u8::try_from(char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?).ok()
}
