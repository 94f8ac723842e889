//! Takes one stack of a deployment from its assets to the end of its operation.
//!
//! Each step returns the stack's end as its error, so that `?` stops there.

use std::sync::Arc;

use tokio::sync::{Semaphore, SemaphorePermit, mpsc, oneshot, watch};

use super::assets::{self, Asset};
use super::prepare::{PreparedStack, Work};
use super::progress::{DeployNews, Question, StackEnd, StackProgress, StackState};
use crate::action::error::Error;
use crate::action::gather::{Goal, propose_afresh, propose_creation};
use crate::action::plan::{Draft, Replacement};
use crate::action::proposal::{Proposal, Toggle};
use crate::action::publish::Publisher;
use crate::action::send::{Sent, protect};
use crate::action::start_wait::StartWait;
use crate::aws::{Aws, ChangeSetType};
use crate::inspect::{self, Environment, InputError};
use crate::model::change::{ChangeSet, Review};
use crate::model::snapshot::{Coverage, Snapshot};
use crate::model::stack::StackId;
use crate::watch::{Focus, Watch};

const NOT_CONFIRMED: &str = "Not confirmed. Nothing was sent.";

/// What the workers of one deployment have in common.
pub(super) struct Shared {
    /// The user's own credentials, from which the publishing roles are assumed.
    pub own: Aws,
    pub publisher: Publisher,
    pub stacks: watch::Sender<Vec<StackProgress>>,
    pub news: mpsc::UnboundedSender<DeployNews>,
    /// A stack holds a turn from its write to the end of its operation, but not while it is asking.
    pub turns: Semaphore,
    pub disable_rollback: bool,
}

pub(super) struct Worker<'a> {
    shared: &'a Shared,
    /// The stack's position in the deployment.
    at: usize,
    aws: Aws,
    environment: Environment,
    needs_protection: bool,
}

/// A write that AWS has accepted, with the turn that its operation runs in.
struct Begun<'a> {
    sent: Sent,
    _turn: SemaphorePermit<'a>,
}

impl<'a> Worker<'a> {
    pub async fn run(shared: &'a Shared, at: usize, stack: PreparedStack) {
        if stack.progress.end().is_some() {
            return;
        }
        let worker = Self {
            shared,
            at,
            aws: stack.progress.aws,
            environment: stack.progress.environment,
            needs_protection: stack.needs_protection,
        };
        let existing = stack.progress.before.map(|it| it.summary.id.clone());
        let (Ok(end) | Err(end)) = worker.bring_up_to_date(stack.work, existing).await;
        worker.set_state(StackState::Ended(end));
    }

    async fn bring_up_to_date(
        &self,
        work: Option<Box<Work>>,
        existing: Option<StackId>,
    ) -> Result<StackEnd, StackEnd> {
        if let Some(work) = work {
            self.get_ready(&work.assets).await?;
            self.delete_failed_creation(&work.draft).await?;
            if let Some(deployed) = self.deploy(work.draft).await? {
                return Ok(StackEnd::Deployed(deployed));
            }
        }

        let Some(stack) = existing.filter(|_| self.needs_protection) else {
            return Ok(StackEnd::Unchanged);
        };
        let proposal = propose_afresh(&self.aws, &stack, Goal::Protect).await?;
        self.confirm_and_send(&proposal).await?;
        Ok(StackEnd::Protected)
    }

    /// Publishes the assets while the stacks that this one depends on are being deployed.
    async fn get_ready(&self, assets: &[Asset]) -> Result<(), StackEnd> {
        let early = async { Ok(self.publish(assets).await) };
        let both = async { tokio::try_join!(early, self.wait_for_dependencies()) };
        let (published, ()) = self.unless_left(both).await??;

        // One of those stacks may have made the bucket, as the CDK's staging stacks do.
        let has_dependencies = !self.shared.stacks.borrow()[self.at].dependencies.is_empty();
        if published.is_err() && has_dependencies {
            return Ok(self.unless_left(self.publish(assets)).await??);
        }
        Ok(published?)
    }

