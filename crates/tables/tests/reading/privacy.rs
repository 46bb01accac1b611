//! What a report shows without its samples, and what an exclusion leaves behind.

use serde_json::json;

use crate::{codes, names, read, read_with, rows};

#[test]
fn no_cell_passes_for_a_unit() {
    let body = "Main St,Bob,31,100\nHigh St,Cy,32,200\nLow St,Di,33,300\n";
    for (above, below, count) in [
        ("", "Unit: 4B Canary Road,Eve,,\n", 4),
        ("", "Unit: 4B Canary Road,,,\n", 3),
        ("", "单位：Canary个人,,,\n", 3),
        (",,,Canary\n", "", 4),
        (",,kg,(Canary)\n", "", 4),
    ] {
        let table = read(format!("address,name,age,salary\n{above}{body}{below}"));
        assert_eq!((table.rows, &table.unit), (count, &None), "{above}{below}");
        assert_eq!(names(&table), ["address", "name", "age", "salary"]);
        assert!(table.columns.iter().all(|column| column.unit.is_none()));
    }
}

#[test]
fn known_units_are_found_and_an_unknown_one_keeps_its_scale() {
    for (line, unit) in [
        ("单位：人民币万元", "人民币万元"),
        ("单位：万标箱", "万"),
        ("Unit: US$ million", "US$ million"),
        ("Units: kWh per m2", "kWh per m2"),
        ("Paid in millions of Canary", "millions"),
    ] {
        let table = read(format!("{line}\nregion,n\nEast,5\nWest,6\n"));
        assert_eq!(table.unit.as_deref(), Some(unit));
    }
    let table = read("time,heat,wind\ns,°C,(m s-1)\n1,20.5,3\n2,21.5,4\n");
    let units: Vec<_> = table.columns.iter().map(|it| &it.unit).collect();
    assert_eq!(json!(units), json!(["s", "°C", "(m s-1)"]));
}

/// The helper checks that the clean copy holds the same rows.
#[test]
fn an_excluded_value_survives_nowhere() {
    for (text, kept, code) in [
        (
            "name,address,ssn\nBob,Main St,HIDDEN\nCy,1 High St, Apt 2,HIDDEN\nDi,Low St,HIDDEN\n",
            "name address",
            "shifted_cells",
        ),
        (
            "address,ssn,note\nMain St,HIDDEN,a\n1 High St, Apt 2,HIDDEN,\nLow St,HIDDEN,b\n",
            "address note",
            "shifted_cells",
        ),
        (
            "n,ssn,m\n1,HIDDEN,1\n2,HIDDEN,HIDDEN,HIDDEN,2\n3,HIDDEN,3\n",
            "n m column_5",
            "shifted_cells",
        ),
        (
            "name,SSN,,n\n,old,new,\nBob,7770,7771,1\nCy,7772,7773,2\n",
            "name n",
            "header_flattened",
        ),
        (
            r#"[{"id":1,"u":{"ssn":"HIDDEN","age":3}}]"#,
            "id u.age",
            "nested_values",
        ),
        (
            r#"[{"id":1,"all":[]},{"id":2,"all":[[{"S\u0053N":"HIDDEN"}]]}]"#,
            "id",
            "excluded_within",
        ),
        (
            r#"[{"a":{"b":{"c":{"d":{"ssn":"HIDDEN"}}}},"tags":["ssn"]}]"#,
            "tags",
            "excluded_within",
        ),
    ] {
        let table = read_with(text, json!({"excluded_columns": ["ssn"]}));
        let report = json!(table).to_string();
        assert!(
            !report.contains("HIDDEN") && !report.contains("777"),
            "{report}"
        );
        assert_eq!(names(&table).join(" "), kept);
        assert!(codes(&table).contains(&code), "{report}");
        assert!(json!(table.excluded_columns).to_string().contains("ssn"));
    }
}

#[test]
fn a_delimiter_that_ends_every_row_shifts_nothing() {
    let table = read_with(
        "a,ssn,b\n1,x,2,\n3,y,4,\n",
        json!({"excluded_columns": ["ssn"]}),
    );
    assert_eq!(rows(&table), json!([[1, 2], [3, 4]]));
}
