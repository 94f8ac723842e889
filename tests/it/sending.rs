//! Writes under the worst timing: what is sent, and what is then said to have been sent.

use std::io::Cursor;
use std::time::Duration;

use cfntop::action::{self, Consent, Error, Goal, Sent};
use cfntop::cli::{self, Cli, Console, Exit};
use cfntop::demo::{Again, Network, Scenario, Simulator};
use cfntop::inspect;
use cfntop::poll::{Focus, Poller};
use clap::Parser;
use serde_json::Value;
use tokio::time::sleep;

use crate::support::{aws, cfntop, paths, scenario, seconds, settings, settled, sorted};

fn set_offline(simulator: &Simulator, offline: bool) {
    simulator.set_network(Network { offline, ..Network::default() });
}

/// Sends `goal` after `checks` reads. Its first attempt never arrives, and `meanwhile` happens instead.
async fn overtaken(simulator: &Simulator, goal: Goal, checks: u64, meanwhile: impl FnOnce()) -> Result<Sent, Error> {
    let aws = aws(simulator);
    let proposal = action::propose(&aws, &mut Poller::start(aws.clone(), "shop", Focus::Current), goal).await.unwrap();
    sleep(seconds(3)).await;
    let interfere = async {
        sleep(Duration::from_millis(80 * checks + 10)).await;
        set_offline(simulator, true);
        sleep(Duration::from_millis(60)).await;
        set_offline(simulator, false);
        assert_eq!(simulator.calls().last().unwrap().action, proposal.call());
        meanwhile();
    };
    tokio::join!(proposal.confirm(&aws, Consent::AllowDestroy).unwrap().send(&aws), interfere).0
}

#[tokio::test(start_paused = true)]
async fn a_colleagues_action_is_not_taken_for_our_lost_write() {
    for token in [&[][..], &[("ClientRequestToken", "theirs")]] {
        let simulator = settled("stuck").await;
        let action = if token.is_empty() { "DeleteStack" } else { "ContinueUpdateRollback" };
        let theirs =
            || drop(simulator.request(&[&[("Action", action), ("StackName", "shop")], token].concat()).unwrap());
        let sent = overtaken(&simulator, Goal::Continue, 1, theirs).await;
        assert!(matches!(sent, Err(Error::Unsure(_))) && simulator.writes().is_empty(), "{sent:?}");
    }
    let simulator = scenario("changes");
    let set = aws(&simulator).change_set_of("shop", "release-2-15").await.unwrap();
    let review = inspect::review(&aws(&simulator), &set.id, |_| {}).await.unwrap();
    let sent =
        overtaken(&simulator, Goal::Execute(review.into()), 2, || simulator.deploy_again(Again::Update).unwrap()).await;
    assert!(matches!(sent, Err(Error::Unsure(_))) && simulator.writes().is_empty(), "{sent:?}");
}

#[tokio::test(start_paused = true)]
async fn a_write_that_never_arrived_is_sent_again_under_its_token() {
    let simulator = settled("stuck").await;
    overtaken(&simulator, Goal::Continue, 1, || {}).await.unwrap();
    let attempts = simulator.calls().into_iter().filter(|call| call.action == "ContinueUpdateRollback");
    let tokens: Vec<_> = attempts.map(|call| call.parameters["ClientRequestToken"].clone()).collect();
    assert_eq!((tokens.len(), &tokens[0], simulator.writes().len()), (2, &tokens[1], 1));
}

#[tokio::test(start_paused = true)]
async fn a_full_disk_after_a_write_is_not_a_refusal() {
    let simulator = settled("stuck").await;
    let cli = Cli::parse_from(["cfntop", "recover", "shop", "--yes"]);
    let (console, account) = (Console::redirected(Cursor::new([]), Vec::new()), simulator.clone());
    let exit = cli::run(cli, console, move |base| settings(&account, base)).await;
    assert_eq!((exit, simulator.writes().len()), (Exit::Failed, 1));
}

#[tokio::test(start_paused = true)]
async fn losing_aws_between_a_childs_delete_and_the_roots_is_no_answer() {
    let simulator = settled("delete-failed").await;
    let cut = async {
        while simulator.writes().is_empty() {
            sleep(Duration::from_millis(100)).await;
        }
        set_offline(&simulator, true);
    };
    let (ran, ()) = tokio::join!(cfntop(&simulator, "delete shop --retain-failed --yes --allow-destroy"), cut);
    ran.exits(Exit::NoAnswer).says("1 of 2 requests");
}

#[tokio::test(start_paused = true)]
async fn retain_failed_never_becomes_a_plain_delete_of_what_failed() {
    let simulator = settled("delete-failed").await;
    let child = simulator.truth().stacks.into_iter().find(|stack| stack.path == "Data").unwrap().arn;
    simulator.request(&[("Action", "DeleteStack"), ("StackName", &child)]).unwrap();
    let ran = cfntop(&simulator, "delete shop --retain-failed --yes --allow-destroy").await;
    ran.exits(Exit::Refused).says("cannot take Data");
    assert!(simulator.writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_stuck_child_that_was_deleted_by_hand_is_skipped_as_a_whole() {
    let simulator = settled("stuck").await;
    let child = simulator.truth().stacks.into_iter().find(|stack| stack.path == "Data").unwrap().arn;
    simulator.request(&[("Action", "DeleteStack"), ("StackName", &child)]).unwrap();
    for wait in [1, 600] {
        sleep(seconds(wait)).await;
        let preview = cfntop(&simulator, "recover shop --orphan-failed --dry-run --output json").await.json();
        let entries = preview["resources_to_skip"].as_array().unwrap().iter().filter_map(Value::as_str);
        assert_eq!(sorted(entries.map(String::from).collect()), ["Data"]);
    }
    cfntop(&simulator, "recover shop --orphan-failed --yes").await.exits(Exit::Success);
}

#[tokio::test(start_paused = true)]
async fn drift_waits_for_a_detection_that_is_already_running() {
    let simulator = settled("deploy").await;
    simulator.request(&[("Action", "DetectStackDrift"), ("StackName", "shop")]).unwrap();
    cfntop(&simulator, "drift shop").await.exits(Exit::Success);
}

#[tokio::test(start_paused = true)]
async fn a_childs_delete_that_sticks_again_is_carried_on_from_there() {
    let toml = r#"
        [stacks.shop]
        operation = "delete"
        started = 600
        resources."Data/Logs" = { type = "AWS::S3::Bucket", delete_fails = "Not empty" }
        resources."Data/Site" = { type = "AWS::S3::Bucket", delete_fails = "Not empty", after = ["Logs"] }"#;
    let simulator = Simulator::new(Scenario::parse(toml).unwrap());
    let line = "delete shop --retain-failed --yes --allow-destroy --output json";
    cfntop(&simulator, line).await.exits(Exit::Failed).says("1 of 2 requests");
    let ran = cfntop(&simulator, line).await.exits(Exit::Success);
    let lists: Vec<_> = simulator.writes().iter().map(|write| write.list("RetainResources").concat()).collect();
    assert_eq!(lists, ["Site", "Logs", ""]);
    assert_eq!(paths(&ran.json()["retained"]), ["Data/Logs", "Data/Site"]);
}
