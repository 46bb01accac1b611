use fumehood_types::{Inspection, TableFault};
use serde_json::{Value, json};

use crate::{codes, names, read, read_with, rows, try_read, types};

fn aside(table: &Inspection) -> Value {
    table
        .set_aside
        .iter()
        .map(|aside| json!([aside.reason, aside.rows]))
        .collect()
}

#[test]
fn every_way_of_saving_gives_the_same_table() {
    for text in [
        "item,price,n\nTea,1.5,2\nJam,2.25,3\n",
        "item;price;n\r\nTea;1,5;2\r\nJam;2,25;3",
        "sep=;\nitem;price;n\nTea;1,5;2\nJam;2,25;3\n",
        "item\tprice\tn\rTea\t1.5\t2\rJam\t2.25\t3\r",
        "Sales report, 2024\nMade by: Ada\n\nitem,price,n\n\nTea,1.5,2\n,,\nJam,2.25,3\n\n",
        "Sales,,\nBranch,North,\nitem,price,n\nTea,1.5,2\nJam,2.25,3\n,,\nSource: till,,\n",
        " item , \"price\" , n ,\n \"Tea\" , 1.5 , 2 ,\nitem,price,n,\nJam,2.25,3,\n",
        "# exported\nitem|price|n\nTea|1.5|2\n# checked\nJam|2.25|3\n",
        "'item','price','n'\n'Tea',1.5,2\n'Jam',2.25,3\n",
        ",item,price,n\n,Tea,1.5,2\n,Jam,2.25,3\n,Total,3.75,5\n",
        r#"[{"item": "Tea", "price": 1.5, "n": 2}, {"n": 3, "item": "Jam", "price": 2.25}]"#,
        "{\"item\":\"Tea\",\"price\":1.5,\"n\":2}\n\n{\"item\":\"Jam\",\"price\":2.25,\"n\":3}\n",
        r#"{"ok": true, "data": [{"item": "Tea", "price": 1.5, "n": 2}, {"item": "Jam", "price": 2.25, "n": 3}]}"#,
        r#"{"item": {"0": "Tea", "1": "Jam"}, "price": {"0": 1.5, "1": 2.25}, "n": {"0": 2, "1": 3}}"#,
        r#"{"columns": ["item", "price", "n"], "data": [["Tea", 1.5, 2], ["Jam", 2.25, 3]]}"#,
    ] {
        let table = read(text);
        assert_eq!(names(&table), ["item", "price", "n"], "{text}");
        assert_eq!(
            rows(&table),
            json!([["Tea", 1.5, 2], ["Jam", 2.25, 3]]),
            "{text}"
        );
    }
}

#[test]
fn an_encoding_may_be_given_by_its_python_name() {
    for (given, name) in [
        ("utf-8-sig", "utf-8"),
        ("utf_8", "utf-8"),
        ("latin-1", "windows-1252"),
        ("cp1252", "windows-1252"),
        ("cp932", "shift_jis"),
        ("shift_jis", "shift_jis"),
        ("cp936", "gbk"),
        ("cp949", "euc-kr"),
        ("cp950", "big5"),
        ("utf-16-le", "utf-16le"),
        ("UTF_16_BE", "utf-16be"),
    ] {
        let table = read_with("a,b\n1,2\n", json!({"encoding": given}));
        assert_eq!(table.encoding.as_deref(), Some(name), "{given}");
    }
}

#[test]
fn a_damaged_byte_spoils_only_its_own_cell() {
    let table = read(["城市,销量\n北京,1\n上".as_bytes(), b"\xff,2\n"].concat());
    assert_eq!(rows(&table), json!([["北京", 1], ["上\u{fffd}", 2]]));
    assert_eq!(codes(&table), ["invalid_bytes"]);
}

