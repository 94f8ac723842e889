//! Every write, and every rule about which write is allowed, for both front ends.
//!
//! A [`Proposal`] holds all that a preview shows. [`Confirmed`] is a proposal with the user's
//! consent, and sending consumes it. This is also the only place that issues the permits without
//! which no write leaves the process.

mod accepted;
mod answer;
mod change_sets;
mod deliver;
mod deploy;
mod editable;
mod empty;
mod error;
mod gather;
mod plan;
mod preconditions;
mod proposal;
mod publish;
mod readiness;
mod rounds;
mod send;
mod start_wait;
mod stop_set;

pub use accepted::AcceptedWrite;
pub use answer::{Answer, AnswerGoal, Route};
pub use change_sets::{ChangeSetCandidates, choose_change_set, find_change_set, named_change_set};
pub use deploy::{
    DeployFeed, DeployNews, DeployOptions, Deployment, PreparedStack, Question, StackEnd,
    StackProgress, StackState, WhyPlanned, Work,
};
pub use editable::editable_stack;
pub use empty::{Emptying, KeptBucket};
pub use error::{Error, Missing};
pub use gather::{Goal, offer, propose, propose_at_root};
pub use plan::{
    CleanUp, CreatedChangeSet, Draft, PlanOptions, Planned, Replacement, Storage, plan_parameters,
};
pub use proposal::{Action, Choice, Proposal, Toggle};
pub use publish::{Publisher, Upload, UploadProgress};
pub use readiness::{is_absent, wait_until_idle};
pub use rounds::Rounds;
pub use send::{Confirmed, Consent, Sent};
pub use start_wait::StartWait;
pub use stop_set::{StopProposal, is_set_read_only, propose_stop};
