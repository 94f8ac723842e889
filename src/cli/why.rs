//! `cfntop why`

use serde_json::{Map, Value, json};

use super::{Context, Exit, Outcome};
use crate::poll::{Focus, Poller, Reach, Snapshot};
use crate::present::{self, Section};
use crate::stack::{Failure, Reason, Remedy, Source};
use crate::text::Line;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The stack's name or ARN
    stack: String,
}

pub async fn run(context: &mut Context, args: Args) -> Outcome {
    let aws = context.aws(Some(&args.stack));
    let mut poller = Poller::start(aws.clone(), &args.stack, Focus::Current);
    if context.is_json() {
        let early = poller.reach(Reach::Suspects).await?;
        let snapshot = poller.reach(needed_for_aftermath(&early)).await?;
        context.console.json(&diagnosis_json(&snapshot))?;
        return Ok(Exit::Success);
    }
    // The first causes are shown at once, while the rest of the tree is checked for more.
    let has_answer = |snapshot: &Snapshot| snapshot.reach >= Reach::Failures && !snapshot.diagnosis.causes.is_empty();
    let early = poller.until(|snapshot| has_answer(snapshot) || snapshot.reach >= Reach::Suspects).await?;
    let shown: Vec<Section> = present::findings(&early)
        .into_iter()
        .map(|section| Section { remarks: Vec::new(), ..section })
        .take(2)
        .collect();
    context.console.print(&[present::headline(&early.tree, aws.now())])?;
    print(context, &shown)?;

    let whole = poller.reach(needed_for_aftermath(&early)).await?;
    let mut rest = present::findings(&whole);
    for section in &mut rest {
        if let Some(earlier) = shown.iter().find(|earlier| earlier.title == section.title) {
            section.entries.retain(|entry| !earlier.entries.contains(entry));
            section.title = "Also";
        }
    }
    rest.retain(|section| !section.entries.is_empty() || !section.remarks.is_empty());
    rest.extend(present::waiting_for(&whole.tree, aws.now()));
    rest.extend(present::next_step(&whole, &context.place(&args.stack)));
    print(context, &rest)?;
    Ok(Exit::Success)
}

/// What an ended operation left behind can be in any of its stacks.
fn needed_for_aftermath(snapshot: &Snapshot) -> Reach {
    let is_stuck = snapshot.tree.status().is_some_and(|status| status.is_failed());
    if snapshot.tree.has_ended() && !is_stuck { Reach::Everything } else { Reach::Suspects }
}

fn print(context: &mut Context, sections: &[Section]) -> std::io::Result<()> {
    context.console.print(&sections.iter().flat_map(Section::lines).collect::<Vec<Line>>())
}

fn failure_json(failure: &Failure) -> Value {
    let Reason { code, text } = Reason::unwrap(&failure.reason);
    json!({
        "path": failure.path,
        "resource_type": Some(&failure.resource_type).filter(|known| !known.is_empty()),
        "reason": failure.reason,
        "error_code": code,
        "message": text,
        "physical_id": failure.physical_id,
        "stack_id": failure.stack.as_str(),
    })
}

pub fn diagnosis_json(snapshot: &Snapshot) -> Map<String, Value> {
    let (tree, found) = (&snapshot.tree, &snapshot.diagnosis);
    let list = |failures: &[Failure]| failures.iter().map(failure_json).collect::<Vec<_>>();
    let blockers = found.blockers.iter().map(|blocker| {
        let mut entry = failure_json(&blocker.failure);
        entry["skip_name"] = json!(blocker.skip_name);
        entry
    });
    let running = tree.running().filter(|_| !tree.has_ended()).map(|(node, resource)| {
        let since = resource.latest_run().map(|(began, _)| began);
        json!({ "path": node.path_of(&resource.logical_id), "resource_type": resource.resource_type, "since": since })
    });
    let stacks_own = found.causes.iter().find(|cause| cause.source == Source::Stack).map(|cause| match &*cause.path {
        "" => cause.reason.to_string(),
        path => format!("{path}: {}", cause.reason),
    });
    let last_word = || {
        tree.root().stack.own.iter().rev().find_map(|step| step.event.reason.as_deref()).filter(|_| tree.has_failed())
    };
    let json = json!({
        "stack_id": tree.id().as_str(),
        "status": tree.status().map(|status| status.as_str()),
        "reason": stacks_own.as_deref().or_else(last_word),
        "root_causes": found.root_causes().map(failure_json).collect::<Vec<_>>(),
        "rollback_blockers": blockers.collect::<Vec<_>>(),
        "cancelled": found.cancelled,
        "skipped": list(&found.skipped),
        "leaked": list(&found.leaked),
        "retained": list(&found.retained),
        "waiting_for": running.collect::<Vec<_>>(),
        "next_step": tree.status().map(|status| Remedy::of(status, snapshot.is_express()).explanation()),
    });
    match json {
        Value::Object(fields) => fields,
        _ => unreachable!("built as an object"),
    }
}
