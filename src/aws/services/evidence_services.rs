//! Evidence from CloudWatch Logs, ECS and CloudTrail. Each source reads a few pages at most.

use std::ops::Range;

use aws_sdk_cloudtrail::types as cloudtrail;
use aws_sdk_ecs::types as ecs;
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use chrono::TimeDelta;
use indexmap::IndexMap;
use serde_json::Value;

use super::evidence::{Findings, briefly};
use crate::aws::{Aws, AwsError, ErrorKind, Retry, Session, present, time};
use crate::model::secrets::Secrets;
use crate::model::stack::{CallFilter, CalledResource, FailedCall, Finding, Time};

const MOST_PAGES: usize = 3;
const MOST_TRIES: u32 = 4;
const MOST_LOG_LINES: usize = 12;
const LOG_LINES_PER_PAGE: i32 = 200;
/// The most service events, reasons for stopped tasks or failed calls that are shown.
const MOST_FINDINGS: usize = 5;
/// The start of 2024. Logs cannot be read newest first from an earlier time.
const LOGS_READ_BACKWARDS_SINCE: i64 = 1_704_067_200;
const ECS_KEEPS_STOPPED_TASKS: TimeDelta = TimeDelta::hours(1);
/// A call this recent may not have reached CloudTrail yet.
const CLOUDTRAIL_LONGEST_DELAY: TimeDelta = TimeDelta::minutes(10);
const CLOUDFORMATION: &str = "cloudformation.amazonaws.com";

/// Something that happened, possibly many times with the same text.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    at: Time,
    text: String,
}

