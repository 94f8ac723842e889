//! Decides whether an action is allowed now, and reads what its preview must show.

use std::sync::Arc;

use super::answer::{Answer, AnswerGoal};
use super::empty::BlockingBuckets;
use super::error::Error;
use super::proposal::{Action, Choice, Proposal, Toggle, undeleted};
use crate::aws::Aws;
use crate::inspect::{self, ExportsInUse};
use crate::model::change::{ChangeSet, Review};
use crate::model::names::Names;
use crate::model::snapshot::{Coverage, Snapshot};
use crate::model::stack::{
    History, Operation, Problem, Remedy, StackDetails, StackId, Status, Tree,
};
use crate::watch::{Focus, Watch};

/// What the user wants done.
#[derive(Clone, Debug)]
pub enum Goal {
    /// Continue a stuck rollback past its blockers.
    Continue,
    /// Continue a stuck rollback, or start one.
    Recover,
    Cancel,
    Delete,
    Execute(Arc<Review>),
    DeleteChangeSet(Box<ChangeSet>),
    Answer(AnswerGoal),
    /// Switch termination protection on.
    Protect,
}

/// Reads the stack afresh and proposes `goal`, with only what the service demands ticked.
pub async fn propose(aws: &Aws, watch: &mut Watch, goal: Goal) -> Result<Proposal, Error> {
    let stack = RootStack::read(aws, watch).await?;
    propose_for(stack, aws, watch, goal).await
}

/// Proposes `goal` for a stack that nobody is following. Its first reading is fresh, and so is
/// not repeated.
pub(super) async fn propose_afresh(
    aws: &Aws,
    stack: &StackId,
    goal: Goal,
) -> Result<Proposal, Error> {
    let mut watch = Watch::start(aws.clone(), stack.as_str(), Focus::Current);
    let is_described =
        |seen: &Snapshot| seen.details.is_some() || seen.coverage > Coverage::Failures;
    let seen = watch
        .until(|seen| seen.coverage >= Coverage::Failures && is_described(seen))
        .await?;

    let stack = match seen.details.as_deref() {
        Some(details) if details.summary.root.is_none() => {
            RootStack::new(seen.clone(), details.clone())
        }
        Some(_) | None => RootStack::read(aws, &mut watch).await?,
    };
    propose_for(stack, aws, &mut watch, goal).await
}

/// Proposes to execute the change set that creates `stack`, and reads nothing. The preview rests on
/// the stack having no past, and that is checked like any other before the write is sent.
pub(super) fn propose_creation(aws: &Aws, stack: &StackId, review: Arc<Review>) -> Proposal {
    let mut history = History::new(stack.clone());
    history.described = Some(Status::ReviewInProgress);
    let tree = Tree::build(&history, Operation::default(), None);

    let mut choices = Vec::new();
    if review.may_disable_rollback() {
        choices.push(Choice {
            toggle: Toggle::DisableRollback,
            ticked: false,
        });
    }
    Proposal {
        seen: Arc::new(Snapshot::at_rest(tree, Names::default(), aws.now())),
        action: Action::Execute(review),
        choices,
        role: None,
    }
}

async fn propose_for(
    stack: RootStack,
    aws: &Aws,
    watch: &mut Watch,
    goal: Goal,
) -> Result<Proposal, Error> {
    match goal {
        Goal::Protect => Ok(stack.proposal(Action::Protect, Vec::new())),
        Goal::Continue | Goal::Recover if stack.remedy == Remedy::ContinueRollback => {
            Ok(stack.continue_rollback())
        }
        Goal::Continue => Err(stack.not_now("no rollback is stuck")),
        Goal::Recover => stack.roll_back(aws, watch).await,
        Goal::Cancel => stack.cancel(),
        Goal::Delete => Box::pin(stack.delete(aws)).await,
        Goal::Answer(goal) => Box::pin(stack.answer(aws, watch, goal)).await,
        Goal::Execute(review) => stack.execute(review),
        Goal::DeleteChangeSet(set) => Ok(stack.proposal(Action::DeleteChangeSet(set), Vec::new())),
    }
}

