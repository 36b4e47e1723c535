//! Sums up the lines of the part files in a folder, to compare outputs without sorting them. Prints how many there
//! are, a hash that ignores their order, and whether they are in byte order.

use std::fs::File;
use std::io::{self, BufRead, BufReader};

use xxhash_rust::xxh3::xxh3_64;

fn main() -> io::Result<()> {
    let (mut lines, mut hash, mut is_sorted) = (0_u64, 0_u64, true);
    let (mut line, mut previous) = (Vec::new(), Vec::new());
    let mut parts =
        std::fs::read_dir(std::env::args_os().nth(1).unwrap_or_default())?.collect::<io::Result<Vec<_>>>()?;
    parts.retain(|part| part.file_name().as_encoded_bytes().starts_with(b"part-"));
    parts.sort_by_key(|part| part.file_name());
    for path in parts.iter().map(|part| part.path()) {
        let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
        while file.read_until(b'\n', &mut line)? > 0 {
            lines += 1;
            hash = hash.wrapping_add(xxh3_64(&line));
            line.pop_if(|byte| *byte == b'\n');
            is_sorted &= previous <= line;
            std::mem::swap(&mut line, &mut previous);
            line.clear();
        }
    }
    println!("{}", serde_json::json!({"lines": lines, "hash": hash, "is_sorted": is_sorted}));
    Ok(())
}
