//! `mrs ui`

use std::convert::Infallible;

use mrs_client::Client;
use mrs_web::Ui;
use serde_json::json;

use crate::signals::Signals;
use crate::{Error, Global, Result, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// On 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    port: u16,
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let mut signals = Signals::listen()?;
    match signals.or_interrupted(serve(arguments, global)).await {
        Ok(Err(error)) => Err(error),
        Err(_) => Ok(()),
    }
}

async fn serve(Arguments { port }: Arguments, global: &Global) -> Result<Infallible> {
    let file = global.cluster_file()?.ok_or(Error::NoCluster)?;
    let client = Client::new(&file)?;
    let user = client.summary().await?.caller.unwrap_or_default();
    let mut ui = Ui::start(file, port).await?;
    print::message(format_args!(
        "serving the web UI of {} with the {} role until Ctrl-C; this link signs in one browser:",
        client.address(),
        user.role()
    ));
    loop {
        print::result(global, &json!({"ui": ui.link()}), |_| ui.link())?;
        ui.link_used().await;
        print::message("a browser has signed in; the link for another is:");
    }
}