/// Proposes `goal` as a dialog opens with it. What blocks a continued rollback or a delete starts
/// ticked, and forcing a rollback is offered only where naming its blockers cannot work.
pub async fn offer(aws: &Aws, watch: &mut Watch, goal: Goal) -> Result<Proposal, Error> {
    let passes_blockers = matches!(goal, Goal::Continue | Goal::Delete);
    let mut proposal = propose(aws, watch, goal).await?;
    if passes_blockers {
        proposal.tick_resources();
    }

    let offers_force = passes_blockers && proposal.seen.diagnosis.needs_force();
    if matches!(proposal.action, Action::ContinueRollback) && !offers_force {
        let choices = &mut proposal.choices;
        choices.retain(|choice| choice.toggle != Toggle::Force);
    }
    Ok(proposal)
}

/// Proposes a rollback's `goal` for the root of the stack that `watch` follows. If that is a
/// nested stack, `on_redirect` is told of it and of its root, and `watch` moves to the root.
pub async fn propose_at_root(
    aws: &Aws,
    watch: &mut Watch,
    goal: Goal,
    on_redirect: impl FnOnce(&StackId, &StackId),
) -> Result<Proposal, Error> {
    match propose(aws, watch, goal.clone()).await {
        Err(Error::Nested { stack, root }) => {
            on_redirect(&stack, &root);
            *watch = Watch::start(aws.clone(), root.as_str(), Focus::Current);
            propose(aws, watch, goal).await
        }
        proposed => proposed,
    }
}

/// A root stack as it has just been read.
struct RootStack {
    seen: Arc<Snapshot>,
    details: StackDetails,
    status: Status,
    remedy: Remedy,
}

impl RootStack {
    async fn read(aws: &Aws, watch: &mut Watch) -> Result<Self, Error> {
        // A refresh covers the paths to the failures that are known, so those are found first.
        let first = watch.until_covered(Coverage::Failures).await?;
        watch.refresh();
        let (details, seen) = tokio::try_join!(
            aws.describe(first.tree.id().as_str()),
            watch.until_covered(Coverage::Failures)
        )?;

        let details = aws.with_existing_ancestors(details).await;
        let seen = inspect::name_problems(watch, &seen).await;
        let stack = seen.tree.id();
        if let Some(root) = details.summary.root.clone().filter(|root| root != stack) {
            let stack = stack.clone();
            return Err(Error::Nested { stack, root });
        }
        if seen.tree.operation.next.is_some() || stack != first.tree.id() {
            let reason = format!("{} has moved on to another operation.", stack.name());
            return Err(Error::Moved(reason));
        }
        Ok(Self::new(seen, details))
    }

    fn new(seen: Arc<Snapshot>, details: StackDetails) -> Self {
        let status = seen
            .tree
            .status()
            .unwrap_or(&details.summary.status)
            .clone();
        Self {
            remedy: Remedy::of(&status, details.express),
            status,
            seen,
            details,
        }
    }

    fn id(&self) -> &StackId {
        self.seen.tree.id()
    }

    fn not_now(&self, consequence: &str) -> Error {
        Error::NotNow {
            situation: format!("{} is {}, so {consequence}", self.id().name(), self.status),
            remedy: self.remedy,
        }
    }

    fn proposal(&self, action: Action, toggles: Vec<Toggle>) -> Proposal {
        let mut choices = Vec::new();
        for toggle in toggles {
            // A stack that stopped with its rollback disabled takes no other kind of update.
            let ticked = toggle == Toggle::DisableRollback && self.remedy == Remedy::RollBack;
            choices.push(Choice { toggle, ticked });
        }

        // A preview also lists resources that the operation has not touched.
        let mut names = Names::clone(&self.seen.names);
        if let Some(holdings) = action.holdings() {
            names.merge(&holdings.names);
        }

        Proposal {
            seen: Arc::new(self.seen.with_names(Arc::new(names))),
            action,
            choices,
            role: None,
        }
    }

    fn continue_rollback(&self) -> Proposal {
        let mut toggles = Vec::new();
        for blocker in &self.seen.diagnosis.blockers {
            if blocker.skip_name.is_some() {
                toggles.push(Toggle::Skip(blocker.clone()));
            }
        }
        toggles.push(Toggle::Force);

        self.proposal(Action::ContinueRollback, toggles)
    }

    async fn roll_back(&self, aws: &Aws, watch: &mut Watch) -> Result<Proposal, Error> {
        if self.remedy != Remedy::RollBack {
            return Err(self.not_now("there is no rollback to start or continue"));
        }

        let created = inspect::created_since_stable(aws, watch).await?;
        let action = Action::RollBack {
            created: created.holdings,
            deletes_stack: created.was_never_stable,
        };
        Ok(self.proposal(action, vec![Toggle::DeleteRetained]))
    }

