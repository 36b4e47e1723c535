//! Jobs of any shape. They have no code, so only pretending trackers can run them.

use std::path::PathBuf;

use mrs_client::{Client, ClusterFile};
use mrs_proto::program::Source;
use mrs_proto::{JobSpec, Program, Shuffle};

#[derive(clap::Args)]
pub struct Arguments {
    /// The JobTracker's cluster.toml
    cluster_file: PathBuf,
    #[arg(long, default_value_t = 1)]
    jobs: u32,
    /// Of each job
    #[arg(long, default_value_t = 1)]
    maps: u32,
    /// A file to cut into that many splits, by its absolute path
    #[arg(long, requires = "output")]
    input: Option<PathBuf>,
    /// By its absolute path. It stays empty
    #[arg(long)]
    output: Option<PathBuf>,
    #[arg(long, default_value_t = 0)]
    reduces: u32,
    /// A file to ship as the jobs' executable
    #[arg(long)]
    executable: Option<PathBuf>,
    /// Allow second attempts at stragglers
    #[arg(long)]
    speculate: bool,
}

pub async fn submit(arguments: Arguments) -> crate::Result {
    let client = Client::new(&ClusterFile::load(&arguments.cluster_file)?)?;
    let source = match &arguments.executable {
        Some(path) => Source::Executable(client.upload(path).await?),
        None => Source::BuiltIn("sleep".into()),
    };
    let (platform, version) = (mrs_proto::platform(), mrs_proto::VERSION.into());
    let speculation = ["map", "reduce"]
        .map(|kind| (format!("mapreduce.{kind}.speculative"), arguments.speculate.to_string()));
    let size = arguments.input.as_ref().map(std::fs::metadata).transpose()?.map_or(0, |file| file.len());
    let spec = JobSpec {
        name: "load".into(),
        program: Some(Program { source: Some(source), platform, version, ..Program::default() }),
        generated_maps: arguments.input.is_none().then_some(arguments.maps),
        inputs: arguments.input.iter().map(mrs_proto::path_to_bytes).collect(),
        output: arguments.output.map(mrs_proto::path_to_bytes).unwrap_or_default(),
        split_size: size / u64::from(arguments.maps.max(1)),
        reducers: Some(arguments.reduces).filter(|&reduces| reduces > 0),
        shuffle: if arguments.reduces > 0 { Shuffle::Hashed } else { Shuffle::MapOnly }.into(),
        properties: speculation.into(),
        ..JobSpec::default()
    };
    for _ in 0..arguments.jobs {
        println!("{}", client.submit(&spec).await?.job);
    }
    Ok(())
}
