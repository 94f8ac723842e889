//! `cfntop plan` creates a change set and reviews it, and can go on to execute it.

use std::path::PathBuf;

use super::busy::WaitFlag;
use super::context::Context;
use super::execute::{EmptyFlag, ExecuteFlags, execute};
use super::flags::{Format, WriteFlags};
use super::gate::Gate;
use super::progress::review_notes;
use super::stack_settings::SettingFlags;
use super::stop::{Exit, Outcome, Stop};
use super::timeout::TimeLimit;
use super::uploads::{StorageFlags, with_progress};
use super::{changes, diff, replace};
use crate::action::{CreatedChangeSet, Draft, PlanOptions, Planned};
use crate::aws::Aws;
use crate::inspect::{self, InputError, ReadInputs};
use crate::model::change::{ChangeSet, Import};
use crate::output::DraftPreview;
use crate::output::ci::Document;

#[derive(Debug, clap::Args)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a switch on the command line"
)]
pub struct Args {
    #[command(flatten)]
    inputs: diff::Args,
    /// The change set's name
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    storage: StorageFlags,
    /// Existing resources to import, in the AWS CLI's --resources-to-import form
    #[arg(long, value_name = "FILE")]
    import: Option<PathBuf>,
    /// Compare with the live resources too, and revert their drift
    #[arg(long)]
    revert_drift: bool,
    /// Do not work out the changes inside nested stacks, for a template that this fails
    #[arg(long)]
    no_nested_changes: bool,
    #[command(flatten)]
    settings: SettingFlags,
    /// Go on to confirm the change set, execute it and follow the deployment; a stack whose creation failed is deleted first
    #[arg(long)]
    execute: bool,
    /// Leave the stack as it is if the deployment fails
    #[arg(long, requires = "execute")]
    disable_rollback: bool,
    #[command(flatten)]
    on_empty: EmptyFlag,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    wait: WaitFlag,
    #[command(flatten)]
    pub timeout: TimeLimit,
    #[command(flatten)]
    flags: WriteFlags,
}

pub async fn run(context: &mut Context, args: Args) -> Outcome {
    args.gate.refuse_dry_run(&args.flags)?;
    let aws = args.inputs.connect(context);
    let draft = draft(context, &aws, &args).await?;
    if args.flags.dry_run {
        return print_draft(context, &draft);
    }

    if let Some(stack) = &draft.replaces {
        args.gate.check_deletion(stack)?;
    }

    context.at_timeout = "Nothing was deployed, but files may have been uploaded.".into();
    let uploading = Box::pin(draft.upload(&aws));
    let uploaded = with_progress(&mut context.console, &draft.publisher, uploading).await;
    uploaded.map_err(|error| diff::explain(context, error))?;

    let deleted = replace::delete_first(context, &aws, &draft, &args.flags).await?;
    if deleted != Exit::Success {
        return Ok(deleted);
    }

    context.at_timeout = format!(
        "Nothing was deployed. The change set {} may be left behind: `cfntop changes` shows it, \
         and `cfntop discard` deletes it.",
        draft.request.name
    );
    let planned = draft.plan(&aws, review_notes(&mut context.console)).await;
    let Planned { review, own, .. } = planned.map_err(|error| diff::explain(context, error))?;
    let set = review.change_set.as_ref();
    let is_ready = set.is_some_and(ChangeSet::is_executable);

    // In text, the confirmation shows the review itself.
    let reviews = std::slice::from_ref(&review);
    let goes_on = args.execute && is_ready && args.gate.lets_through(reviews);
    if goes_on && context.global.output == Format::Text {
        changes::record(context, reviews);
    } else {
        changes::print(context, &review)?;
    }
    if args.gate.check(context, reviews) != Exit::Success {
        changes::suggest_executing(context, &review, &args.inputs.stack);
        return Ok(Exit::Failed);
    }
    let Some(own) = own else {
        return args.on_empty.outcome();
    };
    if !is_ready {
        return Ok(Exit::Failed);
    }
    if !args.execute {
        changes::suggest_executing(context, &review, &args.inputs.stack);
        return Ok(Exit::Success);
    }

    let flags = ExecuteFlags {
        // The role has gone into the change set.
        write: WriteFlags {
            role_arn: None,
            ..args.flags
        },
        disable_rollback: args.disable_rollback,
    };
    let sent_before = context.sent;
    match execute(context, &aws, review, &flags).await {
        Err(stop) if context.sent == sent_before => Err(account_for(&aws, &own, stop).await),
        outcome => outcome,
    }
}

/// Reads the files before any wait, so that a mistake in them shows at once, and the stack after it.
async fn draft(context: &mut Context, aws: &Aws, args: &Args) -> Result<Draft, Stop> {
    let read = read_inputs(aws, args, args.settings.options()?).await;
    let (inputs, options) = read.map_err(|error| diff::explain(context, error))?;
    args.wait.wait(context, aws, &args.inputs.stack).await?;

    let draft = async { Draft::new(aws, inputs.candidate(aws).await?, options).await };
    let draft = Box::pin(draft).await;
    draft.map_err(|error| diff::explain(context, error))
}

async fn read_inputs(
    aws: &Aws,
    args: &Args,
    settings: PlanOptions,
) -> Result<(ReadInputs, PlanOptions), InputError> {
    let imports = match &args.import {
        Some(path) => Import::parse_all(&path.display().to_string(), &inspect::read_file(path)?)?,
        None => Vec::new(),
    };
    let options = PlanOptions {
        name: args.name.clone(),
        storage: args.storage.storage(),
        imports,
        revert_drift: args.revert_drift,
        no_nested_changes: args.no_nested_changes,
        role_arn: args.flags.role_arn.clone(),
        may_replace: args.execute,
        ..settings
    };
    options.check()?;

    let inputs = args.inputs.inputs().for_plan(aws).await?;
    Ok((inputs, options))
}

fn print_draft(context: &mut Context, draft: &Draft) -> Outcome {
    let preview = DraftPreview::of(draft);
    if context.is_json() {
        context.console.json(&preview)?;
    } else if context.is_markdown() {
        context
            .console
            .print_markdown(&Document::of_lines(&preview.lines()))?;
    } else {
        context.console.print(&preview.lines())?;
    }
    Ok(Exit::Success)
}

/// Adds what became of the change set to the reason why it was not executed.
async fn account_for(aws: &Aws, own: &CreatedChangeSet, mut stop: Stop) -> Stop {
    // Only a refusal or an interruption is sure to have sent nothing.
    let clean_up = if stop.exit == Exit::Refused {
        own.clean_up(aws).await
    } else {
        own.leave("`cfntop changes` shows its state.")
    };

    stop.message = format!("{} {clean_up}", stop.message);
    stop
}