impl Aws {
    /// Makes a call that is repeated only when throttled. A network that lets only CloudFormation
    /// through must not hold up the answer.
    pub(super) async fn ask_for_evidence<T, E, F>(
        &self,
        action: &'static str,
        send: impl Fn(&Session) -> F,
    ) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        let mut retry = Retry::at_most(MOST_TRIES);
        loop {
            self.wait_for_budget(action).await;
            match self.attempt(action, retry.failures(), &send).await {
                Ok(answer) => return Ok(answer),
                Err(error) if error.kind == ErrorKind::Throttled => {
                    self.wait_to_retry(&mut retry, error).await?;
                }
                Err(error) => return Err(briefly(error, action)),
            }
        }
    }

    /// The last lines that a log group, or one of its streams, got in `span`.
    pub async fn log_lines(
        &self,
        group: &str,
        stream: Option<&str>,
        span: Range<Time>,
    ) -> Result<Findings, AwsError> {
        let is_newest_first = span.start.timestamp() >= LOGS_READ_BACKWARDS_SINCE;
        let mut lines: Vec<Finding> = Vec::new();
        let mut token = None;
        // A page can be empty and still have a successor.
        for _ in 0..MOST_PAGES {
            let reply = self
                .ask_for_evidence("logs:FilterLogEvents", |session| {
                    aws_sdk_cloudwatchlogs::Client::new(&session.config)
                        .filter_log_events()
                        .log_group_name(group)
                        .set_log_stream_names(stream.map(|name| vec![name.into()]))
                        .start_time(span.start.timestamp_millis())
                        .end_time(span.end.timestamp_millis())
                        .start_from_head(!is_newest_first)
                        .limit(LOG_LINES_PER_PAGE)
                        .set_next_token(token.clone())
                        .send()
                })
                .await?;

            let secrets = self.secrets();
            lines.extend(reply.events().iter().filter_map(|line| {
                let at = line.timestamp.and_then(Time::from_timestamp_millis);
                secrets.log_line(at, line.message()?)
            }));
            lines.dedup_by(|one, other| one.text == other.text);

            token = present(reply.next_token);
            let has_the_last_lines = is_newest_first && lines.len() >= MOST_LOG_LINES;
            if token.is_none() || has_the_last_lines {
                break;
            }
        }

        if is_newest_first {
            lines.reverse();
        }
        let last_lines = lines.split_off(lines.len().saturating_sub(MOST_LOG_LINES));
        let findings = Findings::new(last_lines);
        let may_lack_the_last_lines = findings.items.is_empty() || !is_newest_first;
        if token.is_some() && may_lack_the_last_lines {
            return Ok(findings.noting("Only part of the log was searched."));
        }
        if findings.items.is_empty() {
            return Ok(findings.noting("It logged nothing in that time."));
        }
        Ok(findings)
    }

    /// An ECS service's last events in `span`, and its rollout if that began then.
    pub async fn service_events(
        &self,
        cluster: &str,
        service: &str,
        span: Range<Time>,
    ) -> Result<Findings, AwsError> {
        let reply = self
            .ask_for_evidence("ecs:DescribeServices", |session| {
                aws_sdk_ecs::Client::new(&session.config)
                    .describe_services()
                    .cluster(cluster)
                    .services(service)
                    .send()
            })
            .await?;
        let secrets = self.secrets();
        let Some(service) = reply.services().first() else {
            let note = format!("Cluster {cluster} no longer has this service.");
            return Ok(Findings::default().noting(secrets.redacted(note)));
        };

        // ECS lists its events newest first.
        let mut findings = Vec::new();
        for event in service.events() {
            let at = time(event.created_at);
            if let Some(message) = event.message()
                && span.contains(&at)
            {
                findings.push(secrets.finding(Some(at), message));
            }
        }
        findings.truncate(MOST_FINDINGS);
        findings.reverse();

        let mut rollouts = service.deployments().iter();
        if let Some(rollout) = rollouts.find(|rollout| span.contains(&time(rollout.created_at))) {
            findings.push(secrets.finding(None, &rollout_progress(rollout)));
        }
        Ok(Findings::new(findings))
    }

    /// Why the tasks that an ECS service started in `span` stopped, each reason once.
    pub async fn stopped_tasks(
        &self,
        cluster: &str,
        service: &str,
        span: Range<Time>,
    ) -> Result<Findings, AwsError> {
        let tasks = self.describe_stopped_tasks(cluster, service).await?;
        let stops = tasks
            .iter()
            .filter(|task| span.contains(&time(task.created_at)))
            .map(task_stop);

        let findings = Findings::new(tally(stops.collect(), self.secrets()));
        if findings.items.is_empty() && self.now() - span.end >= ECS_KEEPS_STOPPED_TASKS {
            return Ok(findings.noting("ECS keeps stopped tasks for about an hour."));
        }
        Ok(findings)
    }

    async fn describe_stopped_tasks(
        &self,
        cluster: &str,
        service: &str,
    ) -> Result<Vec<ecs::Task>, AwsError> {
        // One page is a hundred tasks, as many as DescribeTasks takes.
        let listed = self
            .ask_for_evidence("ecs:ListTasks", |session| {
                aws_sdk_ecs::Client::new(&session.config)
                    .list_tasks()
                    .cluster(cluster)
                    .service_name(service)
                    .desired_status(ecs::DesiredStatus::Stopped)
                    .send()
            })
            .await?;
        if listed.task_arns().is_empty() {
            return Ok(Vec::new());
        }

        let described = self
            .ask_for_evidence("ecs:DescribeTasks", |session| {
                aws_sdk_ecs::Client::new(&session.config)
                    .describe_tasks()
                    .cluster(cluster)
                    .set_tasks(listed.task_arns.clone())
                    .send()
            })
            .await?;
        Ok(described.tasks.unwrap_or_default())
    }

    /// The calls that CloudFormation made in `span`, that failed and that `filter` admits: only
    /// the action and the error.
    pub async fn failed_calls(
        &self,
        span: Range<Time>,
        filter: &CallFilter,
    ) -> Result<Findings, AwsError> {
        // A lookup takes one attribute, and a failed call often lacks the resource's name. So this
        // asks by time alone.
        let found = self.look_up_calls(&span, None).await?;

        let mut failures = Vec::new();
        for call in &found.items {
            if let Some(record) = record_of(call)
                && let Some(text) = failed_call(&record)
                && filter.admits(&particulars(&record, call.resources()))
            {
                let at = time(call.event_time);
                failures.push(Occurrence { at, text });
            }
        }

        let findings = Findings::new(tally(failures, self.secrets()));
        if found.next.is_some() {
            return Ok(findings.noting("Only the account's last calls in that time were searched."));
        }
        if findings.items.is_empty() && self.now() - span.start < CLOUDTRAIL_LONGEST_DELAY {
            return Ok(findings.noting("None yet. CloudTrail runs about five minutes behind."));
        }
        Ok(findings)
    }
}

fn rollout_progress(rollout: &ecs::Deployment) -> String {
    format!(
        "{} of {} new tasks running, {} failed  {}",
        rollout.running_count,
        rollout.desired_count,
        rollout.failed_tasks,
        rollout.rollout_state_reason().unwrap_or_default()
    )
}

fn task_stop(task: &ecs::Task) -> Occurrence {
    let mut parts = vec![task.stopped_reason().unwrap_or("Stopped").to_owned()];
    parts.extend(task.containers().iter().filter_map(container_failure));
    Occurrence {
        at: time(task.stopped_at.or(task.created_at)),
        text: parts.join("; "),
    }
}

