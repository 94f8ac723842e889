//! Writes cfntop's own tracing to the file of `--debug-log`.
//!
//! The SDK's tracing is left out, because it holds whole requests.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

/// Only the owner may read or write a new log.
#[cfg(unix)]
const PRIVATE: u32 = 0o600;

pub fn start(path: &Path) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, PRIVATE);
    let file = options.append(true).create(true).open(path)?;
    if file.is_terminal() {
        return Err(io::Error::other("it is a terminal, not a file"));
    }

    let lines = tracing_subscriber::fmt::layer()
        .with_writer(file)
        .log_internal_errors(false);
    let ours = Targets::new().with_target("cfntop", Level::INFO);
    let subscriber = tracing_subscriber::registry().with(ours).with(lines);
    tracing::subscriber::set_global_default(subscriber).map_err(io::Error::other)?;

    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");
    Ok(())
}
