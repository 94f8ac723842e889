//! `cfntop deploy` deploys the stacks of a CDK app, on the overview or in lines.

mod lines;
mod screen;

use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use super::busy::WaitFlag;
use super::context::Context;
use super::flags::{ValueFlags, WriteFlags};
use super::stop::{Exit, Outcome, Stop};
use super::timeout::{self, TimeLimit};
use super::{confirm, diff, monitor, targets};
use crate::action::{DeployOptions, Deployment, StackEnd, StackProgress};
use crate::assembly::Assembly;
use crate::inspect::InputError;
use crate::model::stack::Status;
use crate::output;
use crate::output::json::{DeploymentJson, DeploymentPreviewJson};
use crate::text;
use crate::text::{Line, Tone};

#[derive(Debug, clap::Args)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a switch on the command line"
)]
pub struct Args {
    /// The folder that `cdk synth` writes, such as cdk.out
    #[arg(value_name = "APP")]
    folder: PathBuf,
    /// The stacks to deploy with those that they depend on, by name, path or pattern; without any, all
    #[arg(value_name = "STACK")]
    stacks: Vec<String>,
    /// Leave out the stacks that the named ones depend on
    #[arg(long, requires = "stacks")]
    exclusively: bool,
    #[command(flatten)]
    values: ValueFlags,
    /// State that the images, and any files that a command builds, have been published
    #[arg(long)]
    images_published: bool,
    /// Create a change set even for a stack that seems unchanged
    #[arg(long)]
    force: bool,
    /// How many stacks to deploy at once
    #[arg(long, value_name = "COUNT", default_value = "10")]
    concurrency: NonZeroUsize,
    /// Do not work out the changes inside nested stacks, for a template that this fails
    #[arg(long)]
    no_nested_changes: bool,
    /// Leave a stack as it is if its deployment fails
    #[arg(long)]
    disable_rollback: bool,
    #[command(flatten)]
    wait: WaitFlag,
    #[command(flatten)]
    flags: WriteFlags,
    #[command(flatten)]
    timeout: TimeLimit,
}

impl Args {
    fn options(&self) -> Result<DeployOptions, InputError> {
        Ok(DeployOptions {
            app: self.folder.clone(),
            stacks: self.stacks.clone(),
            exclusively: self.exclusively,
            given: self.values.typed().read()?,
            role_arn: self.flags.role_arn.clone(),
            images_published: self.images_published,
            force: self.force,
            wait_if_busy: self.wait.wait_if_busy,
            no_nested_changes: self.no_nested_changes,
            disable_rollback: self.disable_rollback,
            concurrency: self.concurrency,
        })
    }
}

pub async fn run(context: &mut Context, args: Args) -> Outcome {
    let assembly = targets::open_app(context, &args.folder)?;
    // A deployment keeps its own time, so that it can clean up and print its summary.
    let mut deadline = pin!(args.timeout.passed());
    let deployment = tokio::select! {
        prepared = prepare(context, &assembly, &args) => prepared,
        limit = &mut deadline => return Err(timeout::give_up(context, limit)),
    };
    let deployment = deployment.map_err(|error| diff::explain(context, error))?;
    if args.flags.dry_run {
        return print_preview(context, &deployment);
    }

    let has_work = deployment.stacks_to_change().next().is_some();
    if has_work {
        let writable = deployment.check_writable();
        writable.map_err(|error| diff::explain(context, error))?;
        confirm::check_can_agree(context, &args.flags)?;
    }

    let (feed, running) = deployment.run();
    let mut passed_limit = None;
    let time_is_up = async { passed_limit = Some(deadline.await) };
    let showing = async {
        if has_work && context.console.is_interactive && monitor::has_screen(context) {
            return screen::show(context, feed, &args.flags, time_is_up).await;
        }
        tokio::select! {
            printed = lines::print(context, feed, &args.flags) => printed,
            () = time_is_up => Ok(()),
        }
    };
    let (stacks, shown) = tokio::join!(Box::pin(running), Box::pin(showing));

    context.sent = stacks.iter().find_map(|stack| stack.sent);
    shown?;
    print_summary(context, &stacks)?;
    conclude(context, &stacks, passed_limit)
}

async fn prepare(
    context: &mut Context,
    assembly: &Assembly,
    args: &Args,
) -> Result<Deployment, InputError> {
    let options = args.options()?;
    let own = context.aws(None);

    let say = |note: String| context.console.note(&[Line::new(Tone::Warn, note)]);
    Box::pin(Deployment::prepare(&own, assembly, options, say)).await
}

fn print_preview(context: &mut Context, deployment: &Deployment) -> Outcome {
    let stacks = &deployment.stacks;
    if context.is_json() {
        context.console.json(&DeploymentPreviewJson::of(stacks))?;
    } else {
        context.console.print(&output::deployment_preview(stacks))?;
    }
    Ok(Exit::Success)
}

fn print_summary(context: &mut Context, stacks: &[StackProgress]) -> io::Result<()> {
    if context.is_json() {
        context.console.json(&DeploymentJson::of(stacks))
    } else {
        context.console.print(&output::deployment_summary(stacks))
    }
}

/// Decides the exit code. `passed_limit` is the timeout, if that is what stopped the deployment.
fn conclude(
    context: &mut Context,
    stacks: &[StackProgress],
    passed_limit: Option<Duration>,
) -> Outcome {
    let ends = stacks.iter().filter_map(StackProgress::end);
    let unfinished: Vec<&StackEnd> = ends.filter(|end| !end.is_success()).collect();
    if unfinished.is_empty() {
        return Ok(Exit::Success);
    }

    let carry_on = way_on(&unfinished);
    let all = text::count(stacks.len(), "stack");
    let message = format!("{} of {all} did not finish. {carry_on}", unfinished.len());

    // The summary has said what became of each write, so no last one is singled out.
    let has_sent = context.sent.take().is_some();
    if let Some(limit) = passed_limit {
        context.at_timeout = message;
        return Err(timeout::give_up(context, limit));
    }

    let exits: Vec<Exit> = unfinished.into_iter().map(exit_for).collect();
    let exit = if exits.contains(&Exit::Failed) {
        Exit::Failed
    } else if exits.contains(&Exit::NoAnswer) {
        Exit::NoAnswer
    } else if has_sent {
        Exit::Refused.after_a_write()
    } else {
        Exit::Refused
    };
    Err(Stop::new(exit, message))
}

/// Says how to carry on with the stacks that have not finished.
fn way_on(unfinished: &[&StackEnd]) -> String {
    let is_running = |end: &&StackEnd| matches!(end, StackEnd::LeftRunning(_));
    let was_never_created = |end: &&StackEnd| {
        let status = end.operation().and_then(|it| it.tree.status());
        status.is_some_and(Status::was_never_created)
    };

    let mut sentences = Vec::new();
    if unfinished.iter().any(|end| end.is_failure()) {
        sentences.push("Once the causes above are dealt with, deploying again carries on.");
    } else {
        sentences.push("Deploying again carries on.");
    }
    if unfinished.iter().any(was_never_created) {
        sentences.push(
            "It replaces a stack whose creation failed, which takes the consent of a delete.",
        );
    }
    if unfinished.iter().any(is_running) {
        sentences.push("Operations that have begun go on, and --wait-if-busy waits for them.");
    }
    sentences.join(" ")
}

fn exit_for(unfinished: &StackEnd) -> Exit {
    match unfinished {
        StackEnd::Failed(_) | StackEnd::Rejected(_) => Exit::Failed,
        StackEnd::Stopped { error, .. } => Stop::from(*error.clone()).exit,
        _ => Exit::Refused,
    }
}
