//! `mrs access`

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use mrs_proto::{Role, User};
use serde_json::json;

use crate::{Error, Global, Result, print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Issue a cluster file, readable by its owner only
    Grant {
        name: String,
        /// admin, submitter, viewer or tracker
        #[arg(long)]
        role: Role,
        /// Where to write the file [default: NAME.toml]
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Make a user's cluster file useless
    Revoke { name: String },
    /// List who has access
    List,
}

pub async fn run(command: Command, global: &Global) -> Result<()> {
    let client = global.client()?;
    match command {
        Command::Grant { name, role, output } => {
            let path = output.unwrap_or_else(|| format!("{name}.toml").into());
            // Made first: the credential cannot be asked for twice.
            let mut file = File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&path)
                .map_err(Error::cannot("create", &path))?;
            let text = client.grant(&name, role).await.inspect_err(|_| drop(std::fs::remove_file(&path)))?;
            file.write_all(text.as_bytes()).map_err(Error::cannot("write", &path))?;
            let value = json!({"name": name, "role": role.to_string(), "file": path.display().to_string()});
            print::result(global, &value, |_| {
                format!("wrote {}, which lets {name} act as {role}", path.display())
            })
        }
        Command::Revoke { name } => {
            client.revoke(&name).await?;
            print::result(global, &json!({"name": name}), |_| format!("revoked {name}"))
        }
        Command::List => {
            let row = |user: &User| json!({"name": user.name, "role": user.role().to_string()});
            print::table(global, client.users().await?.iter().map(row).collect(), &["name", "role"])
        }
    }
}
