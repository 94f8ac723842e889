//! The capabilities, notification topics and rollback alarms that `plan` sends.

use std::collections::BTreeMap;

use cfntop::testing::cli::Exit;
use cfntop::testing::demo::Simulator;
use serde_json::json;
use tempfile::TempDir;

use crate::plan::{account, save, template};
use crate::support::cfntop;

const TOPIC: &str = "arn:aws:sns:eu-west-1:123456789012:ops";
const ALARM: &str = "arn:aws:cloudwatch:eu-west-1:123456789012:alarm:errors,5xx";
const COMPOSITE: &str = "arn:aws:cloudwatch:eu-west-1:123456789012:alarm:health";
const TRIGGERS: &str = "RollbackConfiguration.RollbackTriggers";
const MINUTES: &str = "RollbackConfiguration.MonitoringTimeInMinutes";

/// Deploys a new delay with `flags`, and returns what was sent of topics and alarms.
async fn deploy(simulator: &Simulator, delay: u32, flags: &str) -> BTreeMap<String, String> {
    let line = format!("plan app --parameter Delay={delay} --execute --yes {flags}");
    cfntop(simulator, &line).await.exits(Exit::Success);

    let mut writes = simulator.writes().into_iter();
    let created = writes.rfind(|call| call.action == "CreateChangeSet");
    let mut sent = created.unwrap().parameters;
    sent.retain(|key, _| key.starts_with("Notification") || key.starts_with("Rollback"));
    sent
}

#[tokio::test(start_paused = true)]
async fn topics_and_alarms_stay_until_they_are_changed() {
    let simulator = account();
    assert!(deploy(&simulator, 1, "").await.is_empty());

    let flags = format!(
        "--notification-arn {TOPIC} --rollback-alarm {ALARM} --rollback-alarm composite:{COMPOSITE} \
         --rollback-alarm {ALARM} --monitoring-minutes 10"
    );
    let mut set = deploy(&simulator, 2, &flags).await;
    let expected = json!({
        "NotificationARNs.member.1": TOPIC,
        MINUTES: "10",
        format!("{TRIGGERS}.member.1.Arn"): ALARM,
        format!("{TRIGGERS}.member.1.Type"): "AWS::CloudWatch::Alarm",
        format!("{TRIGGERS}.member.2.Arn"): COMPOSITE,
        format!("{TRIGGERS}.member.2.Type"): "AWS::CloudWatch::CompositeAlarm",
    });
    assert_eq!(json!(set), expected);
    assert_eq!(deploy(&simulator, 3, "").await, set);

    set.insert(MINUTES.into(), "5".into());
    assert_eq!(deploy(&simulator, 4, "--monitoring-minutes 5").await, set);

    let clear = "--notification-arn none --rollback-alarm none";
    let preview = cfntop(&simulator, &format!("plan app {clear} --dry-run")).await;
    preview
        .says("notification arns  none")
        .says("rollback alarms    none");
    let cleared = deploy(&simulator, 5, clear).await;
    assert_eq!(
        json!(cleared),
        json!({"NotificationARNs": "", TRIGGERS: "", MINUTES: "0"})
    );
    assert!(deploy(&simulator, 6, "").await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_preview_and_the_review_show_them() {
    let simulator = account();
    let plan = format!("plan app --notification-arn {TOPIC} --rollback-alarm {ALARM}");

    let preview = cfntop(&simulator, &format!("{plan} --dry-run --output json")).await;
    assert_eq!(preview.json()["notification_arns"], json!([TOPIC]));
    assert_eq!(preview.json()["rollback_alarms"], json!([ALARM]));

    let ran = cfntop(&simulator, &format!("{plan} --parameter Delay=1")).await;
    ran.says(&format!("It sets the notification topics to {TOPIC}"));
    let ran = cfntop(&simulator, &plan).await;
    ran.says("did not set the rollback alarms");
}

#[tokio::test(start_paused = true)]
async fn the_same_topics_in_another_order_are_no_change() {
    let simulator = account();
    let topics = |first: &str, second: &str| {
        format!("--notification-arn {TOPIC}{first} --notification-arn {TOPIC}{second}")
    };
    deploy(&simulator, 1, &topics("a", "b")).await;

    for (flags, is_change) in [(topics("b", "a"), false), (topics("c", "a"), true)] {
        let ran = cfntop(&simulator, &format!("plan app --parameter Delay=2 {flags}")).await;
        let review = ran.exits(Exit::Success).out;
        assert_eq!(
            review.contains("notification topics"),
            is_change,
            "{review}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn what_cloudformation_would_refuse_is_not_sent() {
    let simulator = account();
    let six_topics =
        ["a", "b", "c", "d", "e", "f"].map(|it| format!("--notification-arn {TOPIC}{it}"));
    let mistakes = [
        (
            format!("--notification-arn {ALARM}"),
            "not the ARN of a topic",
        ),
        (
            format!("--notification-arn {TOPIC},{TOPIC}"),
            "not the ARN of a topic",
        ),
        ("--notification-arn ''".to_owned(), "not the ARN of a topic"),
        (
            format!("--rollback-alarm {TOPIC}"),
            "not the ARN of an alarm",
        ),
        (
            format!("--rollback-alarm {ALARM} --rollback-alarm none"),
            "another value",
        ),
        (six_topics.join(" "), "at most 5"),
        ("--monitoring-minutes 181".to_owned(), "at most 180"),
    ];
    for (flags, reason) in mistakes {
        let ran = cfntop(&simulator, &format!("plan app {flags}")).await;
        ran.exits(Exit::Refused).says(reason);
    }
    assert!(simulator.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn only_the_capabilities_that_are_given_are_acknowledged() {
    let simulator = account();
    let folder = TempDir::new().unwrap();
    let mut with_role = template();
    with_role["Resources"]["Role"] = json!({"Type": "AWS::IAM::Role"});
    let file = save(&folder, "role.json", with_role.to_string());
    let plan = format!("plan app --template {file} --capabilities");

    let ran = cfntop(&simulator, &format!("{plan} none")).await;
    ran.exits(Exit::Refused).says("Add that to --capabilities");

    let ran = cfntop(&simulator, &format!("{plan} CAPABILITY_IAM")).await;
    ran.exits(Exit::Success);
    let sent = simulator.writes().pop().unwrap().parameters;
    assert_eq!(sent["Capabilities.member.1"], "CAPABILITY_IAM");
    assert!(!sent.contains_key("Capabilities.member.2"));
}
