//! Stages, run by the test driver.

use std::cmp::Reverse;

use mr_api::testing::{Combining, Trial};
use mr_api::{Emitter, Key, Mapped, Output, Program, Stage, Utf8Lines};

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: mr_api::Result<T>, wanted: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(wanted), "{message}");
}

/// From lines of `name number`.
fn pairs() -> Mapped<(), Emitter<str, i64>> {
    Stage::read::<Utf8Lines>().map(|line, out: &mut Emitter<str, i64>| {
        let (name, number) = line.split_once(' ').ok_or("no space")?;
        out.emit(name, number.parse()?);
        Ok(())
    })
}

fn sums() -> Stage {
    pairs().total_order().reduce(|name, numbers, out| {
        out.write((name, numbers.sum::<i64>()));
        Ok(())
    })
}

#[test]
fn a_varied_run_exposes_a_reduce_that_counts_what_the_combiner_has_folded() {
    let count = || {
        let add = |total: &mut i64, number| {
            *total += number;
            Ok(())
        };
        pairs().combine(add).reduce(|_, numbers, out| {
            out.write(numbers.count());
            Ok(())
        })
    };
    let trial = || Trial::new(count).input("a 1\n".repeat(5));
    assert_eq!(trial().combining(Combining::Every(2)).run().unwrap().lines(), ["3"]);
    assert_fails(
        trial().run_varied(),
        "with no combiner, the output changes: it loses \"1\" and it gains \"5\"",
    );
}

#[derive(Key)]
enum Owner {
    Nobody,
    Named(String),
}

#[test]
fn a_secondary_sort_keeps_groups_whole_under_every_shuffle() {
    let by_owner = || {
        Stage::read::<Utf8Lines>()
            .map(|line, out: &mut Emitter<(Owner, Reverse<u32>), ()>| {
                let number = line.parse()?;
                // Each name is the start of the next.
                let owner = if number % 5 == 0 {
                    Owner::Nobody
                } else {
                    Owner::Named("x".repeat(number as usize % 5))
                };
                out.emit((owner, Reverse(number)), ());
                Ok(())
            })
            .secondary_sort()
    };
    let input: String = (0..100).map(|number| format!("{}\n", number * 37 % 100)).collect();
    let expected: Vec<_> = (0..5)
        .map(|rest| {
            format!(
                "{:?}",
                Vec::from_iter(
                    (rest..100).step_by(5).map(Reverse).collect::<std::collections::BTreeSet<_>>()
                )
            )
        })
        .collect();
    for way in 0..4 {
        let stage = move || {
            let shuffled = match way {
                0 => by_owner(),
                1 => by_owner().unordered(),
                2 => by_owner().total_order(),
                _ => by_owner().partition(|owner, _| matches!(owner, Owner::Nobody).into()),
            };
            shuffled.reduce(|_, numbers, out| {
                out.write(format!("{:?}", Vec::from_iter(numbers.map(|(number, ())| number))));
                Ok(())
            })
        };
        let mut lines = Trial::new(stage).input(&input[..]).reducers(7).run_varied().unwrap().lines();
        lines.sort();
        assert_eq!(lines, expected);
    }
}

#[test]
fn settings_choose_the_reduce_and_a_wrong_choice_is_an_error() {
    let trial = |chosen: u32| {
        let stage = || {
            Stage::read::<Utf8Lines>()
                .map(|line, out: &mut Emitter<str, ()>| {
                    if line == "direct" {
                        out.emit_to(0, line, ())
                    } else {
                        out.emit(line, ())
                    }
                    Ok(())
                })
                .partition_with(|chosen: u32, _| Ok(chosen), |&chosen, _, _| chosen)
                .reduce(|line, _, out| {
                    out.write(line);
                    Ok(())
                })
        };
        Trial::new(move || Program::with_settings(stage(), move |_| Ok(chosen)))
            .input("direct\nother\n")
            .reducers(3)
    };
    assert_eq!(Vec::from_iter(trial(2).run().unwrap().files().values().map(Vec::len)), [7, 0, 6]);
    assert_fails(trial(3).run(), "sent to reduce 3, but the job's reduces are 0 to 2");
}