    async fn publish(&self, assets: &[Asset]) -> Result<(), InputError> {
        let Shared { own, publisher, .. } = self.shared;
        self.set_state(StackState::Publishing);
        for note in assets::publish(publisher, own, &self.environment, assets).await? {
            self.tell(DeployNews::Note(note));
        }
        self.set_state(StackState::Waiting);
        Ok(())
    }

    async fn wait_for_dependencies(&self) -> Result<(), StackEnd> {
        let is_decided = |all: &Vec<StackProgress>| {
            let own = &all[self.at];
            own.blocker(all).is_some() || own.waits_for(all).is_empty()
        };
        let mut stacks = self.shared.stacks.subscribe();
        let all = stacks.wait_for(is_decided).await;
        let all = all.expect("the sender outlives the workers");
        match all[self.at].blocker(&all) {
            Some(blocker) => Err(StackEnd::Blocked(blocker.name.clone())),
            None => Ok(()),
        }
    }

    async fn delete_failed_creation(&self, draft: &Draft) -> Result<(), StackEnd> {
        self.set_state(StackState::Planning);
        let replacement = Box::pin(draft.propose_replacement(&self.aws)).await?;
        let Some(Replacement { mut proposal, .. }) = replacement else {
            return Ok(());
        };

        let name = proposal.stack().name();
        let reason = format!("{name} failed to be created, so it is deleted and created again.");
        self.tell(DeployNews::Note(reason));
        proposal.set_role(draft.request.role_arn.clone())?;
        let begun = self.confirm_and_send(&proposal).await?;
        self.follow(&proposal, begun).await?;
        self.set_state(StackState::Planning);
        Ok(())
    }

    /// Returns the operation, or nothing if the change set turns out to be empty.
    async fn deploy(&self, draft: Draft) -> Result<Option<Arc<Snapshot>>, StackEnd> {
        let change_set_type = draft.request.change_set_type;
        let planned = Box::pin(draft.plan(&self.aws, |_| {})).await?;
        if let Some(left_behind) = planned.left_behind {
            self.tell(DeployNews::Note(left_behind));
        }
        let Some(own) = planned.own else {
            return Ok(None);
        };

        let review = planned.review;
        let change_set = review.change_set.as_ref();
        if !change_set.is_some_and(ChangeSet::is_executable) {
            return Err(StackEnd::Rejected(Arc::new(review)));
        }

        let (proposal, begun) = match self.execute(own.stack(), review, change_set_type).await {
            Ok(executed) => executed,
            Err(error @ Error::Unsure(_)) => return Err(error.into()),
            Err(error) => return Err(StackEnd::stopped(error, &own.clean_up(&self.aws).await)),
        };
        let deployed = self.follow(&proposal, begun).await?;

        // This comes last, since a protected stack whose creation fails could not be replaced.
        if self.needs_protection {
            let sent = protect(&self.aws, proposal.stack()).await;
            let aftermath = "The stack was deployed, but has no termination protection.";
            let call = sent.map_err(|error| StackEnd::stopped(error, &aftermath))?;
            self.note_sent(call);
        }
        Ok(Some(deployed))
    }

    async fn execute(
        &self,
        stack: &StackId,
        mut review: Review,
        change_set_type: ChangeSetType,
    ) -> Result<(Proposal, Begun<'a>), Error> {
        if self.needs_protection {
            let note =
                "Once it is deployed, UpdateTerminationProtection protects it from deletion.";
            review.notes.push(note.to_owned());
        }
        let review = Arc::new(review);
        let mut proposal = if change_set_type == ChangeSetType::Create {
            propose_creation(&self.aws, stack, review)
        } else {
            let _hurry = self.aws.budget().hurry();
            propose_afresh(&self.aws, stack, Goal::Execute(review)).await?
        };
        if self.shared.disable_rollback {
            proposal.tick(&Toggle::DisableRollback, "--disable-rollback")?;
        }

        let begun = self.confirm_and_send(&proposal).await?;
        Ok((proposal, begun))
    }

