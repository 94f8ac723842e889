//! The flags that several commands share.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::places::{self, Profiles};
use crate::assembly::{Assembly, AssemblyError, SourceFinder};
use crate::aws::Settings;
use crate::inspect::TypedValues;
use crate::model::scope::{Regions, Scope};
use crate::model::stack::StackId;
use crate::text::clock::Zone;

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Everywhere")]
pub struct Global {
    /// The AWS profile; it beats keys in the environment. The monitor, ls, watch and owner take a list, such as dev,prod
    #[arg(long, global = true, value_parser = places::profiles)]
    pub profile: Option<Profiles>,
    /// The AWS region; a stack's ARN brings its own. The monitor, ls, watch and owner take a list, or all
    #[arg(long, global = true, value_parser = places::regions)]
    pub region: Option<Regions>,
    /// Send requests here instead of to AWS
    #[arg(long, global = true, value_name = "URL")]
    pub endpoint_url: Option<String>,
    /// Let no write leave the process
    #[arg(long, global = true)]
    pub read_only: bool,
    /// The form of what goes to stdout
    #[arg(long, global = true, value_enum, default_value_t)]
    pub output: Format,
    /// The CDK cloud assembly that gives source lines; without it, ./cdk.out if that holds the stack
    #[arg(long, global = true, value_name = "FOLDER")]
    pub app: Option<PathBuf>,
    /// The zone of times in text and in the monitor; JSON is always in UTC
    #[arg(long, global = true, value_enum, value_name = "ZONE")]
    pub times: Option<Zone>,
    /// Show all of a review, with the asset hashes and CDK metadata that are otherwise folded
    #[arg(long, global = true)]
    pub unfold: bool,
    /// Append a log of calls and timings to this file; it holds no secrets
    #[arg(long, global = true, value_name = "FILE")]
    pub debug_log: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// For changes, plan, diff and drift: it fits a comment on a pull request
    Markdown,
}

/// The flags of every command that writes.
#[derive(Clone, Debug, Default, Args)]
pub struct WriteFlags {
    /// Show what would be sent, and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask for confirmation
    #[arg(long)]
    pub yes: bool,
    /// Beside --yes: also consent to what can destroy data
    #[arg(long)]
    pub allow_destroy: bool,
    /// The role that CloudFormation assumes; it stays on the stack
    #[arg(long, value_name = "ARN")]
    pub role_arn: Option<String>,
}

/// The flags that give a stack its parameter values and its tags.
#[derive(Debug, Args)]
pub struct ValueFlags {
    /// A parameter's value; others keep theirs. In an app, STACK:KEY=VALUE is for one stack
    #[arg(long, value_name = "KEY=VALUE")]
    parameter: Vec<String>,
    /// Parameter values: the AWS CLI's list, CodePipeline's configuration or a plain map
    #[arg(long, value_name = "FILE")]
    parameters: Vec<PathBuf>,
    /// A tag to add to the stack's own
    #[arg(long, value_name = "KEY=VALUE")]
    tag: Vec<String>,
}

impl ValueFlags {
    pub fn typed(&self) -> TypedValues<'_> {
        TypedValues {
            parameter_files: &self.parameters,
            parameters: &self.parameter,
            tags: &self.tag,
        }
    }
}

impl Global {
    /// Returns the way to source lines, having checked the assembly that `--app` names.
    pub fn source_finder(&self) -> Result<SourceFinder, AssemblyError> {
        let finder = SourceFinder::in_working_directory();
        if let Some(folder) = &self.app {
            Assembly::open(folder)?;
            finder.name(folder);
        }
        Ok(finder)
    }

    /// Returns the places that the flags ask for, with every root in them.
    pub fn scope(&self) -> Scope {
        let profiles = self.profile.clone().map(|profiles| profiles.0);
        Scope {
            profiles: profiles.unwrap_or_default(),
            regions: self.region.clone().unwrap_or_default(),
            targets: Vec::new(),
        }
    }

    /// Returns the settings for reaching `stack`, in the first of the places. If it is an ARN, that
    /// decides the region.
    pub fn settings(&self, stack: Option<&str>) -> Settings {
        let region = stack
            .and_then(StackId::parse)
            .map(|id| id.region().to_owned());
        let scope = self.scope();
        let first_region = match scope.regions {
            Regions::Named(regions) => regions.into_iter().next(),
            Regions::Default | Regions::All => None,
        };

        Settings {
            profile: scope.profiles.into_iter().next(),
            region: region.or(first_region),
            endpoint_url: self.endpoint_url.clone(),
            read_only: self.read_only,
            ..Settings::default()
        }
    }
}
