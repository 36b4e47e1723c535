//! `teravalidate`: fails unless the records are in key order across the files in name order, and writes
//! `checksum<TAB>hex`.

use mr_api::options::RECORD_LENGTH;
use mr_api::{Emitter, FixedLength, Mapper, Output, Program, Reducer, Result, Stage, Values};
use serde::{Deserialize, Serialize};

use super::{KEY_BYTES, RECORD_BYTES, checksum};

/// Checks the output of terasort
#[derive(clap::Parser)]
#[command(override_usage = "mrs submit-job teravalidate --input PATH --output PATH")]
struct Arguments {}

/// A file's path and an offset in it.
type Place = (Vec<u8>, u64);

/// Records that follow each other in one file, and are in order.
#[derive(Default, Serialize, Deserialize)]
struct Stretch {
    first: [u8; KEY_BYTES],
    last: [u8; KEY_BYTES],
    bytes: u64,
    checksum: u128,
}

pub fn program() -> Program {
    let validate = Stage::read::<FixedLength>().option(RECORD_LENGTH, RECORD_BYTES).mapper::<Within>();
    let mut program = Program::new();
    let validate = program.stage("validate", validate.reducer::<Between>());
    program.driver(move |driver| {
        crate::arguments(driver).and_then(|Arguments {}| Ok(validate.job(&())?.reducers(1)))
    });
    program
}

/// Checks the order within each stretch.
struct Within(Option<(Place, Stretch)>);

impl Mapper<FixedLength> for Within {
    type Settings = ();
    type Out = Emitter<Place, Stretch>;

    fn start((): (), _: &mut Self::Out) -> Result<Self> {
        Ok(Self(None))
    }

    fn map(&mut self, record: &[u8], out: &mut Self::Out) -> Result {
        let (key, (path, offset)) = (record[..KEY_BYTES].try_into()?, out.position().ok_or("no file")?);
        let path = path.as_os_str().as_encoded_bytes();
        let ended =
            self.0.take_if(|((file, start), stretch)| *start + stretch.bytes != offset || file != path);
        let (_, stretch) = self
            .0
            .get_or_insert_with(|| ((path.into(), offset), Stretch { first: key, ..Stretch::default() }));
        check_order(stretch.last, key)?;
        stretch.last = key;
        stretch.bytes += RECORD_BYTES as u64;
        stretch.checksum += checksum(record);
        Self(ended).finish(out)
    }

    fn finish(self, out: &mut Self::Out) -> Result {
        self.0.into_iter().for_each(|(place, stretch)| out.emit(place, stretch));
        Ok(())
    }
}

/// Checks the order from each stretch to the next.
struct Between(Stretch);

impl Reducer<Place, Stretch> for Between {
    type Settings = ();

    fn start((): (), _: &mut Output) -> Result<Self> {
        Ok(Self(Stretch::default()))
    }

    fn reduce(&mut self, (path, offset): Place, stretches: Values<Stretch>, _: &mut Output) -> Result {
        for stretch in stretches {
            check_order(self.0.last, stretch.first).map_err(|error| {
                format!("{error}, at byte {offset} of {}", String::from_utf8_lossy(&path))
            })?;
            self.0 = Stretch { checksum: self.0.checksum + stretch.checksum, ..stretch };
        }
        Ok(())
    }

    fn finish(self, out: &mut Output) -> Result {
        out.write(("checksum", format_args!("{:x}", self.0.checksum)));
        Ok(())
    }
}

fn check_order(earlier: [u8; KEY_BYTES], later: [u8; KEY_BYTES]) -> Result {
    if earlier <= later {
        return Ok(());
    }
    Err(format!("the records are out of order: the key {later:02x?} follows {earlier:02x?}").into())
}
