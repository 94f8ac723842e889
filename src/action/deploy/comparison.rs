//! Decides whether a stack needs a change set at all. In doubt it gets one, since CloudFormation
//! then has the last word.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::aws::{Aws, AwsError};
use crate::inspect::{Access, AppStackInputs, Candidate};
use crate::model::change::{MASK, ParameterSource, Stage, is_reserved_tag};
use crate::model::stack::{NESTED_STACK, StackDetails};
use crate::model::template::{as_read_back, may_be_mangled};

const SAM_APPLICATION: &str = "AWS::Serverless::Application";
const DIGEST_BYTES: usize = 12;

/// Why a stack gets a change set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WhyPlanned {
    New,
    Forced,
    /// Its last operation failed and was not rolled back.
    Unfinished,
    Parameters,
    Topics,
    Tags,
    Template,
    /// It nests a template that is not in the assembly.
    ForeignTemplate,
    /// CloudFormation looks this parameter up in SSM.
    SsmParameter(String),
    /// It reads the outputs of a stack that may have changed since.
    OutputsOfAnother,
    /// What is deployed cannot be read back exactly.
    Unreadable,
}

/// How what is wanted compares with what AWS reads back.
#[derive(PartialEq, Eq)]
enum Likeness {
    Same,
    /// They are alike, but AWS gives `?` for any character that is not ASCII.
    Unsure,
    Different,
}

/// Returns why the stack needs a change set, or `None` if it is certain to be as the app says.
pub(super) async fn why_planned(
    access: &Access,
    inputs: &AppStackInputs<'_>,
    candidate: &Candidate,
) -> Result<Option<WhyPlanned>, AwsError> {
    let aws = &access.aws;
    let Some(stack) = candidate.deployed() else {
        return Ok(Some(WhyPlanned::New));
    };
    let tags = likeness(&tag_map(&candidate.tags), &tag_map(&stack.tags));
    let topics = inputs.topics(&access.environment);

    let without_a_call = if stack.summary.status.is_failed() {
        Some(WhyPlanned::Unfinished)
    } else if has_new_values(candidate, stack) {
        Some(WhyPlanned::Parameters)
    } else if topics.is_some_and(|topics| !stack.has_topics(&topics)) {
        Some(WhyPlanned::Topics)
    } else if tags == Likeness::Different {
        Some(WhyPlanned::Tags)
    } else if nests_foreign_template(inputs) {
        Some(WhyPlanned::ForeignTemplate)
    } else {
        ssm_parameter(inputs).map(WhyPlanned::SsmParameter)
    };
    if without_a_call.is_some() {
        return Ok(without_a_call);
    }

    // The URL of a nested template of the app holds its hash, so the root's template stands for them all.
    let deployed = match aws.template_at(&stack.summary.id, &Stage::Original).await {
        Ok(deployed) => deployed,
        Err(error) if error.is_final() => return Ok(Some(WhyPlanned::Unreadable)),
        Err(error) => return Err(error),
    };
    let template = likeness(candidate.template.root(), deployed.root());
    if template == Likeness::Different {
        return Ok(Some(WhyPlanned::Template));
    }

    let is_plainly_same = template == Likeness::Same && tags == Likeness::Same;
    if is_plainly_same || was_deployed_from(aws, candidate, stack).await {
        return Ok(None);
    }
    Ok(Some(WhyPlanned::Unreadable))
}

/// Describes the candidate's change set. The digest lets a later run tell a real `?` from another
/// character, in the template and in the tags.
pub(super) fn description(candidate: &Candidate) -> String {
    let contents = json!([candidate.template.root(), tag_map(&candidate.tags)]);
    let digest = Sha256::digest(contents.to_string());
    let digest = URL_SAFE_NO_PAD.encode(&digest[..DIGEST_BYTES]);
    format!("Made by cfntop deploy (fingerprint {digest})")
}

/// Whether the stack's last change set was made from the same template and tags, and took effect.
async fn was_deployed_from(aws: &Aws, candidate: &Candidate, stack: &StackDetails) -> bool {
    let Some(id) = &stack.change_set_id else {
        return false;
    };
    if stack.summary.status.is_rollback() {
        return false;
    }
    let set = aws.change_set(id).await;
    set.is_ok_and(|set| set.description == Some(description(candidate)))
}

fn likeness(wanted: &Value, deployed: &Value) -> Likeness {
    let read_back = |value: &Value| -> Value {
        let text = as_read_back(&value.to_string());
        serde_json::from_str(&text).expect("only the insides of strings have changed")
    };

    if may_be_mangled(&deployed.to_string()) && read_back(wanted) == read_back(deployed) {
        Likeness::Unsure
    } else if wanted == deployed {
        Likeness::Same
    } else {
        Likeness::Different
    }
}

fn tag_map(tags: &[(String, String)]) -> Value {
    let mut map = Map::new();
    for (key, value) in tags {
        if !is_reserved_tag(key) {
            map.insert(key.clone(), json!(value));
        }
    }
    map.sort_keys();
    map.into()
}

/// A secret's deployed value cannot be read, so any value that is given for it counts as new.
fn has_new_values(candidate: &Candidate, stack: &StackDetails) -> bool {
    candidate.choices.iter().any(|(key, source)| {
        let ParameterSource::Given(value) = source else {
            return false;
        };
        let deployed = stack.parameters.iter().find(|it| it.key == *key);
        deployed.is_none_or(|it| it.value != *value || it.value == MASK)
    })
}

/// Returns a parameter of the stack or of a nested one whose value lies in SSM.
fn ssm_parameter(inputs: &AppStackInputs) -> Option<String> {
    let templates = inputs.templates.iter();
    let mut parameters = templates.flat_map(|read| read.template.parameters());
    let found = parameters.find(|it| it.is_ssm() && !it.is_cdk_skip())?;
    Some(found.name.to_owned())
}

/// Whether it nests a template that is not in the assembly, and so can change behind its URL.
fn nests_foreign_template(inputs: &AppStackInputs) -> bool {
    let templates = inputs.templates.iter();
    let resources = templates.flat_map(|read| read.template.resources());
    let nested = resources.filter(|it| [NESTED_STACK, SAM_APPLICATION].contains(&it.resource_type));
    // The stack's own template is among those that were read.
    nested.count() >= inputs.templates.len()
}
