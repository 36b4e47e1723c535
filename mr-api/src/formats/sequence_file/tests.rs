use super::*;
use crate::Codec;
use crate::formats::testing::TestFile;
use crate::options::{CODEC, COMPRESSION_TYPE};

type Numbered = SequenceFile<VLong, str>;

#[test]
fn each_record_is_read_once_wherever_the_file_is_cut() {
    let mut rng = fastrand::Rng::with_seed(5);
    let text: String = (0..9000).map(|_| rng.alphanumeric()).collect();
    let pairs: Vec<_> = (0..300).map(|at| (rng.i64(..) >> (at % 64), &text[..rng.usize(..9000)])).collect();
    for kind in [CompressionType::None, CompressionType::Record, CompressionType::Block] {
        let options = TestFile::new("").with(CODEC, Codec::Snappy).with(COMPRESSION_TYPE, kind).options;
        let file = TestFile::written::<Numbered>(options, &pairs);
        let syncs: Vec<_> = memchr::memmem::find_iter(&file.content, &[0xff; 4]).collect();
        let near_syncs = syncs.iter().flat_map(|&at| at - 2..at + 22);
        let mut cuts: Vec<_> =
            (1..200).chain(near_syncs).chain((0..file.content.len()).step_by(70_001)).collect();
        cuts.sort();
        cuts.dedup();
        for cuts in [cuts, vec![]] {
            let read = file.read_cut::<Numbered, _>(cuts, |(key, value)| (key, value.to_owned())).unwrap();
            assert!(read.iter().map(|(key, value)| (*key, &value[..])).eq(pairs.iter().copied()), "{kind}");
        }
        let truncated = TestFile::new(&file.content[..file.content.len() - 1]);
        assert!(
            truncated.read_cut::<Numbered, _>([500], |_| ()).unwrap_err().to_string().contains("truncated")
        );
    }
}

#[test]
fn other_classes_are_named_and_damage_never_panics() {
    let file = TestFile::written::<Numbered>(Options::default(), &[(300, "a"), (-300, "b")]);
    let error = file.read_cut::<SequenceFile<str, str>, _>([], |_| ()).unwrap_err();
    assert!(error.to_string().contains("it holds org.apache.hadoop.io.VLongWritable"), "{error}");
    for (at, byte) in (0..file.content.len()).flat_map(|at| [0, 1, 0x80, 0x88, 0xff].map(|byte| (at, byte))) {
        let mut damaged = TestFile::new(&file.content);
        damaged.content[at] = byte;
        let _ = damaged.read_cut::<SequenceFileAsText, _>([40], |_| ());
    }
}

#[test]
fn a_block_that_holds_more_than_its_count_is_damaged() {
    let options =
        TestFile::new("").with(CODEC, Codec::Snappy).with(COMPRESSION_TYPE, CompressionType::Block).options;
    let mut file = TestFile::written::<Numbered>(options, &[(1, "a"), (2, "b")]);
    let count = memchr::memmem::find(&file.content, &SYNC_ESCAPE).unwrap() + SYNC_ESCAPE.len() + MARKER_SIZE;
    assert_eq!(file.content[count], 2);
    for too_few in [0, 1] {
        file.content[count] = too_few;
        assert!(file.read_cut::<Numbered, _>([], |_| ()).unwrap_err().to_string().contains("damaged"));
    }
}
