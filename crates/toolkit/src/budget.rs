//! Fits the parts of a message into a number of characters.

/// With less room than this, a part would be all marker.
const LEAST_USEFUL: usize = 60;

/// One part of a message. Its weight is its claim on the room when not everything fits.
pub(crate) struct Part {
    text: String,
    weight: usize,
}

impl Part {
    pub fn new(weight: usize, text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            weight,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }
}

/// Joins the parts by line. Those within their share stay whole, and the rest divide what is left.
pub(crate) fn fit(parts: &[Part], max_characters: usize) -> String {
    let parts: Vec<_> = parts.iter().filter(|part| !part.is_empty()).collect();
    let lengths: Vec<_> = parts.iter().map(|part| part.text.chars().count()).collect();
    let mut modest_first: Vec<_> = (0..parts.len()).collect();
    modest_first.sort_by_key(|&index| lengths[index] / parts[index].weight);

    let mut room = max_characters.saturating_sub(parts.len().saturating_sub(1));
    let mut weight_left: usize = parts.iter().map(|part| part.weight).sum();
    let has_room_for_all = lengths.iter().sum::<usize>() <= room;
    let mut kept = vec![String::new(); parts.len()];
    for index in modest_first {
        let (part, length) = (parts[index], lengths[index]);
        let share = if has_room_for_all {
            length
        } else {
            room * part.weight / weight_left
        };
        if share >= length.min(LEAST_USEFUL) {
            kept[index] = shorten(&part.text, share);
            room -= kept[index].chars().count();
        }
        weight_left -= part.weight;
    }
    kept.retain(|text| !text.is_empty());
    kept.join("\n")
}

/// Keeps the head and the tail, and says how much lay between them.
pub(crate) fn shorten(text: &str, max_characters: usize) -> String {
    let length = text.chars().count();
    if length <= max_characters {
        return text.to_owned();
    }
    let marker = |left_out: usize| format!("[… {left_out} characters left out …]");
    let Some(room) = max_characters.checked_sub(marker(length).chars().count()) else {
        return text.chars().take(max_characters).collect();
    };
    let head: String = text.chars().take(room.div_ceil(2)).collect();
    let tail: String = text.chars().skip(length - room / 2).collect();
    format!("{head}{}{tail}", marker(length - room))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_flood_does_not_crowd_out_the_short_parts() {
        let flood = format!("first{}last", "字".repeat(10_000));
        let parts = [
            Part::new(1, "before"),
            Part::new(9, flood),
            Part::new(1, "after"),
        ];
        let text = fit(&parts, 200);
        assert!(text.starts_with("before\nfirst字"), "{text}");
        assert!(text.ends_with("字last\nafter"), "{text}");
        assert!(text.chars().count() > 190);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_budget_holds_and_what_fits_is_unchanged(
            texts in prop::collection::vec((1..20_usize, "[a销😀\n]{1,300}"), 0..8),
            budget in 0..1500_usize,
        ) {
            let parts: Vec<_> = texts.iter().map(|(weight, text)| Part::new(*weight, text)).collect();
            let whole = texts.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n");
            let fitted = fit(&parts, budget);
            prop_assert!(fitted.chars().count() <= budget);
            prop_assert_eq!(fitted == whole, whole.chars().count() <= budget);
        }
    }
}
