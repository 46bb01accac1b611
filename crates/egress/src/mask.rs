//! Hides secrets that a host repeats. Each byte becomes one `*`, so lengths stay true.

use hyper::HeaderMap;
use hyper::header::HeaderValue;
use memchr::{memmem, memrchr};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(crate) struct Mask {
    forms: Vec<String>,
    /// The end of what was fed, which may be the start of a secret: as it came, and as masked.
    held: Vec<u8>,
    held_masked: Vec<u8>,
}

impl Mask {
    /// Each value is printable ASCII, and not empty.
    pub fn new(values: &[String]) -> Self {
        let mut forms = Vec::new();
        for value in values {
            let in_json = value.replace('\\', r"\\").replace('"', "\\\"");
            let in_url = utf8_percent_encode(value, ESCAPED_IN_URLS).to_string();
            forms.extend([in_json.replace('/', r"\/"), in_url.replace("%2F", "/")]);
            forms.extend([value.clone(), in_json, in_url]);
        }
        forms.sort();
        forms.dedup();
        Self {
            forms,
            held: Vec::new(),
            held_masked: Vec::new(),
        }
    }

    fn cover(&self, text: &[u8], masked: &mut [u8]) {
        for form in &self.forms {
            let mut from = 0;
            while let Some(offset) = memmem::find(&text[from..], form.as_bytes()) {
                masked[from + offset..][..form.len()].fill(b'*');
                from += offset + 1;
            }
        }
    }

    /// A header whose name holds a secret is dropped. Names have lost their case, but what is
    /// left gives most of a secret away.
    pub fn hide_in_headers(&self, headers: &mut HeaderMap) {
        for form in &self.forms {
            let form = form.to_ascii_lowercase();
            let names = headers.keys().filter(|name| name.as_str().contains(&form));
            for name in names.cloned().collect::<Vec<_>>() {
                headers.remove(name);
            }
        }
        for value in headers.values_mut() {
            let mut masked = value.as_bytes().to_vec();
            self.cover(value.as_bytes(), &mut masked);
            *value = HeaderValue::from_bytes(&masked).unwrap_or(HeaderValue::from_static(""));
        }
    }

    /// Returns what can be passed on now.
    ///
    /// Holding back only what starts a secret would let code guess one byte by byte, from the
    /// delay. So it holds the end of any unfinished line, and event streams still flow.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut masked = std::mem::take(&mut self.held_masked);
        masked.extend_from_slice(chunk);
        self.held.extend_from_slice(chunk);
        self.cover(&self.held, &mut masked);
        let longest = self.forms.iter().map(String::len).max().unwrap_or(0);
        let line_start = memrchr(b'\n', &self.held).map_or(0, |newline| newline + 1);
        let free = line_start.max(self.held.len().saturating_sub(longest));
        self.held.drain(..free);
        self.held_masked = masked.split_off(free);
        masked
    }

    pub fn held_bytes(&self) -> usize {
        self.held.len()
    }

    pub fn finish(self) -> Vec<u8> {
        self.held_masked
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::seeded;

    fn masked(values: &[String], text: &str, chunk_bytes: usize) -> String {
        let mut mask = Mask::new(values);
        let chunks = text.as_bytes().chunks(chunk_bytes);
        let mut passed: Vec<u8> = chunks.flat_map(|chunk| mask.feed(chunk)).collect();
        passed.extend(mask.finish());
        String::from_utf8(passed).unwrap()
    }

    #[test]
    fn escaped_forms_are_masked_too() {
        let text = r"a/b+c, a\/b+c, a%2Fb%2Bc, a/b";
        let expected = "*****, ******, *********, a/b";
        assert_eq!(masked(&["a/b+c".into()], text, 4), expected);
    }

    #[test]
    fn a_finished_line_is_not_held_back() {
        let mut mask = Mask::new(&["secret".into()]);
        assert_eq!(mask.feed(b"data: 1\n\nda"), b"data: 1\n\n");
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn no_chunking_lets_a_secret_through(
            values in prop::collection::vec("[ab]{2,5}", 1..3),
            text in "[abc\n]{1,60}",
            chunk_bytes in 1..9_usize,
        ) {
            let passed = masked(&values, &text, chunk_bytes);
            prop_assert_eq!(&passed, &masked(&values, &text, text.len()));
            prop_assert_eq!(passed.len(), text.len());
            prop_assert!(values.iter().all(|value| !passed.contains(value)));
        }
    }
}
