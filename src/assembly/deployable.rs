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
    let outermost = stacks.first().map(|stack| stack.folder.outermost());
    let path = outermost.and_then(|folder| folder.join(VALIDATION_REPORT));
    let Some(path) = path.filter(|path| path.resolve().is_ok()) else {
        return Ok(());
    };
    let report: Report = JsonFile::read(&path)?.parse()?;

    let is_deployed = |path: &&str| {
        let mut rests = stacks
            .iter()
            .filter_map(|it| path.strip_prefix(&it.display_name));
        path.is_empty() || rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let plugins = report.plugin_reports.iter();
    let failed = plugins.filter(|plugin| plugin.conclusion == "failure");
    for plugin in failed {
        // A plugin can fail an app for mere warnings. Otherwise they are not why it failed.
        let is_grave = |it: &Violation| !HARMLESS_SEVERITIES.contains(&it.severity.as_str());
        let has_grave = plugin.violations.iter().any(is_grave);
        let violations = plugin.violations.iter();

        for violation in violations.filter(|it| is_grave(it) || !has_grave) {
            let constructs = &violation.violating_constructs;
            let mut paths = constructs.iter().map(|it| it.construct_path.as_str());
            if let Some(path) = paths.find(is_deployed) {
                return Err(app_error(path, &violation.description));
            }
            if constructs.is_empty() {
                return Err(app_error("", &violation.description));
            }
        }
    }
    Ok(())
}

fn app_error(path: &str, message: &str) -> AssemblyError {
    let place = if path.is_empty() { "The app" } else { path };
    let message = message.trim().trim_end_matches('.');
    AssemblyError(format!(
        "{place} has an error: {message}. Mend it, and run `cdk synth` first."
    ))
}
