//! What the tests, benchmarks and examples use. It is no stable interface.
//!
//! Items are listed one by one, so that the compiler reports the rest when it is dead.

pub mod action {
    pub use crate::action::{
        Action, AnswerGoal, CleanUp, Consent, CreatedChangeSet, DeployNews, DeployOptions,
        Deployment, Draft, Error, Goal, PlanOptions, Proposal, Publisher, Sent, StackProgress,
        Upload, plan_parameters, propose, propose_stop,
    };
}

pub mod assembly {
    pub use crate::assembly::{Assembly, FileSource, Packaging, SourceFinder, StackAddress};
}

pub mod aws {
    pub use crate::aws::{
        Aws, DESCRIBE_EVENTS, ErrorKind, KnownEvents, Object, Priority, Settings, Tries, Write,
        parse_ini,
    };
}

pub mod cli {
    pub use crate::cli::{Cli, Console, Exit, GitHubStep, demo_scope, run};
}

pub mod config {
    pub use crate::config::Config;
}

pub mod demo {
    pub use crate::demo::{
        ACCOUNT, Again, Bucket, Call, CallOutcome, Cloud, DEFAULT_REGIONS, Delivery, EventTruth,
        Network, Outcome, REGION, Response, SECRET, Scenario, Shape, Simulator, StackTruth,
        StoredObject, Truth, VersionKind, Versions,
    };
}

pub mod inspect {
    pub use crate::inspect::{
        Access, Candidate, Content, OutsideLinks, Purpose, dependencies, each_page, review,
    };
}

pub mod model {
    pub use crate::model::ResourcePath;

    pub mod answer {
        pub use crate::model::answer::{Addressee, ResponseUrl, UrlError};
    }

    pub mod change {
        pub use crate::model::change::{
            AppContext, Change, ChangeAction, ChangeSetFailure, Contents, Detail, Difference, Fact,
            Facts, Fate, Given, Import, Need, Question, Replacement, Review, Schema, choose,
            predict,
        };
    }

    pub mod completion {
        pub use crate::model::completion::Completion;
    }

    pub mod incident {
        pub use crate::model::incident::Incident;
    }

    pub mod inventory {
        pub use crate::model::inventory::{
            Absence, Inventory, PlaceState, PlaceStatus, Root, StackKey,
        };
    }

    pub mod names {
        pub use crate::model::names::{Constructs, Names};
    }

    pub mod scope {
        pub use crate::model::scope::{Origin, Regions, Scope, Target, fits_pattern};
    }

    pub mod secrets {
        pub use crate::model::secrets::{MASK, Secrets};
    }

    pub mod snapshot {
        pub use crate::model::snapshot::{Coverage, Snapshot, TroubleKind};
    }

    pub mod stack {
        pub use crate::model::stack::{
            EventLog, LogEnd, NESTED_STACK, Output, Parameter, ProblemSource, Reason,
            ResourceSummary, StackDetails, StackId, StackSummary, Status, TakenName, Time,
            Timeline, Urgency, Wait, advice, estimate,
        };
    }

    pub mod stack_set {
        pub use crate::model::stack_set::{
            Grouping, Instance, InstanceStatus, SetCoverage, SetTarget,
        };
    }

    pub mod template {
        pub use crate::model::template::{Booleans, Document, Location, Template};
    }
}

pub mod output {
    pub use crate::output::{
        Folding, Section, Waterfall, findings, review, review_as, short_status, timeline,
        type_within, waiting_in, yaml,
    };

    pub mod ci {
        pub use crate::output::ci::{COMMENT_BYTES, review_document};
    }

    pub mod json {
        pub use crate::output::json::DiagnosisJson;
    }

    pub mod report {
        pub use crate::output::report::{Replay, ReportJson, markdown};
    }
}

pub mod text {
    pub use crate::text::{
        Line, Look, Palette, Tone, is_active, json_line, shell_command, shorten_among,
        shorten_name, without_runner_commands,
    };
}

pub mod tui {
    pub use crate::tui::{App, Deploying, Effect, Ending, Options, Start, run};

    pub mod input {
        pub use crate::tui::input::Input;
    }

    pub mod keys {
        pub use crate::tui::keys::bindings;
    }
}

pub mod watch {
    pub use crate::watch::{Feed, Focus, InventoryWatch, SetFocus, SetWatch, Visibility, Watch};
}