#[test]
fn an_outer_join_pairs_a_key_that_outgrows_memory_and_keeps_the_unmatched() {
    let join = || {
        pairs().join(pairs()).outer(|name, left, right, out| {
            out.count("sum", name, left.unwrap_or(&-1) * right.unwrap_or(&-1));
            Ok(())
        })
    };
    let hot: String = (1..=100_000).map(|number| format!("hot {number}\n")).collect();
    let trial = Trial::new(join).input(hot + "left 5\n").input("hot 1\nright 7\nhot 2\n");
    let outcome = trial.memory(1 << 20).maps_per_file(3).shuffle_values(1).run().unwrap();
    assert_eq!(["hot", "left", "right"].map(|name| outcome.counter("sum", name)), [15_000_150_000, -5, -7]);
    assert_fails(Trial::new(join).input("").run(), "needs exactly 2 --input options, but got 1");
}

const WITH_BAD_RECORDS: &[u8] = b"a 1\na\tb\\\na 2\ncaf\xe9 3\n";

#[test]
fn a_bad_record_fails_the_job_with_its_place() {
    assert_fails(
        Trial::new(sums).input(WITH_BAD_RECORDS).run(),
        "input, bytes 0-20, in the record at byte 4",
    );
    assert_fails(Trial::new(sums).input(b"\xe9 1").run(), "--skip-bad-records");
}

#[test]
fn skipping_is_bounded_and_counted_and_keeps_the_records() {
    let trial = |limit| Trial::new(sums).input(WITH_BAD_RECORDS).reducers(2).skip_bad_records(limit);
    let outcome = trial(2).run_varied().unwrap();
    assert_eq!((outcome.lines(), outcome.counter("task", "MAP_SKIPPED_RECORDS")), (vec!["a\t3".into()], 2));
    let kept = String::from_utf8_lossy(&outcome.files()["_skipped/records-00001"]).into_owned();
    assert!(
        kept.contains("/input\t4\tno space\ta\tb\\\\\n") && kept.ends_with("\tcaf\u{fffd} 3\n"),
        "{kept}"
    );
    assert_fails(trial(1).run(), "more bad records than the 1");
    assert_fails(trial(1).maps_per_file(2).run(), "2 bad records, more than the 1");
}

#[test]
fn a_record_is_not_skipped_once_it_has_had_an_effect_or_for_a_fault_of_the_machine() {
    let copy = || -> Stage {
        let map = |line: &str, out: &mut Output| {
            for word in line.split(' ') {
                if word == "disk" {
                    return Err(std::io::Error::other("the disk is on fire").into());
                }
                out.write(word.parse::<u8>()?);
            }
            Ok(())
        };
        Stage::read::<Utf8Lines>().map(map).into()
    };
    let run = |input: &str| Trial::new(copy).input(input).skip_bad_records(9).run();
    assert_eq!(
        Vec::from_iter(run("1\nx 2\n").unwrap().files().keys().cloned()),
        ["_skipped/records-00000", "part-00000"]
    );
    assert_fails(run("1 x\n"), "already written part of its result");
    assert_fails(run("disk\n"), "on fire");
}

#[test]
#[should_panic(expected = "call `secondary_sort` once")]
fn a_second_secondary_sort_is_refused() {
    let mapped = Stage::<()>::read::<Utf8Lines>().map(|_, _: &mut Emitter<((u8, u8), u8), ()>| Ok(()));
    drop(mapped.secondary_sort().secondary_sort());
}

#[test]
fn each_map_gets_its_n_lines() {
    let stage = || -> Stage {
        Stage::read::<mr_api::NLines>()
            .option(mr_api::options::LINES_PER_MAP, 2)
            .map(|line, out: &mut Output| {
                out.write(line);
                Ok(())
            })
            .into()
    };
    let outcome = Trial::new(stage).input("a\nb\r\nc\nd\ne\n").run().unwrap();
    assert_eq!(outcome.files().values().collect::<Vec<_>>(), [&b"a\nb\n"[..], b"c\nd\n", b"e\n"]);
}
