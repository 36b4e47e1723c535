//! Generates the messages, and with the `grpc` feature the services, without `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=mrs");
    let files = protox::compile(
        ["mrs/client.proto", "mrs/detail.proto", "mrs/journal.proto", "mrs/overview.proto"],
        ["."],
    )?;
    // For gRPC's reflection.
    std::fs::write(
        std::env::var("OUT_DIR")? + "/descriptors",
        protox::prost::Message::encode_to_vec(&files),
    )?;
    let mut config = prost_build::Config::new();
    config.bytes([
        "Part.batch",
        "TransferPlace.plan",
        "FileChunk.data",
        "FetchChunk.data",
        "JobBrief.plan",
        "Task.plan",
        "StorageFrame.data",
    ]);
    // Ordered maps encode the same way every time.
    config.btree_map(["."]);
    config.boxed(".mrs.v1.Launch.brief");
    #[cfg(feature = "grpc")]
    config.service_generator(
        tonic_prost_build::configure().codec_path("crate::transport::LeanCodec").service_generator(),
    );
    config.compile_fds(files)?;
    Ok(())
}
