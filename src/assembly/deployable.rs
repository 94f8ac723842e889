//! What keeps an app from being deployed as it was synthesized, and which command mends that.

use serde::Deserialize;

use super::error::AssemblyError;
use super::json_file::JsonFile;
use super::metadata::{Entry, MetadataReader};
use super::open::Assembly;
use super::stack::AssemblyStack;

const ERROR: &str = "aws:cdk:error";
/// The first synthesizer listed its assets in the metadata, and passed them as parameters.
const LEGACY_ASSET: &str = "aws:cdk:asset";
const VALIDATION_REPORT: &str = "validation-report.json";
const HARMLESS_SEVERITIES: [&str; 2] = ["warning", "info"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a validation report")]
struct Report {
    #[serde(default)]
    plugin_reports: Vec<PluginReport>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PluginReport {
    conclusion: String,
    violations: Vec<Violation>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Violation {
    description: String,
    severity: String,
    violating_constructs: Vec<ViolatingConstruct>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ViolatingConstruct {
    construct_path: String,
}

impl PluginReport {
    /// Returns the violations for which the plugin has failed the app. Those are the grave ones,
    /// but a plugin can also fail an app for mere warnings.
    fn reasons_for_failure(&self) -> Vec<&Violation> {
        if self.conclusion != "failure" {
            return Vec::new();
        }
        let mut reasons: Vec<&Violation> = self.violations.iter().collect();
        if self.violations.iter().any(Violation::is_grave) {
            reasons.retain(|violation| violation.is_grave());
        }
        reasons
    }
}

impl Violation {
    fn is_grave(&self) -> bool {
        !HARMLESS_SEVERITIES.contains(&self.severity.as_str())
    }
}

impl Assembly {
    /// Refuses an app whose templates are not yet those that would be deployed.
    pub fn check_context(&self) -> Result<(), AssemblyError> {
        let Some(missing) = self.missing_context.first() else {
            return Ok(());
        };
        Err(AssemblyError(format!(
            "The app could not look up {} ({}), so its templates hold dummy values. Run \
             `cdk synth` first, with credentials for the lookup.",
            missing.key, missing.provider
        )))
    }

    /// Refuses to have `stacks` deployed if the CDK would, or if only the CDK could.
    pub fn check_deployable(&self, stacks: &[&AssemblyStack]) -> Result<(), AssemblyError> {
        self.check_context()?;
        if let Some(unknown) = self.unknown_artifacts.first() {
            return Err(AssemblyError(format!(
                "The app has the artifact {}, of the kind {}, which cfntop does not know. Use \
                 `cdk deploy`.",
                unknown.id, unknown.kind
            )));
        }

        let mut metadata = MetadataReader::default();
        for stack in stacks {
            metadata.each_entry(stack, |path, entry| check_entry(stack, path, entry))?;
        }
        check_report(stacks)
    }
}

fn check_entry(stack: &AssemblyStack, path: &str, entry: &Entry) -> Result<(), AssemblyError> {
    if entry.kind == ERROR {
        return Err(match entry.data.as_str() {
            Some(message) => app_error(path, message),
            None => app_error(path, &entry.data.to_string()),
        });
    }
    if entry.kind == LEGACY_ASSET {
        return Err(AssemblyError(format!(
            "{} has assets of the CDK's legacy synthesizer. Use `cdk deploy`.",
            stack.name
        )));
    }
    Ok(())
}

/// Checks what the app's validation plugins have found in `stacks`, or in the app as a whole.
fn check_report(stacks: &[&AssemblyStack]) -> Result<(), AssemblyError> {
    let Some(report) = read_report(stacks)? else {
        return Ok(());
    };

    for plugin in &report.plugin_reports {
        for violation in plugin.reasons_for_failure() {
            if violation.violating_constructs.is_empty() {
                return Err(app_error("", &violation.description));
            }
            for construct in &violation.violating_constructs {
                let path = &construct.construct_path;
                if path.is_empty() || stacks.iter().any(|stack| holds(stack, path)) {
                    return Err(app_error(path, &violation.description));
                }
            }
        }
    }
    Ok(())
}

/// Reads the validation report of the app that `stacks` belong to, if it has one.
fn read_report(stacks: &[&AssemblyStack]) -> Result<Option<Report>, AssemblyError> {
    let Some(stack) = stacks.first() else {
        return Ok(None);
    };
    match stack.folder.outermost().join(VALIDATION_REPORT) {
        Some(path) if path.resolve().is_ok() => Ok(Some(JsonFile::read(&path)?.parse()?)),
        Some(_) | None => Ok(None),
    }
}

/// Whether the construct at `path` is the stack itself or lies in it.
fn holds(stack: &AssemblyStack, path: &str) -> bool {
    let rest = path.strip_prefix(&stack.display_name);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn app_error(path: &str, message: &str) -> AssemblyError {
    let place = if path.is_empty() { "The app" } else { path };
    let message = message.trim().trim_end_matches('.');
    AssemblyError(format!(
        "{place} has an error: {message}. Mend it, and run `cdk synth` first."
    ))
}
