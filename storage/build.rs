//! Generates the messages that HDFS's servers take, without `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const SOURCE: &str = "src/hdfs/protocol.proto";
    println!("cargo::rerun-if-changed={SOURCE}");
    Ok(prost_build::compile_fds(protox::compile([SOURCE], ["."])?)?)
}
