//! The only way to AWS, which turns the SDK's types and errors into ours.
//!
//! [`Aws`] is a handle for one profile in one region. Behind it, a registry keeps one identity for
//! each profile, and one budget for each account and region.

mod call;
mod convert;
mod handle;
mod identity;
mod lock;
mod permit;
mod places;
mod registry;
mod services;
mod session;
mod settings;
mod transport;

pub use handle::Aws;
pub use identity::files::{no_such_profile, profile_names};
pub use identity::ini::parse as parse_ini;
pub use permit::{Permit, Precondition, WriteError};
pub use places::{Answers, Place, PlaceError, ask_each};
pub use services::bucket::{KeyFailure, OwnedBucket, VersionMarker, VersionPage};
pub use services::drift::Detection;
pub use services::evidence::Findings;
pub use services::exports::Export;
#[cfg(feature = "services")]
pub use services::handler_requests::LoggedRequest;
pub use services::known_events::KnownEvents;
pub use services::new_change_set::{ChangeSetType, NewChangeSet, TemplateSource};
pub use services::object::{Destination, Object};
pub use services::stack_sets::{ResultFilter, STOP_SET_OPERATION, Tries};
pub use services::stacks::{DESCRIBE_STACKS, LIST_STACKS};
pub use services::template_cache::Revision;
pub use services::writes::{Request, Write};
pub use settings::{DEFAULT_PROFILE, Settings};
pub use transport::budget::{DESCRIBE_EVENTS, Priority, RATES};
pub use transport::error::{AwsError, ErrorKind};
pub use transport::gate::account_in;
pub use transport::paging::{Page, all_pages, each_page};
pub use transport::retry::{PATIENCE, Retry};

use convert::{present, time};
use session::Session;
