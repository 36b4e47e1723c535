use super::*;
use crate::Lines;
use crate::formats::testing::TestFile;

fn codecs() -> impl Iterator<Item = Codec> {
    Codec::ALL.into_iter().filter(|&codec| cfg!(feature = "zstd") || codec != Codec::Zstd)
}

fn lines(codec: Codec, content: &[u8]) -> Result<Vec<Vec<u8>>> {
    let name = format!("text.{}", codec.suffix().to_uppercase());
    TestFile { name, ..TestFile::new(content) }.read_cut::<Lines, _>([1, 9], |line| line.to_vec())
}

#[test]
fn joined_streams_are_read_once_to_the_end_and_no_bytes_hold_no_records() {
    let long = vec![b'x'; 300_000];
    for codec in codecs() {
        let streams = [&b"\xef\xbb\xbfa\nb"[..], b"", b"c\n", &long].map(|text| pack(codec, text).unwrap());
        assert!(lines(codec, &streams.concat()).unwrap() == [&b"a"[..], b"bc", &long], "{codec}");
        assert!(lines(codec, b"").unwrap().is_empty(), "{codec}");
    }
}

#[test]
fn a_file_cut_short_anywhere_or_never_packed_fails_by_name() {
    for codec in codecs() {
        let whole = pack(codec, "some words\n".repeat(20).as_bytes()).unwrap();
        for content in (1..whole.len()).map(|end| &whole[..end]).chain([&b"plain text\n"[..]]) {
            let error = lines(codec, content).expect_err(&format!("{codec}, {} bytes", content.len()));
            let failure = crate::error::to_failure(&error);
            assert!(failure.message.contains("text.") && failure.message.contains("truncated"), "{failure}");
            assert_eq!(failure.blame(), mrs_proto::Blame::Data);
        }
    }
}
