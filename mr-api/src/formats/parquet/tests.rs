use serde::Deserialize;

use super::*;
use crate::formats::testing::TestFile;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Reading {
    name: String,
    big: u64,
    small: Option<u32>,
    signed: i8,
    level: f32,
    is_on: Option<bool>,
}

#[derive(Deserialize)]
struct Name {
    #[serde(rename = "NAME")]
    name: String,
}

#[test]
fn each_row_group_is_read_once_wherever_the_file_is_cut() {
    let reading = |at: u32| Reading {
        name: format!("é{at}"),
        big: u64::MAX - u64::from(at),
        small: at.is_multiple_of(3).then_some(u32::MAX - at),
        signed: at as i8,
        level: if at == 7 { f32::INFINITY } else { at as f32 / 4.0 },
        is_on: None,
    };
    let (readings, mut content): (Vec<_>, _) = ((0..500).map(reading).collect(), Vec::new());
    let mut writer = Parquet::<Reading>::create(&Options::default(), &mut content).unwrap();
    for group in readings.chunks(70) {
        group.iter().for_each(|row| Parquet::write(&mut writer, row, &mut content).unwrap());
        Parquet::<Reading>::release(&mut writer, &mut content).unwrap();
    }
    Parquet::<Reading>::finish(writer, &mut content).unwrap();
    let file = TestFile::new(&content);
    for size in [333, 4000, 1 << 20] {
        let cuts = || (0..content.len()).step_by(size);
        assert_eq!(file.read_cut::<Parquet<Reading>, _>(cuts(), |row| row).unwrap(), readings);
        let names = file.read_cut::<Parquet<Name>, _>(cuts(), |row| row.name).unwrap();
        assert!(names.iter().eq(readings.iter().map(|row| &row.name)));
    }
    let truncated = TestFile::new(&content[..content.len() - 1]).read_cut::<Parquet<Name>, _>([], drop);
    assert!(truncated.unwrap_err().to_string().contains("truncated"));
}

#[test]
fn a_type_that_is_not_flat_is_refused() {
    #[derive(Serialize, Deserialize)]
    struct Nested {
        tags: Vec<String>,
    }
    let error = Parquet::<Nested>::create(&Options::default(), &mut Vec::new()).err().unwrap();
    assert!(error.to_string().contains("cannot be written as Parquet"));
}
