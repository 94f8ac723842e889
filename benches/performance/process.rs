//! What a person at a terminal gets from a whole process, in real time.

use std::collections::HashMap;
use std::time::Duration;

use cfntop::testing::demo::{Simulator, Truth};
use chrono::{DateTime, Utc};

use crate::inputs::{SEED, STACK, shape, simulator};
use crate::measure::{calls_per_second, mean, ninetieth_percentile};
use crate::program::{Program, ROWS};

pub const CFNTOP: &str = env!("CARGO_BIN_EXE_cfntop");
const MONITOR_COLUMNS: u16 = 140;
/// This is wide enough that no tool folds its lines.
const LOG_COLUMNS: u16 = 400;
const WATCH_SECONDS: usize = 40;
const KEY_PRESSES: usize = 40;
/// A program that has printed nothing for this long has finished its frame.
pub const SILENCE: Duration = Duration::from_millis(100);
pub const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// A tool has this long after the deployment's end to print the rest.
const GRACE: Duration = Duration::from_secs(20);

pub fn run(binary: &str) {
    println!("\nprocess");
    open_stuck_stack(binary);
    monitor(binary, "largest");
    monitor(binary, "tenfold");
    let watch = shlex::try_join([binary, "watch", "STACK"]).unwrap();
    follow("nested", &watch);
}

fn logical_id(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn open_stuck_stack(binary: &str) {
    let simulator = simulator(shape("stuck"), SEED);
    let truth = simulator.truth();
    let cause = logical_id(&truth.root_causes[0]);
    let mut program = Program::start(&simulator, &[binary, STACK], MONITOR_COLUMNS);
    let mut terminal = vt100::Parser::new(
        ROWS.try_into().unwrap(),
        MONITOR_COLUMNS.try_into().unwrap(),
        0,
    );
    let mut time_until = |words: &str| {
        while !terminal.screen().contents().contains(words) {
            terminal.process(&program.read(LONGEST_SILENCE).unwrap());
        }
        program.started.elapsed()
    };

    let first_frame = time_until("quit");
    let to_cause = time_until(cause);
    println!("  stuck    first frame after {first_frame:.0?}, cause after {to_cause:.0?}");
}

/// Watches a deployment for a while, and then presses keys.
fn monitor(binary: &str, name: &str) {
    let simulator = simulator(shape(name), SEED);
    let mut program = Program::start(&simulator, &[binary, STACK], MONITOR_COLUMNS);
    let mut bytes = 0;
    while program.started.elapsed().as_secs_f64() < WATCH_SECONDS as f64 {
        bytes += program.read(SILENCE).unwrap_or_default().len();
    }

    let mut delays = Vec::new();
    for _ in 0..KEY_PRESSES {
        while program.read(SILENCE).is_some() {}
        delays.push(program.time_key(b'?'));
    }
    println!(
        "  {name:8} key to paint {:.1?}, {} B/s, {:.0} MB",
        ninetieth_percentile(delays),
        bytes / WATCH_SECONDS,
        program.peak_megabytes
    );
}

/// A resource entering a status.
#[derive(PartialEq, Eq, Hash)]
struct StatusChange<'a> {
    logical_id: &'a str,
    status: &'a str,
}

struct PrintedLine {
    at: DateTime<Utc>,
    text: String,
}

impl PrintedLine {
    fn reports(&self, change: &StatusChange) -> bool {
        // Generated ids end in a number, and `Queue1` must not pass for `Queue12`.
        let mut after_each_mention = self.text.split(change.logical_id).skip(1);
        let names_resource =
            after_each_mention.any(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()));
        names_resource && self.text.contains(change.status)
    }
}

/// Runs any tool that prints events. Its lag runs from an event becoming readable to a printed line
/// with the resource's logical id and status.
pub fn follow(name: &str, command: &str) {
    let simulator = simulator(shape(name), SEED);
    let arn = simulator.root_arn();
    let words = shlex::split(command).unwrap();
    let words: Vec<&str> = words
        .iter()
        .map(|word| if word == "STACK" { arn.as_str() } else { word })
        .collect();
    let mut program = Program::start(&simulator, &words, LOG_COLUMNS);
    let started = simulator.now();
    let lines = printed_lines(&mut program, &simulator);

    let truth = simulator.truth();
    let changes = status_changes(&truth);
    let mut lags = Vec::new();
    for (change, readable_at) in &changes {
        let mut later_lines = lines.iter().filter(|line| line.at > *readable_at);
        if let Some(line) = later_lines.find(|line| line.reports(change)) {
            lags.push((line.at - *readable_at).as_seconds_f64());
        }
    }
    let missed = changes.len() - lags.len();
    println!(
        "  {name:8} mean lag {:.2} s, {missed} of {} missed, {:.1} calls/s, {:.0} MB",
        mean(lags).unwrap_or(f64::NAN),
        changes.len(),
        calls_per_second(&simulator, started),
        program.peak_megabytes
    );
}

fn printed_lines(program: &mut Program, simulator: &Simulator) -> Vec<PrintedLine> {
    let deadline = simulator.truth().ends_at.max(simulator.now()) + GRACE;
    let mut lines = Vec::new();
    let mut unfinished = String::new();
    while simulator.now() < deadline {
        let Some(chunk) = program.read(SILENCE) else {
            if program.has_ended() {
                break;
            }
            continue;
        };
        unfinished += &String::from_utf8_lossy(&chunk);
        while let Some((line, rest)) = unfinished.split_once('\n') {
            lines.push(PrintedLine {
                at: simulator.now(),
                text: line.to_owned(),
            });
            unfinished = rest.to_owned();
        }
    }
    lines
}

/// Returns when each resource's statuses first became readable. Stacks' own are left out, since
/// tools name stacks in different ways.
fn status_changes(truth: &Truth) -> HashMap<StatusChange<'_>, DateTime<Utc>> {
    let mut changes = HashMap::new();
    for event in truth.stacks.iter().flat_map(|stack| &stack.events) {
        let is_about_a_stack = truth.stacks.iter().any(|stack| stack.path == event.path);
        if !is_about_a_stack {
            let change = StatusChange {
                logical_id: logical_id(&event.path),
                status: event.status,
            };
            changes.entry(change).or_insert(event.visible_at);
        }
    }
    changes
}
