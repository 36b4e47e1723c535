//! A key's bytes sort as `Ord` does, and decode to the same key.

use std::cmp::{Ordering, Reverse};
use std::fmt::Debug;

use fastrand::Rng;
use mr_api::{Key, KeyField};

fn bytes_of<T: KeyField>(key: &T) -> Vec<u8> {
    <T as Key>::encode(key, &mut Vec::new()).to_vec()
}

fn check_by<T: KeyField + Debug>(random: impl Fn(&mut Rng) -> T, compare: impl Fn(&T, &T) -> Ordering) {
    let mut rng = Rng::with_seed(7);
    for _ in 0..3000 {
        let (left, right) = (random(&mut rng), random(&mut rng));
        assert_eq!(bytes_of(&left).cmp(&bytes_of(&right)), compare(&left, &right), "{left:?} and {right:?}");
        let decoded = <T as Key>::decode(&bytes_of(&left)).unwrap();
        assert!(compare(&decoded, &left).is_eq(), "{left:?} came back as {decoded:?}");
    }
}

fn check<T: KeyField + Ord + Debug>(random: impl Fn(&mut Rng) -> T) {
    check_by(random, T::cmp);
}

fn bytes(rng: &mut Rng) -> Vec<u8> {
    (0..rng.usize(..4)).map(|_| [0, 1, 2, 254, 255][rng.usize(..5)]).collect()
}

fn string(rng: &mut Rng) -> String {
    (0..rng.usize(..4)).map(|_| ['\0', '\u{1}', 'a', 'é'][rng.usize(..4)]).collect()
}

#[test]
fn built_in_types() {
    check(|rng| rng.i64(..) >> rng.u32(..64));
    check(|rng| (rng.i8(..), rng.u128(..), rng.isize(..)));
    check(|rng| (rng.bool(), rng.char(..)));
    check(|rng| (bytes(rng), bytes(rng)));
    check(|rng| [string(rng), string(rng)]);
    check(|rng| (Reverse(string(rng)), rng.u8(..)));
    check(|rng| Reverse((rng.bool().then(|| Reverse(bytes(rng))), string(rng))));
}

#[test]
fn floats_sort_by_value_with_one_zero_and_one_nan_last() {
    let special =
        [0.0, -0.0, 1.0, -1.0, 5e-324, f64::MAX, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN];
    let float =
        |rng: &mut Rng| if rng.bool() { f64::from_bits(rng.u64(..)) } else { special[rng.usize(..10)] };
    let compare = |a: &f64, b: &f64| a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan()));
    check_by(float, compare);
    check_by(|rng| float(rng) as f32, |a, b| compare(&f64::from(*a), &f64::from(*b)));
    check_by(|rng| Reverse(float(rng)), |a, b| compare(&b.0, &a.0));
}

#[derive(Key, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Visit<T> {
    bytes: String,
    reader: Reverse<Shape>,
    r#type: T,
}

#[derive(Key, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Pair(Vec<u8>, Nothing, i16);

#[derive(Key, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Nothing;

#[derive(Key, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Shape {
    Point,
    Label(String, bool),
    Frame { width: i8, inner: Option<Level> },
}

/// `Ord` goes by these numbers, not by the order written.
#[derive(Key, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    High = 1 << 20,
    Higher,
    Low = -3,
    Middle,
}

#[derive(Key, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u64)]
enum Numbered {
    Last(u8) = u64::MAX,
    First(String) = 4,
}

fn shape(rng: &mut Rng) -> Shape {
    let level = rng.choice([Level::High, Level::Higher, Level::Low, Level::Middle]);
    match rng.u8(..3) {
        0 => Shape::Point,
        1 => Shape::Label(string(rng), rng.bool()),
        _ => Shape::Frame { width: rng.i8(-1..1), inner: level.filter(|_| rng.bool()) },
    }
}

#[test]
fn derived_structs_and_enums() {
    check(shape);
    check(|rng| Pair(bytes(rng), Nothing, rng.i16(..)));
    check(|rng| Visit { bytes: string(rng), reader: Reverse(shape(rng)), r#type: rng.u8(..2) });
    check(|rng| if rng.bool() { Numbered::Last(rng.u8(..)) } else { Numbered::First(string(rng)) });
}

#[test]
fn bytes_that_are_no_key_are_an_error() {
    assert!(<Shape as Key>::decode(&[9]).is_err());
    assert!(<String as Key>::decode(b"no end").is_err());
    assert!(<[u16; 2] as Key>::decode(&[0, 0, 0]).is_err());
}