#[test]
fn legacy_encodings_are_detected_and_can_be_overridden() {
    for (encoding, text) in [
        (
            encoding_rs::GB18030,
            "地区,产品名称\n华东,法式面包\n华北,奶油夹心饼干\n",
        ),
        (
            encoding_rs::BIG5,
            "地區,產品名稱\n臺北,法式麵包\n高雄,奶油夾心餅乾\n",
        ),
        (
            encoding_rs::SHIFT_JIS,
            "地域,商品名\n東京,フランスパン\n大阪,おにぎり\n",
        ),
        (
            encoding_rs::WINDOWS_1252,
            "ville,produit\nOrléans,crème brûlée\nNîmes,café à emporter\n",
        ),
    ] {
        let (bytes, name) = (encoding.encode(text).0, encoding.name().to_lowercase());
        let (detected, chosen) = (read(&bytes), read_with(&bytes, json!({"encoding": name})));
        assert_eq!(
            (detected.encoding.as_ref(), codes(&detected)),
            (Some(&name), vec!["encoding_guessed"])
        );
        assert_eq!(
            (rows(&detected), rows(&chosen)),
            (rows(&read(text)), rows(&read(text)))
        );
        assert_eq!(
            codes(&read_with(&bytes, json!({"encoding": "utf-8"})))[0],
            "invalid_bytes"
        );
    }
    let late = [
        b"a,b\n",
        "1,\n".repeat(100_000).as_bytes(),
        b"2,caf\xe9 cr\xe8me\n",
    ]
    .concat();
    assert_eq!(read(late).columns[1].sample_values, ["café crème"]);
}

#[test]
fn totals_and_notes_are_set_aside_and_reported() {
    let text = "地区,城市,销量\n华东,上海,10\n华东,南京,20\n华东,小计,30\n华北,北京,5\n华北 汇总,,5\n合 计,,35\n注：含税,,\n";
    let table = read(text);
    assert_eq!(
        (table.rows, aside(&table)),
        (3, json!([["total", [4, 6, 7]], ["note", [8]]]))
    );
    let kept = read_with(text, json!({"keep_totals": true}));
    assert_eq!(
        (kept.rows, codes(&kept)),
        (6, vec!["note_rows", "possible_totals"])
    );
    assert_eq!(
        read("item,n\na,1\nb,2\nTotal,99\nAll figures are provisional and unaudited\n").rows,
        2
    );
}

#[test]
fn a_total_is_found_under_any_of_its_labels() {
    let chinese = "合计,小計,합계,东区汇总,合计：,合计（元）,总计(万)";
    let others = "Итого,TOTAL,Totals,Summe,Gesamt,Total sales,2024 Total,Grand Total";
    for label in chinese.split(',').chain(others.split(',')) {
        let table = read(format!("item,n\na,1\nb,2\n{label},3\nAverage,1.5\nc,4\n"));
        assert_eq!(aside(&table), json!([["total", [4, 5]]]), "{label}");
    }
}

#[test]
fn rows_that_only_resemble_totals_or_notes_are_kept() {
    let companies = read("company,revenue\nShell,10\nEni,4\nTotal,20\nBP,30\n");
    assert_eq!(
        (companies.rows, codes(&companies)),
        (4, vec!["possible_totals"])
    );
    assert_eq!(read("film,year\nGhost,1990\nTotal Recall,1990\n").rows, 2);
    assert_eq!(read("name,age,city\nAda,36,Rome\nBob,,\n").rows, 2);
    assert_eq!(
        read("title,author\nDune,Herbert\nRust: a guide,\nEmma,Austen\n").rows,
        3
    );
}

#[test]
fn headers_are_flattened_numbered_or_found_missing() {
    let levels = read("region,sales,,cost,\n,Q1,Q2,Q1,Q2\nEast,1,2,3,4\nWest,5,6,7,8\n");
    assert_eq!(
        names(&levels),
        ["region", "sales_Q1", "sales_Q2", "cost_Q1", "cost_Q2"]
    );
    assert_eq!(
        names(&read(
            ",men,,women,\nregion,young,old,young,old\nEast,1,2,3,4\nWest,5,6,7,8\n"
        ))[..3],
        ["region", "men_young", "men_old"]
    );
    assert_eq!(
        names(&read("a,a,,a_2\nx,1,2,3\n")),
        ["a", "a_3", "column_3", "a_2"]
    );
    assert_eq!(
        names(&read("country,2023,2024\nPeru,5,6\nChad,7,8\n")),
        ["country", "2023", "2024"]
    );
    assert_eq!(names(&read(",score\n0,5\n1,6\n")), ["column_1", "score"]);
    assert_eq!(
        names(&read("x,y\nfirst,1,2\nsecond,3,4\n")),
        ["column_1", "x", "y"]
    );

    let bare = read("Ada,36\nBob,41\n");
    assert_eq!(
        (bare.rows, bare.header_row, codes(&bare)),
        (2, None, vec!["no_header"])
    );
    assert_eq!(
        names(&read_with("Ada,36\nBob,41\n", json!({"header_row": 1}))),
        ["Ada", "36"]
    );
    assert_eq!(read_with("a,b\nc,d\n", json!({"header_row": 0})).rows, 2);
    assert_eq!(
        names(&read_with("a,b\n\nc,d\ne,f\n", json!({"header_row": 3}))),
        ["c", "d"]
    );
}

