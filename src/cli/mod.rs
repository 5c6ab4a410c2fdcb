//! The command line, one file a subcommand.

mod check;
mod completions;
mod connect;
mod explain;
mod learn;
pub mod policy_file;
mod renew;
mod scan;
mod serve;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The command could not do its work: bad flags, unreadable input, no cluster.
const UNUSABLE_INPUT: u8 = 2;

/// Stops Argo CD from dropping changes and from syncing in loops.
#[derive(Parser)]
#[command(name = "syncguard", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the admission webhook
    Serve(serve::Args),
    /// Check manifests in files, with no cluster
    Check(check::Args),
    /// Check every object in the cluster
    Scan(scan::Args),
    /// Explain a rule or a pattern
    Explain(explain::Args),
    /// Find what a chart regenerates and print a pattern for it
    Learn(learn::Args),
    /// Issue new certificates for a frozen chart
    Renew(renew::Args),
    /// Print shell completions
    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(args) => serve::run(args),
        Command::Check(args) => check::run(args),
        Command::Scan(args) => scan::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Learn(args) => learn::run(args),
        Command::Renew(args) => renew::run(args),
        Command::Completions(args) => completions::run(args),
    };
    outcome.unwrap_or_else(|error| {
        if !reader_left(&error) {
            // There is nowhere left to report a failure to write this.
            let _ = writeln!(std::io::stderr(), "error: {error:#}");
        }
        ExitCode::from(UNUSABLE_INPUT)
    })
}

/// As after `syncguard explain | head`.
fn reader_left(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}
