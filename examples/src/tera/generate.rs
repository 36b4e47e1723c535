//! `teragen`: records of 100 bytes, the same whatever the number of maps.

use mr_api::{FixedLength, MapNumber, Output, Program, Stage};

use super::{KEY_BYTES, RECORD_BYTES, checksum};

const ROWS_PER_MAP: u64 = 2_500_000;

/// Writes the records that terasort sorts
#[derive(clap::Parser)]
#[command(override_usage = "mrs submit-job teragen --output PATH -- ROWS [--maps N]")]
struct Arguments {
    /// How many records of 100 bytes
    rows: u64,
    /// How many maps, and so part files [default: one for each 250 MB, and at least 2]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    maps: Option<u32>,
}

pub fn program() -> Program {
    let generate = Stage::read::<MapNumber>().map_with(
        |rows: u64, _| Ok(u128::from(rows)),
        |rows, map, out: &mut Output<FixedLength>| {
            let [first, end] =
                [map, map + 1].map(|map| (*rows * u128::from(map)).div_ceil(out.maps().into()));
            let (mut random, mut sum) = (STEP.repeated(first).apply(0), 0);
            for row in first..end {
                random = STEP.apply(random);
                let record = record(row, random);
                sum += checksum(&record);
                out.write(record);
            }
            // As in Hadoop, the counter holds the sum's low 64 bits.
            out.count("teragen", "CHECKSUM", sum as i64);
            Ok(())
        },
    );

    let mut program = Program::new();
    let generate = program.stage("generate", generate);
    program.driver(move |driver| {
        let Arguments { rows, maps } = crate::arguments(driver)?;
        driver.output().ok_or("--output is required")?;
        let enough = u32::try_from(rows.div_ceil(ROWS_PER_MAP)).unwrap_or(u32::MAX).max(2);
        Ok(generate.job(&rows)?.maps(maps.unwrap_or(enough)))
    });
    program
}

fn record(row: u128, random: u128) -> [u8; RECORD_BYTES] {
    let digit =
        |number: u128, from_right: usize| b"0123456789ABCDEF"[(number >> (4 * from_right)) as usize & 15];
    let mut record = [0; RECORD_BYTES];
    record[..KEY_BYTES].copy_from_slice(&random.to_be_bytes()[..KEY_BYTES]);
    record[10..12].copy_from_slice(&[0x00, 0x11]);
    (0..32).for_each(|at| record[12 + at] = digit(row, 31 - at));
    record[44..48].copy_from_slice(&[0x88, 0x99, 0xAA, 0xBB]);
    (0..12).for_each(|at| record[48 + 4 * at..][..4].fill(digit(random, 11 - at)));
    record[96..].copy_from_slice(&[0xCC, 0xDD, 0xEE, 0xFF]);
    record
}

/// `x` becomes `factor * x + addend`, modulo 2^128.
#[derive(Clone, Copy)]
struct Step {
    factor: u128,
    addend: u128,
}

const STEP: Step =
    Step { factor: 0x2360ed051fc65da44385df649fccf645, addend: 0x4a696d47726179524950202020202001 };

impl Step {
    fn apply(self, x: u128) -> u128 {
        self.factor.wrapping_mul(x).wrapping_add(self.addend)
    }

    fn then(self, next: Self) -> Self {
        Self { factor: next.factor.wrapping_mul(self.factor), addend: next.apply(self.addend) }
    }

    /// By squaring, so that a map can jump to its first row.
    fn repeated(self, times: u128) -> Self {
        match times {
            0 => Self { factor: 1, addend: 0 },
            _ if times % 2 == 1 => self.repeated(times - 1).then(self),
            _ => self.then(self).repeated(times / 2),
        }
    }
}