#[test]
fn a_first_row_with_words_among_numbers_is_data() {
    for (header, first) in [
        ("name,height,weight", "Ann,not measured,refused"),
        ("name,height,weight", "Ann,cm,kg"),
        ("name,height,weight", ",tall,"),
        ("name,height,weight", "Ann,-,-"),
        ("name,score,score", "Ann,absent,late"),
        ("name,,weight", "Ann,tall,heavy"),
        ("name,height,weight", "Ann,tall,heavy,extra"),
        ("name,height,weight\n", "Ann,unknown,withheld"),
    ] {
        let table = read(format!(
            "{header}\n{first}\nBob,180,80\nCy,170,70\nDi,160,60\n"
        ));
        assert_eq!(
            (table.rows, names(&table)[0], aside(&table)),
            (4, "name", json!([])),
            "{header} {first}"
        );
    }
}

#[test]
fn a_missing_header_is_noticed_without_a_number_in_the_first_row() {
    for text in [
        "Ann,unknown\nBob,31\nCy,32\n",
        "Ann,5,withheld\nBob,6,31\nCy,7,32\n",
        "Ann,ann@example.com\nBob,bob@example.com\nCy,cy@example.com\n",
        "Ann,Rome\nBob,Rome\nCy,Rome\n",
    ] {
        let table = read(text);
        assert_eq!((table.rows, names(&table)[0]), (3, "column_1"), "{text}");
        assert!(codes(&table).contains(&"no_header"), "{text}");
    }
    assert_eq!(
        names(&read("town,men,unknown\nRome,1,2\nOslo,3,4\n")),
        ["town", "men", "unknown"]
    );
}

#[test]
fn a_frames_index_is_kept_unless_it_counts_the_rows() {
    for (text, headings, values) in [
        (
            r#"{"columns":["a","a"],"index":["x","y"],"data":[[1,2],[3,4]]}"#,
            "index a a_2",
            json!([["x", 1, 2], ["y", 3, 4]]),
        ),
        (
            r#"{"columns":["a"],"index":[0,1],"data":[[1],[3]]}"#,
            "a",
            json!([[1], [3]]),
        ),
        (
            r#"{"columns":[["a","b"],7],"index":[["x",1]],"data":[[1,2]]}"#,
            "index a_b 7",
            json!([["[\"x\",1]", 1, 2]]),
        ),
        (
            r#"{"name":"n","index":["x","y"],"data":[1,3]}"#,
            "index n",
            json!([["x", 1], ["y", 3]]),
        ),
        (
            r#"{"n":{"2023":1,"2024":3}}"#,
            "index n",
            json!([[2023, 1], [2024, 3]]),
        ),
    ] {
        let table = read(text);
        assert_eq!(
            (names(&table).join(" "), rows(&table)),
            (headings.to_owned(), values)
        );
    }
}

#[test]
fn ragged_rows_and_stray_quotes_lose_nothing() {
    let ragged = read("a,b,c\n1,2,3\n4,5\n6,7,8,9\n1,2,3\n");
    assert_eq!(rows(&ragged)[2], json!([6, 7, 8, 9]));
    assert!(
        ragged.warnings[0].message.contains("rows 3, 4"),
        "{:?}",
        ragged.warnings
    );
    let stray = read("n,text\n1,\"open\n2,\"a \"b\" c\"\n3,5\" disk\n");
    assert_eq!(
        rows(&stray),
        json!([[1, "\"open"], [2, "a \"b\" c"], [3, "5\" disk"]])
    );
    assert_eq!(codes(&stray), ["stray_quotes"]);
}

