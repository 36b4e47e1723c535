//! `terasort`: the records in key order, across the part files in name order.

use mr_api::options::RECORD_LENGTH;
use mr_api::{Emitter, FixedLength, Program, Stage};

use super::RECORD_BYTES;

pub fn program() -> Program {
    Stage::read::<FixedLength>()
        .option(RECORD_LENGTH, RECORD_BYTES)
        // A record starts with its key, so it need not be taken apart.
        .map(|record, out: &mut Emitter<[u8], ()>| {
            out.emit(record, ());
            Ok(())
        })
        .total_order()
        .output::<FixedLength>()
        .reduce(|record, copies, out| {
            copies.for_each(|()| out.write(record));
            Ok(())
        })
        .into()
}
