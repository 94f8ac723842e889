//! Answers that take several calls, combined into a model. Nothing here writes.

mod access;
mod account;
mod app_prediction;
mod app_stack;
mod buckets;
mod candidate;
mod change_set_list;
mod content;
mod definition;
mod dependencies;
mod drift;
mod evidence;
mod exports;
mod failed_change_set;
mod history;
mod holdings;
mod incident;
mod inputs;
mod mark;
mod names;
mod operation;
mod origin;
mod owner;
mod predict;
mod progress;
mod retained;
mod review;
mod stack_sets;
mod taken_name;
mod waiter;

pub use access::{Access, Environment, Purpose};
pub use account::{each_page, hint_for};
pub use app_prediction::{AppPrediction, StackPrediction, Unpredicted, predict_app};
pub use app_stack::AppStackInputs;
pub use buckets::{BucketContents, FullBucket, full_bucket};
pub use candidate::{Candidate, InputError, read_file};
pub use change_set_list::follow_change_sets;
pub use content::{Content, OutsideLinks, changed_meanwhile};
pub use definition::{FindError, Found, definition, find_resource};
pub use dependencies::dependencies;
pub use drift::{NamedDrift, drift};
pub use evidence::{Logs, all_evidence, evidence};
pub use exports::{ExportsInUse, Importers, holdings_and_exports, importers};
pub use failed_change_set::{explain_change_set, newest_failed_change_set};
pub use history::history;
pub use holdings::{Holding, Holdings, created_since_stable};
pub use incident::incident;
pub use inputs::{Inputs, ReadInputs, TypedValues};
pub use mark::Mark;
pub use names::{name_diagnosis, name_diagnosis_quickly, name_problems};
pub use operation::{read_to_the_end, read_whole, whole_operation};
pub use origin::{ask_for_caller, known_origin, origin};
pub use owner::owner;
pub use predict::predict;
pub use progress::{StacksRead, read_tree, with_progress};
pub use retained::import_list;
pub use review::{review, verdict};
pub use stack_sets::{
    FoundSet, ListedSet, MemberStack, find_set, list_sets, member_stack, set_findings,
    sort_by_urgency,
};
pub use waiter::WaitDefinition;
