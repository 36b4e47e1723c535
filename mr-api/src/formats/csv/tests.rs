use serde::Deserialize;

use super::*;
use crate::formats::testing::TestFile;
use crate::options::CSV_QUOTES;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    shop_name: String,
    price: f64,
    count: Option<u32>,
}

fn read(file: &TestFile) -> Result<Vec<Sale>> {
    file.read_cut::<Csv<Sale>, _>([], |sale| sale)
}

fn two_sales() -> [Sale; 2] {
    [
        Sale { shop_name: "007".into(), price: 1.5, count: Some(2) },
        Sale { shop_name: "é".into(), price: 3.0, count: None },
    ]
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let clean = "shop_name,price,count\n007,1.5,2\né,3,\n";
    let utf16: Vec<_> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [
        TestFile::new(clean),
        TestFile::new(format!("{clean}Total,4.5,2\n")).with(CSV_SKIP_TOTALS, true),
        TestFile::new(format!("{clean}Total,4.5,2\n\"\",\"\"\n")).with(CSV_SKIP_TOTALS, true),
        TestFile::new("shop_name,price,count\n007,1.5,2\nShop Name,PRICE,Count\né,3,\n"),
        TestFile::new(utf16),
        TestFile::new(format!("\u{feff}{}", clean.replace('\n', "\r\n"))),
        TestFile::new(format!("sep=;\n{}", clean.replace(',', ";"))),
        TestFile::new(clean.replace(',', "\t")),
        TestFile::new(clean.replace(',', ", ")),
        TestFile::new(clean.replace('\n', ",\n,,,\n\n")),
        TestFile::new(format!("\"Best\" sales, by price\nCount,,\n\n{clean}")),
        TestFile::new("Count,note,PRICE,Shop Name\n2.0,\"a,\n\"\"b\", 1.5 ,\"007\"\n,,3,é"),
        TestFile::new("shop_name,price,count\n007,1.5,2\n\u{feff}shop_name,price,count\né,3,\n"),
        TestFile::new("shop_name;price;count\n007;1,5;2\né;3;\n").with(CSV_DECIMAL, ','),
        TestFile::new("007,1.5,2\né,3,\n").with(CSV_HEADER, false),
        TestFile::new(format!("a,b,c\n{clean}")).with(CSV_SKIP_LINES, 1),
    ] {
        assert_eq!(read(&file).unwrap(), two_sales(), "{}", file.content.escape_ascii());
    }
    assert_eq!(read(&TestFile::new("\n")).unwrap(), []);
}

#[test]
fn what_is_ambiguous_names_its_cause_and_the_option() {
    for (text, message) in [
        ("shop_name,price\na,1\nTotal,1\n\n", "-D csv.skip.totals"),
        ("shop_name\tprice\n\"a\t1\nb\"\t2\n", "-D csv.multiline=true"),
        (format!("shop_name,price\na{}\n", ",".repeat(1_000_000)).as_str(), "limit of 1000000 cells"),
        ("007,1.5,2\n", "-D csv.header=false"),
        ("shop_name;price\na;1,5\n", "-D csv.decimal=,"),
        ("shop_name;price\na;1.500\n", "-D csv.decimal=."),
        ("a,1\nshop_name,price\nb,2\n", "-D csv.skip.lines"),
        ("shop_name,price\n\"a,1\nb,2\n", "never closed"),
        ("shop_name,price\n\"a\"b,1\n", "-D csv.quotes=false"),
        ("shop_name,price\na,b,1\n", "has 3 cells, but the header has 2"),
        ("shop_name,price,Price \na,1,2\n".replace("price", "PRICE").as_str(), "two of its columns"),
        ("shop,price\na,1\n", "no column \"shop_name\""),
        ("shop_name,price\na,\n", "column \"price\""),
    ] {
        let error = read(&TestFile::new(text)).expect_err(text).to_string();
        assert!(error.contains(message), "{error}");
    }
    let tuples = TestFile::new("a,b\n").read_cut::<Csv<(String, String)>, _>([], drop);
    assert!(tuples.unwrap_err().to_string().contains("-D csv.header"));
    let literal = TestFile::new("shop_name,price\n\"a\"b,1\n").with(CSV_QUOTES, false);
    assert_eq!(read(&literal).unwrap()[0].shop_name, "\"a\"b");
}

#[test]
fn any_text_survives_and_no_cut_loses_or_repeats_a_row() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let is_multiline = seed % 2 == 0;
        let letters = &['a', ' ', ',', ';', '"', 'é', '\n', '\r'][..if is_multiline { 8 } else { 6 }];
        let mut text = || (0..rng.usize(..20)).map(|_| letters[rng.usize(..letters.len())]).collect();
        let sales: Vec<_> =
            (0..5).map(|at| Sale { shop_name: text(), price: at.into(), count: None }).collect();
        let file =
            TestFile::written::<Csv<Sale>>(Options::default(), &sales).with(CSV_MULTILINE, is_multiline);
        let cuts = (0..file.content.len()).step_by(1 + seed as usize % 9);
        assert_eq!(file.read_cut::<Csv<Sale>, _>(cuts, |sale| sale).unwrap(), sales, "seed {seed}");
    }
    let broken_promise = TestFile::new("shop_name,price\n\"a,1\nb\",2\n").with(CSV_MULTILINE, false);
    assert!(read(&broken_promise).unwrap_err().to_string().contains("csv.multiline"));
}

#[test]
fn only_the_last_row_is_a_total_wherever_the_file_is_cut() {
    let text = "shop_name,price\nTotal,1\n\n\"Total\",2\nb,3\nTotal,6\n\n";
    let file = TestFile::new(text).with(CSV_SKIP_TOTALS, true).with(CSV_MULTILINE, false);
    for cut in 0..text.len() {
        assert_eq!(file.read_cut::<Csv<Sale>, _>([cut], |sale| sale.price).unwrap(), [1.0, 2.0, 3.0]);
    }
}

#[test]
fn tsv_has_line_breaks_in_cells_when_told() {
    let file = TestFile::new("shop_name\tprice\n\"a\nb\"\t2\n").with(CSV_MULTILINE, true);
    assert_eq!(read(&file).unwrap()[0].shop_name, "a\nb");
}

#[test]
fn an_alias_shares_its_column_and_a_lone_header_may_not_repeat() {
    #[derive(Deserialize)]
    struct Person {
        #[serde(alias = "Name")]
        name: String,
    }
    let names = |file: TestFile| file.read_cut::<Csv<Person>, _>([], |person| person.name);
    for header in ["name", "Name", "NAME"] {
        assert_eq!(names(TestFile::new(format!("{header}\nAda\n"))).unwrap(), ["Ada"]);
    }
    let joined = || TestFile::new("name\nAda\nName\n");
    assert!(names(joined()).unwrap_err().to_string().contains("repeats the header"));
    assert_eq!(names(joined().with(CSV_HEADER, false).with(CSV_SKIP_LINES, 1)).unwrap(), ["Ada", "Name"]);
}
