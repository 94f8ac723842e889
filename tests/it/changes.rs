//! `changes`: listing and reviewing change sets on a simulated account.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use cfntop::aws::{Aws, Settings};
use cfntop::cli::{self, Cli, Console};
use cfntop::demo::{Network, REGION, Scenario, Simulator};
use cfntop::{inspect, present};
use clap::Parser;
use serde_json::{Value, json};

#[derive(Clone, Default)]
struct Sink(Rc<RefCell<Vec<u8>>>);

impl std::io::Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[derive(Debug)]
pub struct Ran {
    pub exit: u8,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: u8) -> Self {
        assert_eq!(self.exit, code, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(self.out.contains(part) || self.err.contains(part), "{part:?} is not in:\n{}{}", self.out, self.err);
        self
    }

    /// The first line of stdout.
    pub fn json(&self) -> Value {
        serde_json::from_str(self.out.lines().next().unwrap_or(&self.err)).unwrap()
    }

    /// Each change as its path and action, or its replacement if it has one.
    pub fn changes(&self) -> Vec<String> {
        let row = |change: &Value| {
            let verdict =
                change["replacement"].as_str().filter(|verdict| *verdict != "False").or(change["action"].as_str());
            format!("{} {}", change["path"].as_str().unwrap(), verdict.unwrap())
        };
        self.json()["changes"].as_array().unwrap().iter().map(row).collect()
    }
}

pub fn settings(simulator: &Simulator) -> Settings {
    Settings { simulated: Some(simulator.http_client()), region: Some(REGION.into()), ..Settings::default() }
}

pub async fn run(simulator: &Simulator, line: &str) -> Ran {
    let cli = Cli::parse_from(shlex::split(&format!("cfntop {line}")).unwrap());
    let (out, err, simulated) = (Sink::default(), Sink::default(), settings(simulator));
    let adjust = move |given: Settings| Settings { read_only: given.read_only, ..simulated.clone() };
    let exit = cli::run(cli, Console::redirected(out.clone(), err.clone()), adjust).await as u8;
    let [out, err] = [out, err].map(|sink| String::from_utf8(sink.0.take()).unwrap());
    Ran { exit, out, err }
}

pub fn deny(simulator: &Simulator, actions: &[&str]) {
    simulator
        .set_network(Network { denied: actions.iter().map(|action| (*action).into()).collect(), ..Network::default() });
}

fn account(resources: &str, change_set: &str) -> Simulator {
    let toml =
        format!("[stacks.app]\nchange_sets = [{{ name = 'next', {change_set} }}]\n[stacks.app.resources]\n{resources}");
    Simulator::new(Scenario::parse(&toml).unwrap())
}

const NESTED: &str = r#"
"Data/Db" = { type = "AWS::RDS::DBInstance", change = "replace", next.Engine = "postgres" }
"Data/Queue" = { type = "AWS::SQS::Queue", change = "update", next.DelaySeconds = 5 }
"#;

#[tokio::test(start_paused = true)]
async fn lists_them_and_reviews_one_risk_first() {
    let simulator = Simulator::new(Scenario::named("changes").unwrap());
    insta::assert_snapshot!("list", run(&simulator, "changes shop").await.exits(0).out);
    let aws = Aws::new(settings(&simulator));
    let review =
        inspect::review(&aws, &aws.change_set_of("shop", "release-2-15").await.unwrap().id, |_| {}).await.unwrap();
    let lines = present::review(&review).into_iter().flat_map(|line| line.wrapped(80));
    insta::assert_snapshot!("review", lines.map(|line| format!("{line}\n")).collect::<String>());
    run(&simulator, "changes shop nightly-sync").await.exits(0).says("Nothing to change");
    run(&simulator, "changes shop release").await.exits(3).says("It has: release-2-15,");
    assert!(simulator.writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn finds_the_cause_of_a_failure_inside_a_nested_change_set() {
    let simulator = Simulator::new(Scenario::named("changes").unwrap());
    let ran =
        run(&simulator, "changes shop release-2-15-rc1").await.exits(0).says("Api/RefundsQueue  Resource of type");
    assert!(!ran.out.contains("Nested change set"), "{}", ran.out);
    deny(&simulator, &["DescribeEvents"]);
    run(&simulator, "changes shop release-2-15-rc1")
        .await
        .exits(0)
        .says("Api  The following hook")
        .says("DescribeEvents");
    let hooked = account(NESTED, "hook = { name = 'Corp::Guard::Hook', fails = 'No encryption' }");
    run(&hooked, "changes app next")
        .await
        .exits(0)
        .says("Hook Corp::Guard::Hook: Hook failed with message: No encryption");
}

#[tokio::test(start_paused = true)]
async fn recovers_changes_that_property_values_drop_on_any_page() {
    let simulator = account(NESTED, "drops = ['Data/Db'], seconds = 20");
    simulator.set_network(Network { page_size: 1, empty_pages: true, fault_rate: 0.2, ..Network::default() });
    let ran = run(&simulator, "changes app next --output json").await.exits(0).says("working out next");
    assert_eq!(ran.changes(), ["Data Modify", "Data/Queue Modify", "Data/Db True"]);
    assert_eq!(ran.json()["dangers"][0]["path"], "Data/Db");
}

#[tokio::test(start_paused = true)]
async fn a_nested_stack_that_cannot_be_seen_is_a_danger() {
    let simulator = account(NESTED, "hides_nested = true");
    run(&simulator, "changes app next").await.says("1 unknown").says("its changes cannot be seen");
    run(&simulator, "execute app next --yes").await.exits(2).says("--allow-destroy");
}

#[tokio::test(start_paused = true)]
async fn a_removed_nested_stack_counts_for_what_it_holds() {
    let resources = r#"
        Old = { change = "remove" }
        "Old/Role" = { type = "AWS::IAM::Role" }
        "Old/Kept" = { type = "AWS::S3::Bucket", retain = true }
        "Old/Deep/Table" = { type = "AWS::DynamoDB::Table" }"#;
    let simulator = account(resources, "age = 1");
    for (denied, expected) in [
        ("", json!(["Old/Deep/Table"])),
        ("GetTemplate", json!(["Old/Deep/Table", "Old/Kept"])),
        ("ListStackResources", json!(["Old"])),
    ] {
        deny(&simulator, &[denied]);
        let review = run(&simulator, "changes app next --output json").await.exits(0).json();
        assert_eq!(
            review["dangers"].as_array().unwrap().iter().map(|danger| danger["path"].clone()).collect::<Value>(),
            expected
        );
    }
}

/// The clock is simulated, so this counts round trips and not the machine's speed.
#[tokio::test(start_paused = true)]
async fn a_large_change_set_shows_nested_changes_after_two_round_trips() {
    let resource = |n: usize| {
        format!("'S{}/R{n}' = {{ type = 'AWS::SNS::Topic', change = 'update', next.DisplayName = 'x' }}\n", n % 5)
    };
    let simulator = account(&(0..2_495).map(resource).collect::<String>(), "age = 1");
    let aws = Aws::new(settings(&simulator));
    let id = aws.change_sets("app").await.unwrap().remove(0).id;
    let (started, mut first) = (tokio::time::Instant::now(), None);
    let review = inspect::review(&aws, &id, |partial| {
        assert!(!partial.complete && !partial.dangers().is_empty());
        first = first.or((partial.changes.len() > 100).then(|| started.elapsed()));
    });
    let review = review.await.unwrap();
    assert_eq!((review.complete, review.totals().modify, review.dangers()), (true, 2_500, vec![]));
    assert!(first.unwrap() < 3 * Duration::from_millis(80));
}