    async fn confirm_and_send(&self, proposal: &Proposal) -> Result<Begun<'a>, Error> {
        let (reply, answer) = oneshot::channel();
        self.set_state(StackState::Asking);
        self.tell(DeployNews::Question(Question {
            position: self.at,
            aws: self.aws.clone(),
            proposal: Box::new(proposal.clone()),
            reply,
        }));
        let declined = |_| Error::Refused(NOT_CONFIRMED.into());
        let confirmed = answer.await.map_err(declined)??;

        self.set_state(StackState::Waiting);
        let Ok(Ok(turn)) = self.unless_left(self.shared.turns.acquire()).await else {
            return Err(Error::Refused(
                "Its turn did not come. Nothing was sent.".into(),
            ));
        };

        self.set_state(StackState::Sending);
        let sent = Box::pin(confirmed.send(&self.aws)).await?;
        self.note_sent(sent.action);
        Ok(Begun { sent, _turn: turn })
    }

    /// Follows the operation that a write has started, and returns it if it did what was proposed.
    async fn follow(
        &self,
        proposal: &Proposal,
        begun: Begun<'_>,
    ) -> Result<Arc<Snapshot>, StackEnd> {
        let sent = &begun.sent;
        let focus = sent.follow.clone().unwrap_or(Focus::Current);
        let mut watch = Watch::start(self.aws.clone(), proposal.stack().as_str(), focus);
        let start = StartWait::begin(&watch);

        let mut latest = None;
        let is_over = |snapshot: &Snapshot| {
            let seen = Arc::new(snapshot.clone());
            self.set_state(StackState::Running(seen.clone()));
            if snapshot.is_awaiting {
                return start.has_run_out();
            }
            latest = Some(seen);
            snapshot.coverage == Coverage::Final || has_plainly_succeeded(snapshot)
        };
        let Ok(ended) = self.unless_left(watch.until(is_over)).await else {
            return Err(StackEnd::LeftRunning(latest));
        };

        let receipt = format!("Before that, {} was sent and accepted.", sent.action);
        let ended = ended.map_err(|error| StackEnd::stopped(error, &receipt))?;
        StartWait::check(&ended).map_err(|error| StackEnd::stopped(error, &receipt))?;
        if proposal.is_achieved_in(&ended) {
            return Ok(ended);
        }
        Err(StackEnd::Failed(
            inspect::name_problems(&watch, &ended).await,
        ))
    }

    /// Awaits `step`, unless the front end has gone or goes meanwhile.
    async fn unless_left<T>(&self, step: impl Future<Output = T>) -> Result<T, StackEnd> {
        tokio::select! {
            biased;
            () = self.shared.news.closed() => Err(StackEnd::NotBegun),
            done = Box::pin(step) => Ok(done),
        }
    }

    fn note_sent(&self, call: &'static str) {
        let stacks = &self.shared.stacks;
        stacks.send_modify(|all| all[self.at].sent = Some(call));
        self.tell(DeployNews::Sent(self.at, call));
    }

    fn set_state(&self, state: StackState) {
        let stacks = &self.shared.stacks;
        stacks.send_modify(|all| all[self.at].state = state.clone());
        self.tell(DeployNews::State(self.at, state));
    }

    fn tell(&self, news: DeployNews) {
        // A front end that has gone is noticed at the next step that can be stopped.
        _ = self.shared.news.send(news);
    }
}

/// Whether the operation has succeeded and every resource in it has been seen to end. A late event
/// can then change nothing, so the stacks that come next need not wait for a last look.
fn has_plainly_succeeded(snapshot: &Snapshot) -> bool {
    let tree = &snapshot.tree;
    snapshot.coverage >= Coverage::Everything
        && tree.has_ended()
        && tree.has_succeeded()
        && tree.nodes.iter().all(|node| node.is_caught_up)
}