    fn cancel(&self) -> Result<Proposal, Error> {
        if self.remedy != Remedy::WaitOrCancel {
            return Err(self.not_now("there is no update to cancel"));
        }
        Ok(self.proposal(Action::Cancel, Vec::new()))
    }

    async fn delete(&self, aws: &Aws) -> Result<Proposal, Error> {
        // Creation is the only operation that a delete can interrupt.
        let is_busy = self.status.is_busy() && self.status != Status::CreateInProgress;
        if is_busy || self.remedy == Remedy::Gone {
            return Err(self.not_now("it cannot be deleted"));
        }
        if self.details.termination_protection {
            return Err(Error::Refused(format!(
                "{} has termination protection, which covers its nested stacks too. cfntop never \
                 switches it off: its owner can, with \
                 `aws cloudformation update-termination-protection`.",
                self.id().name()
            )));
        }

        let (holdings, exports) = inspect::holdings_and_exports(aws, &self.details).await?;
        if !exports.importers.is_empty() {
            return Err(self.blocked_by(&exports));
        }

        let is_stuck = matches!(self.status, Status::DeleteFailed | Status::RollbackFailed);
        let buckets = if is_stuck {
            BlockingBuckets::among(aws, undeleted(&self.seen).collect(), &holdings).await
        } else {
            BlockingBuckets::default()
        };

        let mut toggles = Vec::new();
        if self.remedy == Remedy::RetryDelete {
            let retainable = undeleted(&self.seen).filter(|failure| self.can_retain(failure));
            toggles.extend(retainable.cloned().map(Toggle::Retain));
        }
        for bucket in buckets.emptiable {
            toggles.push(Toggle::Empty(Box::new(bucket)));
        }
        if self.remedy == Remedy::RetryDelete {
            toggles.push(Toggle::Force);
        }

        let action = Action::Delete {
            holdings,
            kept_buckets: buckets.kept,
            may_have_importers: exports.is_incomplete,
        };
        Ok(self.proposal(action, toggles))
    }

    fn blocked_by(&self, exports: &ExportsInUse) -> Error {
        let mut uses = Vec::new();
        for (export, importers) in &exports.importers {
            uses.push(format!("{export} by {}", importers.join(", ")));
        }
        Error::Refused(format!(
            "{} cannot be deleted while its exports are imported: {}. Delete those stacks first, \
             or update them not to import. Nothing was sent.",
            self.id().name(),
            uses.join("; ")
        ))
    }

    async fn answer(
        mut self,
        aws: &Aws,
        watch: &mut Watch,
        goal: AnswerGoal,
    ) -> Result<Proposal, Error> {
        // The resource can be in any nested stack that is running.
        let seen = watch.until_covered(Coverage::Suspects).await?;
        self.seen = inspect::name_diagnosis(watch, &seen).await;

        let answer = Answer::prepare(aws, &self.seen, goal).await?;
        Ok(self.proposal(Action::Answer(Box::new(answer)), vec![Toggle::Fail]))
    }

    /// The service takes a retain list only for a stack in `DELETE_FAILED`, and a nested stack
    /// that is already being deleted cannot be kept.
    fn can_retain(&self, failure: &Problem) -> bool {
        let tree = &self.seen.tree;
        let Some((holder, resource)) = tree.resource(&failure.stack, &failure.logical_id) else {
            return false;
        };

        let child = tree.child(resource);
        let child_status = child.and_then(|child| child.stack.present_status.as_ref());
        holder.stack.present_status == Some(Status::DeleteFailed)
            && !child_status.is_some_and(Status::is_busy)
    }

    fn execute(&self, review: Arc<Review>) -> Result<Proposal, Error> {
        let Some(set) = &review.change_set else {
            return Err(Error::Refused("A prediction cannot be executed.".into()));
        };
        if let Some(reason) = set.why_not_executable() {
            let message = format!("{} cannot be executed: {reason}", set.name);
            return Err(Error::Refused(message));
        }
        if !self.remedy.allows_updates() || set.stack_id != self.id().as_str() {
            return Err(self.not_now("this change set cannot be executed"));
        }

        let mut toggles = Vec::new();
        if review.may_disable_rollback() {
            toggles.push(Toggle::DisableRollback);
        }
        Ok(self.proposal(Action::Execute(review), toggles))
    }
}
