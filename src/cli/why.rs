//! `cfntop why`

use serde_json::json;

use super::{Context, Exit, Outcome};
use crate::poll::{Focus, Poller, Reach, Snapshot};
use crate::present::{self, Section};
use crate::stack::{Evidence, Time};
use crate::text::Line;
use crate::{inspect, report};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The stack's name or ARN
    stack: String,
    /// Go by the stacks' events alone: no logs, ECS, CloudTrail, hook or validation results
    #[arg(long)]
    no_evidence: bool,
}

pub async fn run(context: &mut Context, args: Args) -> Outcome {
    let aws = context.aws(Some(&args.stack));
    let mut poller = Poller::start(aws.clone(), &args.stack, Focus::Current);
    poller.learn();
    let has_answer = |snapshot: &Snapshot| snapshot.reach >= Reach::Failures && !snapshot.diagnosis.causes.is_empty();
    let early = poller.until(|snapshot| has_answer(snapshot) || snapshot.reach >= Reach::Suspects).await?;
    // The first causes are shown at once, and their section stays open while the tree is checked for more.
    let mut shown = Vec::new();
    if !context.is_json() {
        context.console.print(&[present::headline(&early.tree, aws.now())])?;
        if let Some(causes) = present::findings(&early).into_iter().next().filter(|_| has_answer(&early)) {
            shown = Section::new(causes.title, causes.tone, causes.entries).lines();
        }
        context.console.print(&shown)?;
    }
    let whole = poller.reach(needed_for_aftermath(&early)).await?;
    drop(poller);
    if !context.is_json() {
        let mut rest = explanation(&whole, aws.now());
        for line in &shown {
            rest.iter().position(|other| other == line).map(|at| rest.remove(at));
        }
        context.console.print(&rest)?;
    }
    let evidence = if args.no_evidence { Vec::new() } else { inspect::all_evidence(&aws, &whole, true).await };
    let place = context.place(&args.stack);
    conclude(context, &whole, &evidence, &place, aws.now())
}

/// What an ended operation left behind can be in any of its stacks.
fn needed_for_aftermath(snapshot: &Snapshot) -> Reach {
    let is_stuck = snapshot.tree.status().is_some_and(|status| status.is_failed());
    if snapshot.tree.has_ended() && !is_stuck { Reach::Everything } else { Reach::Suspects }
}

/// What the events say.
pub(super) fn explanation(snapshot: &Snapshot, now: Time) -> Vec<Line> {
    present::findings(snapshot)
        .iter()
        .chain(&present::waiting_for(&snapshot.tree, now))
        .flat_map(Section::lines)
        .collect()
}

/// Prints what follows the explanation, or in JSON the whole answer.
pub(super) fn conclude(
    context: &mut Context,
    snapshot: &Snapshot,
    evidence: &[Evidence],
    place: &[String],
    now: Time,
) -> Outcome {
    if context.is_json() {
        let mut answer = report::diagnosis_json(snapshot, now);
        answer.insert("evidence".into(), json!(evidence));
        context.console.json(&answer)?;
    } else {
        let sections = [present::evidence_section(evidence), present::next_step(snapshot, place)];
        context.console.print(&sections.iter().flatten().flat_map(Section::lines).collect::<Vec<_>>())?;
    }
    Ok(Exit::Success)
}