fn container_failure(container: &ecs::Container) -> Option<String> {
    let name = container.name().unwrap_or("a container");
    match (container.exit_code, container.reason()) {
        (None | Some(0), None) => None,
        (Some(code), None) => Some(format!("{name} exited {code}")),
        (Some(code), Some(reason)) => Some(format!("{name} exited {code}: {reason}")),
        (None, Some(reason)) => Some(format!("{name}: {reason}")),
    }
}

fn record_of(call: &cloudtrail::Event) -> Option<Value> {
    serde_json::from_str(call.cloud_trail_event()?).ok()
}

fn service_of(record: &Value) -> Option<&str> {
    record["eventSource"].as_str()?.split('.').next()
}

/// What a CloudTrail record says about whom its call was for.
fn particulars(record: &Value, resources: &[cloudtrail::Resource]) -> FailedCall {
    let called = |resource: &cloudtrail::Resource| CalledResource {
        resource_type: resource.resource_type().unwrap_or_default().to_owned(),
        name: resource.resource_name().unwrap_or_default().to_owned(),
    };
    let resources: Vec<CalledResource> = resources.iter().map(called).collect();

    let mut particulars = vec![
        record["requestParameters"].to_string(),
        record["errorMessage"].to_string(),
    ];
    particulars.extend(resources.iter().map(|resource| resource.name.clone()));

    FailedCall {
        service: service_of(record).unwrap_or_default().to_owned(),
        action: record["eventName"].as_str().unwrap_or_default().to_owned(),
        request_id: record["requestID"].as_str().map(str::to_owned),
        particulars: particulars.join(" "),
        resources,
    }
}

/// The action and error of a CloudTrail record, if it is a call of CloudFormation's that failed.
fn failed_call(record: &Value) -> Option<String> {
    let action = record["eventName"].as_str()?;
    let code = record["errorCode"].as_str()?;
    let is_cloudformations = record["userIdentity"]["invokedBy"] == CLOUDFORMATION
        || record["sourceIPAddress"] == CLOUDFORMATION;
    if !is_cloudformations || is_existence_check(action, code) {
        return None;
    }

    let service = service_of(record)?;
    let message = record["errorMessage"].as_str().unwrap_or_default();
    Some(format!("{service}:{action}  {code}  {message}"))
}

/// Handlers ask for things that are not there as a matter of course.
fn is_existence_check(action: &str, error_code: &str) -> bool {
    const READING_VERBS: [&str; 4] = ["Get", "Describe", "List", "Head"];
    const ABSENCES: [&str; 4] = ["NotFound", "NoSuch", "NonExistent", "DoesNotExist"];
    READING_VERBS.iter().any(|verb| action.starts_with(verb))
        && ABSENCES.iter().any(|word| error_code.contains(word))
}

/// The most recent texts, oldest first, each once with its count and the time it was last seen.
fn tally(mut occurrences: Vec<Occurrence>, secrets: &Secrets) -> Vec<Finding> {
    occurrences.sort();
    let mut times_by_text: IndexMap<String, Vec<Time>> = IndexMap::new();
    for Occurrence { at, text } in occurrences.into_iter().rev() {
        times_by_text.entry(text).or_default().push(at);
    }
    times_by_text.truncate(MOST_FINDINGS);

    let mut findings = Vec::new();
    for (text, times) in times_by_text.into_iter().rev() {
        let text = match times.len() {
            1 => text,
            count => format!("{count}× {text}"),
        };
        findings.push(secrets.finding(times.first().copied(), &text));
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(action: &str, code: &str, source: &str) -> Option<String> {
        let record = serde_json::json!({
            "eventSource": "s3.amazonaws.com",
            "eventName": action,
            "errorCode": code,
            "errorMessage": "no",
            "sourceIPAddress": source,
            "requestParameters": { "password": "hunter2" },
        });
        failed_call(&record)
    }

    #[test]
    fn only_cloudformations_telling_failures_count() {
        let denied = shown("GetBucketPolicy", "AccessDenied", CLOUDFORMATION);
        let absent = shown("GetBucketPolicy", "NoSuchBucketPolicy", CLOUDFORMATION);
        let someone_elses = shown("DeleteBucket", "AccessDenied", "192.0.2.1");

        assert_eq!(denied.unwrap(), "s3:GetBucketPolicy  AccessDenied  no");
        assert_eq!(absent, None);
        assert_eq!(someone_elses, None);
    }
}
