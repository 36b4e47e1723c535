//! Estimates π as Hadoop's example does: by the share of Halton points in a square that lie in its circle.

use mr_api::{MapNumber, Output, Program, Stage};

/// Estimates pi
#[derive(clap::Parser)]
#[command(override_usage = "mrs submit-job pi -- MAPS SAMPLES")]
struct Arguments {
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    maps: u32,
    /// How many points each map tries
    #[arg(value_parser = clap::value_parser!(u64).range(1..=1_000_000_000_000))]
    samples: u64,
}

pub fn program() -> Program {
    let sample = Stage::read::<MapNumber>().map_with(
        |samples: u64, _| Ok(samples),
        |&mut samples, map, out: &mut Output| {
            let first = u64::from(map) * samples + 1;
            let inside = (first..first + samples).filter(|&index| {
                out.progress();
                let (x, y) = (halton::<2>(index) - 0.5, halton::<3>(index) - 0.5);
                x * x + y * y <= 0.25
            });
            let inside = inside.count() as i64;
            out.count("pi", "INSIDE", inside);
            Ok(())
        },
    );

    let mut program = Program::new();
    let sample = program.stage("sample", sample);
    program.driver(move |driver| {
        let Arguments { maps, samples } = crate::arguments(driver)?;
        let inside = driver.run(sample.job(&samples)?.maps(maps))?.counter("pi", "INSIDE");
        println!("Estimated value of Pi is {}", 4.0 * inside as f64 / (f64::from(maps) * samples as f64));
        Ok(())
    });
    program
}

/// The digits of `index`, mirrored about the point.
fn halton<const BASE: u64>(mut index: u64) -> f64 {
    let (mut mirrored, mut scale) = (0, 1);
    while index > 0 {
        (mirrored, scale, index) = (mirrored * BASE + index % BASE, scale * BASE, index / BASE);
    }
    mirrored as f64 / scale as f64
}
