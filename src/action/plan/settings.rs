//! The notification topics and rollback alarms of a change set.
//!
//! Those that are not given are the stack's own, and are sent all the same, so that the preview
//! shows them and nothing rests on what CloudFormation does with a field that is left out.

use crate::aws::NewChangeSet;
use crate::inspect::InputError;
use crate::model::stack::{RollbackAlarm, RollbackConfiguration, StackDetails};
use crate::text;

// These are CloudFormation's limits.
const MOST_TOPICS: usize = 5;
const MOST_ALARMS: usize = 5;
const MOST_MONITORING_MINUTES: u16 = 180;

const TOPIC_FORM: &str = "arn:aws:sns:REGION:ACCOUNT:NAME";
const ALARM_FORM: &str = "arn:aws:cloudwatch:REGION:ACCOUNT:alarm:NAME";

pub(super) fn check_topics(topics: &[String]) -> Result<(), InputError> {
    check_count(topics.len(), MOST_TOPICS, "notification topics")?;
    for arn in topics {
        let is_topic = resource_of(arn, "sns").is_some_and(|name| !name.contains([':', ',', ' ']));
        if !is_topic {
            return Err(malformed(arn, "a topic", TOPIC_FORM));
        }
    }
    Ok(())
}

pub(super) fn check_alarms(alarms: &[RollbackAlarm]) -> Result<(), InputError> {
    check_count(alarms.len(), MOST_ALARMS, "rollback alarms")?;
    for alarm in alarms {
        let name = resource_of(&alarm.arn, "cloudwatch").and_then(|it| it.strip_prefix("alarm:"));
        if name.is_none_or(str::is_empty) {
            return Err(malformed(&alarm.arn, "an alarm", ALARM_FORM));
        }
    }
    Ok(())
}

pub(super) fn check_monitoring(minutes: u16) -> Result<(), InputError> {
    let most_minutes = MOST_MONITORING_MINUTES.into();
    check_count(minutes.into(), most_minutes, "minutes of monitoring")
}

fn check_count(count: usize, most: usize, what: &str) -> Result<(), InputError> {
    if count <= most {
        return Ok(());
    }
    Err(InputError::new(format!(
        "CloudFormation takes at most {most} {what}, not {count}."
    )))
}

/// Returns the last part of `arn`, if that is a whole ARN of `service`.
fn resource_of<'a>(arn: &'a str, service: &str) -> Option<&'a str> {
    let parts: Vec<&str> = arn.splitn(6, ':').collect();
    let ["arn", _partition, found, _region, _account, resource] = parts[..] else {
        return None;
    };
    (found == service && !parts.contains(&"")).then_some(resource)
}

fn malformed(arn: &str, what: &str, form: &str) -> InputError {
    InputError::new(format!(
        "\"{arn}\" is not the ARN of {what}, which looks like {form}."
    ))
}

/// The topics to send, unless the stack has none and is to have none.
pub(super) fn topics(
    given: Option<Vec<String>>,
    stack: Option<&StackDetails>,
) -> Option<Vec<String>> {
    let own = stack.map_or(&[][..], |stack| &stack.notification_arns);
    let wanted = given.unwrap_or_else(|| own.to_vec());
    (!wanted.is_empty() || !own.is_empty()).then_some(wanted)
}

/// The alarms and the monitoring time to send, unless the stack has neither and is to have neither.
pub(super) fn rollback(
    alarms: Option<Vec<RollbackAlarm>>,
    monitoring_minutes: Option<u16>,
    stack: Option<&StackDetails>,
) -> Option<RollbackConfiguration> {
    let unset = RollbackConfiguration::default();
    let own = stack.map_or(&unset, |stack| &stack.rollback);

    let mut wanted = own.clone();
    if let Some(alarms) = alarms {
        wanted.alarms = alarms;
        // With no alarm left, the deployment would wait out the time for nothing.
        if wanted.alarms.is_empty() {
            wanted.monitoring_minutes = 0;
        }
    }
    if let Some(minutes) = monitoring_minutes {
        wanted.monitoring_minutes = minutes;
    }
    (wanted != unset || *own != unset).then_some(wanted)
}

/// Names each setting that `request` changes with its new value, as in "the rollback alarms to none".
pub(super) fn changes(request: &NewChangeSet, stack: Option<&StackDetails>) -> Vec<String> {
    let mut changes = Vec::new();
    if let Some(topics) = &request.notification_arns
        && stack.is_none_or(|stack| !stack.has_topics(topics))
    {
        changes.push(format!("the notification topics to {}", listed(topics)));
    }

    let Some(wanted) = &request.rollback else {
        return changes;
    };
    let own = stack.map(|stack| stack.rollback.clone());
    let own = own.unwrap_or_default();
    if wanted.alarms != own.alarms {
        let arns: Vec<String> = wanted.alarms.iter().map(|it| it.arn.clone()).collect();
        changes.push(format!("the rollback alarms to {}", listed(&arns)));
    }
    if wanted.monitoring_minutes != own.monitoring_minutes {
        let time = text::count(wanted.monitoring_minutes.into(), "minute");
        changes.push(format!("the monitoring time to {time}"));
    }
    changes
}

fn listed(arns: &[String]) -> String {
    if arns.is_empty() {
        return "none".to_owned();
    }
    arns.join(", ")
}
