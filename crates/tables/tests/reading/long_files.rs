//! Far into a file cells take a quicker path, which must read them as the first rows are read.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{codes, read};

const USUAL: [[&str; 6]; 4] = [
    ["3", "14", "15", "92", "65", "35"],
    ["0.5", "14.25", "1.5", "9.2", "6", "3.5"],
    [
        "2024-01-02",
        "2024-01-03",
        "2024-02-04",
        "2024-03-05",
        "2024-04-06",
        "2024-05-07",
    ],
    ["ash", "elm", "fir", "oak", "yew", "box"],
];

fn facts(cells: impl Iterator<Item = String>) -> Value {
    let lines: Vec<_> = cells.map(|cell| format!("7;{cell};8\n")).collect();
    let table = read(format!("key;value;end\n{}", lines.concat()));
    let it = &table.columns[1];
    json!([
        table.rows,
        it.kind,
        it.null_rate,
        it.min,
        it.max,
        codes(&table)
    ])
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 400, ..Config::default() })]

    #[test]
    fn a_cell_means_the_same_early_and_late(
        usual in 0..USUAL.len(),
        cell in "-?[0-9]{0,9}(\\.[0-9]{0,4})?|[-0-9.,e/:]{0,8}|(000|202)[034]-[01][0-3]-[0-3][0189]|NA|--|=1\\+1|[ \u{a0}\u{3000}]?[5é][ \t\u{a0}\u{2009}]?",
    ) {
        let with_cell_at = |place| facts((0..1100).map(|row| {
            let value = USUAL[usual][(row - usize::from(row > place)) % 6];
            if row == place { cell.clone() } else { value.to_owned() }
        }));
        prop_assert_eq!(with_cell_at(1), with_cell_at(1090));
    }
}

#[test]
fn a_total_far_down_is_checked_against_every_row() {
    let body = "a,2,0.25,True\nb,-1,1.5,false\n".repeat(12_000);
    let table = read(format!(
        "item,n,x,paid\n{body}Total sales,12000,21000,\nc,3,2,maybe\n"
    ));
    assert_eq!(
        (table.rows, codes(&table)),
        (24_001, vec!["mixed_types", "total_rows"])
    );
    assert_eq!(table.columns[1].min, Some(json!(-1)));
}
