//! Understands a model's reply, in each of the forms that models give.

use std::sync::LazyLock;

use fumehood_types::text::shortened;
use fumehood_types::{CodeError, msg};
use regex::Regex;
use serde_json::Value;

use crate::model::Reply;

static FENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?ms)^([ \t]*)```[ \t]*([\w+-]*)[^\n]*\n(.*?)(^[ \t]*```|\z)").expect("a constant")
});
static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(import \w|from \S+ import |[\w\[\]'.]+ ?= |[\w.]+\(|#)").expect("a constant")
});
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?mi)^#\s*requires:\s*([a-z0-9](?:[\w.-]{0,98}[a-z0-9])?(?:==[0-9][0-9a-z.]{0,30})?)[ \t:(—–-]*(.*)$").expect("a constant")
});

const MAX_PACKAGES: usize = 5;
/// Each is a parse of the rest of the reply.
const MAX_OBJECT_STARTS: usize = 50;

/// Some templates put the opening tag in the prompt, and a cut-off reply lacks the closing one.
pub(crate) fn without_thinking(text: &str) -> &str {
    let after = text
        .rsplit_once("</think>")
        .map_or(text, |(_, after)| after);
    after.split("<think>").next().unwrap_or_default().trim()
}

/// The first object, whatever surrounds it. For a tool call, that is its arguments.
pub(crate) fn json_object(text: &str) -> Option<Value> {
    let text = without_thinking(text);
    let parse = |(start, _)| {
        serde_json::Deserializer::from_str(&text[start..])
            .into_iter::<Value>()
            .next()?
            .ok()
    };
    let found = text
        .match_indices('{')
        .take(MAX_OBJECT_STARTS)
        .find_map(parse)?;
    Some(
        match ["arguments", "parameters", "input"]
            .into_iter()
            .find_map(|key| found.get(key))
        {
            Some(Value::String(inner)) => serde_json::from_str(inner).ok()?,
            Some(inner) => inner.clone(),
            None => found,
        },
    )
}

#[expect(clippy::result_large_err, reason = "it is returned once for a reply")]
pub(crate) fn script(reply: &Reply) -> Result<String, CodeError> {
    let text = without_thinking(&reply.text);
    let (code, is_whole) = called(text)
        .map(|code| (code, true))
        .or_else(|| fenced(text))
        .unwrap_or_else(|| (bare(text), false));
    if reply.is_cut_off && !is_whole {
        return Err(CodeError::new("ReplyCutOff", msg!("analyst-reply-cut-off")));
    }
    if code.trim().is_empty() {
        return Err(CodeError::new(
            "NoScript",
            msg!("analyst-no-script", text = shortened(text, 200)),
        ));
    }
    Ok(code.trim().to_owned())
}

fn called(text: &str) -> Option<String> {
    let start = text.trim_start_matches("```json").trim_start();
    let is_call = start.starts_with(['{', '[']) || text.contains("<tool_call>");
    let arguments = json_object(text).filter(|_| is_call)?;
    let code = ["code", "script", "python", "source"]
        .into_iter()
        .find_map(|key| arguments[key].as_str())?;
    Some(fenced(code).map_or_else(|| code.to_owned(), |(inner, _)| inner))
}

/// From the last block that loads data to the end: earlier ones are drafts, and later ones go on
/// from it. Also says whether the last was closed.
fn fenced(text: &str) -> Option<(String, bool)> {
    let blocks: Vec<_> = FENCE.captures_iter(text).collect();
    let is_tagged = |block: &&regex::Captures| block[2].to_lowercase().starts_with("py");
    let has_tagged = blocks.iter().any(|block| is_tagged(&block));
    let blocks: Vec<_> = blocks
        .iter()
        .filter(|block| {
            if has_tagged {
                is_tagged(block)
            } else {
                block[2].is_empty()
            }
        })
        .collect();
    let first = blocks
        .iter()
        .rposition(|block| block[3].contains(".read_"))
        .unwrap_or(0);
    let lines = blocks[first..].iter().flat_map(|block| {
        block[3]
            .lines()
            .map(|line| line.strip_prefix(&block[1]).unwrap_or(line))
    });
    Some((
        lines.collect::<Vec<_>>().join("\n"),
        !blocks.last()?[4].is_empty(),
    ))
}

/// From the first line that looks like Python.
fn bare(text: &str) -> String {
    STATEMENT
        .find(text)
        .map(|first| text[first.start()..].to_owned())
        .unwrap_or_default()
}

/// From lines such as `# requires: jieba - to split Chinese text`.
pub(crate) fn required_packages(code: &str) -> Vec<(String, String)> {
    let reason = |text: &str| {
        shortened(
            &text
                .trim()
                .trim_end_matches(')')
                .replace(char::is_control, " "),
            80,
        )
    };
    REQUIREMENT
        .captures_iter(code)
        .take(MAX_PACKAGES)
        .map(|line| (line[1].to_owned(), reason(&line[2])))
        .collect()
}

#[cfg(test)]
mod tests {
    use fumehood_types::analysis::Tokens;
    use serde_json::json;

    use super::*;

    const CODE: &str = "df = pd.read_parquet('a')\nif True:\n    save_summary({'n': 1})";

    fn read(text: &str, is_cut_off: bool) -> Result<String, String> {
        script(&Reply {
            text: text.to_owned(),
            is_cut_off,
            tokens: Tokens::default(),
        })
        .map_err(|error| error.name)
    }

    #[test]
    fn every_form_of_reply_gives_the_same_script() {
        let call = json!({"name": "run_python", "arguments": {"code": CODE}});
        for text in [
            CODE.to_owned(),
            format!("Here it is:\n{CODE}"),
            format!("```\n{CODE}\n```"),
            format!("Sure.\n```Python\n{CODE}\n```\nIt prints:\n```\n1\n```"),
            format!(
                "1. Run this:\n   ```py\n   {}\n   ```",
                CODE.replace('\n', "\n   ")
            ),
            format!("<think>```python\ndraft()\n```</think>\n```python\n{CODE}\n```"),
            format!("no opening tag</think>{CODE}"),
            format!("```python\nold = pd.read_csv('b')\n```\nBetter:\n```python\n{CODE}\n```"),
            format!(
                "```python\n{}\n```",
                CODE.replacen('\n', "\n```\nThen:\n```python\n", 1)
            ),
            format!("```python\n{CODE}"),
            format!("<tool_call>\n{call}\n</tool_call>"),
            format!("```json\n{call}\n```"),
            json!({"arguments": json!({"code": CODE}).to_string()}).to_string(),
        ] {
            assert_eq!(read(&text, false).as_deref(), Ok(CODE), "{text}");
        }
    }

    #[test]
    fn half_a_script_is_never_run() {
        assert_eq!(
            read(&format!("```python\n{CODE}"), true),
            Err("ReplyCutOff".into())
        );
        assert_eq!(read("<think>import this", true), Err("ReplyCutOff".into()));
        assert_eq!(
            read(&format!("```python\n{CODE}\n```\nThis scr"), true).as_deref(),
            Ok(CODE)
        );
        assert_eq!(
            read("I cannot help with that.", false),
            Err("NoScript".into())
        );
    }

    #[test]
    fn a_package_comes_with_its_reason() {
        let found = required_packages(
            "# requires: jieba - 用于分词\n#Requires: py-lib==1.2 (fast)\n# requires: --index-url x",
        );
        assert_eq!(
            found,
            [
                ("jieba".into(), "用于分词".into()),
                ("py-lib==1.2".into(), "fast".into())
            ]
        );
    }
}
