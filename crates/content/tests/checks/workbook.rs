use fumehood_content::NoteKind;
use fumehood_types::{Handling, Sheet, Summary};

use crate::{assert_held, check, zip};

const SHEET_LINKS: &str = "xl/worksheets/_rels/s.xml.rels";

/// A workbook whose sheets all show the same `rows`.
pub fn workbook(sheet_names: &[&str], rows: &str, extra: &[(&str, &str)]) -> Vec<u8> {
    let sheets: Vec<_> = sheet_names
        .iter()
        .map(|name| format!(r#"<sheet name="{name}" r:id="s"/>"#))
        .collect();
    let list = format!("<workbook><sheets>{}</sheets></workbook>", sheets.concat());
    let sheet = format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
    let parts = [
        ("xl/workbook.xml", list.as_str()),
        ("xl/worksheets/s.xml", &sheet),
        (
            "xl/_rels/workbook.xml.rels",
            r#"<Relationships><Relationship Id="s" Type="t/worksheet" Target="worksheets/s.xml"/>
            <Relationship Id="t" Type="t/sharedStrings" Target="/xl/strings.xml"/></Relationships>"#,
        ),
        (
            "xl/strings.xml",
            "<sst><si><t>x</t></si><si><r><t>名</t></r><r><t>称</t></r></si></sst>",
        ),
    ];
    zip(&[&parts, extra].concat())
}

fn with_formula(formula: &str) -> Vec<u8> {
    workbook(&["S"], &format!("<row><c><f>{formula}</f></c></row>"), &[])
}

fn with_part(name: &str, content: &str) -> Vec<u8> {
    workbook(&["S"], "", &[(name, content)])
}

#[test]
fn sheets_are_summarised_and_formulas_noted() {
    let rows = r#"<row><c r="A1" t="s"><v>1</v></c><c r="C1" t="inlineStr"><is><t>a&amp;b</t></is></c></row>
        <row><c r="Z2" s="1"/></row>
        <row><c r="A3"><v>1</v></c><c r="D3"><f>A3*2</f><v/></c></row><row><c><f t="shared"/></c></row>"#;
    let report = check("a.xlsx", workbook(&["销售"], rows, &[])).report;
    let columns = ["名称", "", "a&b"].map(String::from).to_vec();
    let sheet = Sheet {
        name: "销售".to_owned(),
        rows: 2,
        column_count: 4,
        columns,
        formulas: 2,
    };
    assert_eq!(report.handling, Handling::Download);
    assert_eq!(
        report.summary,
        Some(Summary::Workbook {
            sheets: vec![sheet]
        })
    );
    assert_eq!(report.notes[0].kind, NoteKind::FormulasFound);
}

#[test]
fn ordinary_formulas_and_hyperlinks_pass() {
    for formula in [
        r#"A1&amp;"|[x]!""#,
        "'Q1|2'!A1",
        "SUM(Sales[a|b])+Other!A1",
        "RECALL(1)",
    ] {
        assert_eq!(
            check("a.xlsx", with_formula(formula)).report.review_reason,
            None
        );
    }
    let link = r#"<Relationship Type="t/hyperlink" TargetMode="External"/>"#;
    assert_eq!(
        check("a.xlsx", with_part(SHEET_LINKS, link))
            .report
            .review_reason,
        None
    );
}

#[test]
fn active_content_is_held() {
    for (part, content, reason) in [
        ("xl/vbaProject.bin", "", "macros"),
        (
            "[Content_Types].xml",
            r#"<Override ContentType="a.macroEnabled.main"/>"#,
            "macros",
        ),
        ("xl/externalLinks/a.xml", "", "external links"),
        ("xl/embeddings/a.bin", "", "embedded objects"),
        (
            SHEET_LINKS,
            r#"<Relationship Type="t/ole&#79;bject" Target="x"/>"#,
            "embedded objects",
        ),
        (
            SHEET_LINKS,
            r#"<Relationship Type="t/image" TargetMode="External"/>"#,
            "external links",
        ),
    ] {
        assert_held("a.xlsx", with_part(part, content), reason);
    }
    assert_held("a.xlsx", with_formula("app&#124;'topic'!A0"), "DDE");
    for formula in [
        "[1]Sheet1!A1",
        "'[b.xlsx]My sheet'!A1",
        "1+_xlfn.webservice(A1)",
    ] {
        assert_held("a.xlsx", with_formula(formula), "external links");
    }
}

#[test]
fn expansion_is_bounded() {
    assert_held(
        "a.xlsx",
        with_part("xl/padding", &" ".repeat(17 << 20)),
        "expands",
    );
    assert_held(
        "a.xlsx",
        workbook(&["S"], &" ".repeat(2 << 20), &[]),
        "expands",
    );
    assert_held(
        "a.xlsx",
        workbook(&["S"; 40], &" ".repeat(1 << 19), &[]),
        "expands",
    );
}

#[test]
fn another_zip_is_no_workbook() {
    assert_held("a.xlsx", zip(&[("a.txt", "hi")]), "no workbook");
}

#[test]
fn the_summary_of_a_huge_workbook_is_bounded() {
    let name = "\\".repeat(200);
    let row = format!("<row>{}</row>", format!("<c><v>{name}</v></c>").repeat(120));
    let report = check("a.xlsx", workbook(&[name.as_str(); 60], &row, &[])).report;
    assert!(matches!(report.summary, Some(Summary::Workbook { sheets }) if sheets.len() == 50));
}