#[test]
fn one_column_is_not_split() {
    assert_eq!(rows(&read("price\n1,5\n2,25\n")), json!([[1.5], [2.25]]));
    assert_eq!(
        types(&read("full name\nAda Lovelace\nAlan Turing\n")),
        ["string"]
    );
    assert_eq!(
        types(&read("at\n2024-01-01 10:00:00\n2024-01-02 11:00:00\n")),
        ["datetime"]
    );
}

#[test]
fn json_keeps_digits_and_flattens_objects() {
    let text = r#"[{"id": 9007199254740993, "user": {"name": "Ada", "key": "k"}, "tags": [1]}, {"big": 123456789012345678901}]"#;
    let table = read(text);
    assert_eq!(
        names(&table),
        ["id", "user.name", "user.key", "tags", "big"]
    );
    let expected = json!([
        [9_007_199_254_740_993_i64, "Ada", "k", "[1]", null],
        [null, null, null, null, "123456789012345678901"]
    ]);
    assert_eq!(rows(&table), expected);
    assert_eq!(
        names(&read_with(text, json!({"excluded_columns": ["user"]}))),
        ["id", "tags", "big"]
    );
    let grid = try_read("a.json", r#"[["a", "b"], [1, 2]]"#, json!({})).expect("a table");
    assert_eq!(
        (names(&grid), rows(&grid)),
        (vec!["a", "b"], json!([[1, 2]]))
    );
}

#[test]
fn no_warning_quotes_a_cell_and_an_excluded_column_leaves_only_its_name() {
    let text = "CANARY title\nn,when,Secret,secret\n1,01/02/2024,HIDDEN,=HIDDEN()\n2,01/02/2024,HIDDEN,\n=CANARY(),01/02/2024,,,HIDDEN\n3,,\nNote: CANARY\n";
    let table = read_with(text, json!({"excluded_columns": ["secret", "absent"]}));
    assert_eq!(table.excluded_columns, ["Secret", "secret"]);
    assert!(table.warnings.len() >= 6, "{:?}", codes(&table));
    assert!(
        !json!([json!(table.warnings), json!(table.set_aside)])
            .to_string()
            .contains("CANARY")
    );
    assert!(!json!(table).to_string().contains("HIDDEN"));
}

#[test]
fn refusals_name_the_cause_and_the_fix() {
    let long_row = format!("a,b\n1,\"{}", "x".repeat(9 << 20));
    for (content, options, fault, words) in [
        (
            "a,b;c\nd,e;f\n",
            json!({}),
            TableFault::AmbiguousDelimiter,
            "`delimiter`",
        ),
        ("\n \n", json!({}), TableFault::Empty, "no table"),
        (
            "a,b\n1,2\n",
            json!({"header_row": 9}),
            TableFault::WrongOption,
            "`header_row`",
        ),
        (
            "a\n1\n",
            json!({"excluded_columns": ["a"]}),
            TableFault::WrongOption,
            "every column",
        ),
        (
            "{\"a\": 1}\n{\"a\": CANARY}",
            json!({}),
            TableFault::Unreadable,
            "line 2",
        ),
        (
            "<html><table>",
            json!({}),
            TableFault::Unreadable,
            "not CSV",
        ),
        (
            "PK\x03\x04CANARY",
            json!({}),
            TableFault::Unreadable,
            "damaged",
        ),
        (
            &"a,".repeat(5000),
            json!({}),
            TableFault::TooLarge,
            "4096 columns",
        ),
        (&long_row, json!({}), TableFault::TooLarge, "row 2"),
    ] {
        let refusal = try_read("table.txt", content, options).expect_err(words);
        assert_eq!(refusal.fault, fault, "{refusal:?}");
        assert!(
            refusal.message.to_string().contains(words)
                && !refusal.message.to_string().contains("CANARY"),
            "{refusal:?}"
        );
    }
    assert_eq!(
        names(&read_with("a,b;c\nd,e;f\n", json!({"delimiter": ";"}))),
        ["a,b", "c"]
    );
}
