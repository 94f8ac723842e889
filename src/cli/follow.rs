//! Prints an operation's events as they arrive, each once, and then its outcome.

use std::io;
use std::sync::Arc;

use chrono::TimeDelta;

use super::context::Context;
use super::stop::{Exit, Stop};
use crate::action::{Sent, StartWait};
use crate::inspect;
use crate::model::event_stream::EventStream;
use crate::model::names::Names;
use crate::model::snapshot::{Coverage, Snapshot, Trouble, TroubleKind};
use crate::output::json::FollowLine;
use crate::output::{self, Section};
use crate::text::{self, Line, Tone};
use crate::watch::Watch;

/// Failing reads are not worth a line until they have lasted this long.
const LONGEST_UNMENTIONED_TROUBLE: TimeDelta = TimeDelta::seconds(10);

#[derive(Default)]
pub struct Follower {
    events: EventStream,
    trouble_notes: TroubleNotes,
}

impl Follower {
    /// Makes a follower for what happens after `seen`.
    pub fn after(seen: &Snapshot) -> Self {
        Self {
            events: EventStream::after(seen),
            trouble_notes: TroubleNotes::default(),
        }
    }

    /// Prints events until `is_over` accepts a snapshot, and returns that one.
    pub async fn follow(
        &mut self,
        context: &mut Context,
        watch: &mut Watch,
        is_over: impl Fn(&Snapshot) -> bool,
    ) -> Result<Arc<Snapshot>, Stop> {
        if shows_names(context) {
            watch.read_every_name();
        }

        let mut printed = Ok(());
        let print = |snapshot: &Snapshot| {
            self.trouble_notes
                .mention(context, snapshot.trouble.as_ref());
            printed = self.print_events(context, snapshot, &Line::default());
            printed.is_err() || is_over(snapshot)
        };
        let snapshot = watch.until(print).await?;
        printed?;
        Ok(inspect::name_problems(watch, &snapshot).await)
    }

    /// Follows the operation that a write has started, to its end or until `is_enough`.
    pub async fn follow_write(
        &mut self,
        context: &mut Context,
        watch: &mut Watch,
        sent: &Sent,
        is_enough: impl Fn(&Snapshot) -> bool,
    ) -> Result<Arc<Snapshot>, Stop> {
        if let Some(focus) = &sent.follow {
            watch.focus(focus.clone());
        }
        let start = StartWait::begin(watch);
        context.console.awaiting("the stack to begin its operation");

        let is_over = |snapshot: &Snapshot| {
            if snapshot.is_awaiting {
                return start.has_run_out();
            }
            snapshot.coverage == Coverage::Final || is_enough(snapshot)
        };
        let snapshot = self.follow(context, watch, is_over).await?;
        StartWait::check(&snapshot)?;
        Ok(snapshot)
    }

    /// Prints the events that have not been printed yet. In text, each begins with `label`.
    pub fn print_events(
        &mut self,
        context: &mut Context,
        snapshot: &Snapshot,
        label: &Line,
    ) -> io::Result<()> {
        context.console.following(snapshot);
        if snapshot.is_awaiting {
            return Ok(());
        }
        let events = self.events.take_new(snapshot).into_iter();
        if context.is_json() {
            let lines =
                events.map(|(node, event)| text::json_line(&FollowLine::event(node, event)));
            context.console.print_raw(&lines.collect::<String>())
        } else {
            let names = if shows_names(context) {
                snapshot.names.clone()
            } else {
                Arc::new(Names::logical_ids())
            };
            let lines = events.map(|(node, event)| output::event_line(node, event, &names));
            let lines = lines.map(|line| label.clone().then(line));
            context.console.print_whole(&lines.collect::<Vec<_>>())
        }
    }
}

/// A person at a terminal reads names in the lines of events, and a script reads paths.
fn shows_names(context: &Context) -> bool {
    context.console.is_terminal() && !context.is_json()
}

/// Says when AWS stops answering and when it answers again.
#[derive(Default)]
pub struct TroubleNotes {
    /// The trouble that was last mentioned, while it lasts.
    mentioned: Option<Trouble>,
    /// What each note begins with.
    prefix: String,
}

impl TroubleNotes {
    /// Makes the notes about one of several places.
    pub fn about(place: &str) -> Self {
        Self {
            mentioned: None,
            prefix: format!("{place}: "),
        }
    }

    pub fn mention(&mut self, context: &mut Context, trouble: Option<&Trouble>) {
        let trouble = trouble.cloned().filter(is_worth_mentioning);
        let message = match (&self.mentioned, &trouble) {
            (None, None) => None,
            (Some(old), Some(new)) if is_same_trouble(old, new) => None,
            (_, Some(new)) => Some(format!("{} Still trying.", new.message)),
            (Some(_), None) => Some("AWS is answering again.".to_owned()),
        };
        if let Some(message) = message {
            let line = Line::new(Tone::Warn, &self.prefix).with(Tone::Warn, message);
            context.console.note(&[line]);
        }
        self.mentioned = trouble;
    }
}

fn is_worth_mentioning(trouble: &Trouble) -> bool {
    trouble.kind == TroubleKind::Credentials || trouble.duration() >= LONGEST_UNMENTIONED_TROUBLE
}

/// With credentials, each new message is a new thing for the person to do. Other failures of one
/// kind are all alike.
fn is_same_trouble(old: &Trouble, new: &Trouble) -> bool {
    old.kind == new.kind && (new.kind != TroubleKind::Credentials || old.message == new.message)
}

/// Repeats what matters at the end, where a reader of a long log looks first.
pub fn conclude(
    context: &mut Context,
    snapshot: &Snapshot,
    stack: &str,
    succeeded: bool,
) -> Result<Exit, Stop> {
    print_result(context, snapshot, &context.place(stack))?;
    if succeeded {
        Ok(Exit::Success)
    } else {
        Ok(Exit::Failed)
    }
}

/// Prints how an operation ended. A suggested command gets the flags in `place`.
pub fn print_result(
    context: &mut Context,
    snapshot: &Snapshot,
    place: &[String],
) -> io::Result<()> {
    context.console.following(snapshot);
    if let Some(job) = context.console.job() {
        job.add_operation(snapshot, place);
    }
    if context.is_json() {
        return context.console.json(&FollowLine::result(snapshot));
    }

    let mut sections = output::findings(snapshot);
    if !sections.is_empty()
        && let Some(next_step) = output::next_step(snapshot, place)
    {
        sections.push(next_step);
    }
    let mut lines = vec![
        Line::default(),
        output::headline(&snapshot.tree, snapshot.heard_at),
    ];
    // After a failure the causes come last, where a reader of a long log looks first.
    if let Some(outputs) = snapshot
        .details
        .as_deref()
        .and_then(output::outputs_section)
    {
        lines.extend(outputs.lines());
    }
    lines.extend(sections.iter().flat_map(Section::lines));
    context.console.print(&lines)
}
