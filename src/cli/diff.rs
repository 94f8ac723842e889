//! `cfntop diff`, and the inputs that it shares with `plan`.

use std::io;
use std::path::Path;

use super::context::Context;
use super::flags::ValueFlags;
use super::gate::Gate;
use super::stop::{Exit, Outcome, Stop};
use super::{changes, targets};
use crate::assembly::Assembly;
use crate::aws::Aws;
use crate::inspect::{self, AppPrediction, InputError, Inputs, Unpredicted};
use crate::model::change::Review;
use crate::output;
use crate::output::json::AppPredictionJson;
use crate::text::{self, Line, Tone};

const STACK_OR_APP: &str =
    "The root stack's name or ARN, which need not exist yet, or a CDK app such as cdk.out";

#[derive(Debug, clap::Args)]
#[group(id = "inputs")]
pub struct Args {
    /// The root stack's name or ARN; it need not exist yet
    pub stack: String,
    /// A JSON or YAML file, a URL in S3, or - for stdin; without it, the deployed template
    #[arg(long, value_name = "FILE_OR_URL")]
    template: Option<String>,
    #[command(flatten)]
    values: ValueFlags,
}

#[derive(Debug, clap::Args)]
#[command(mut_arg("stack", |stack| stack.index(1).value_name("STACK_OR_APP").help(STACK_OR_APP)))]
pub struct DiffArgs {
    #[command(flatten)]
    inputs: Args,
    /// The app's stacks to predict, by path, name, pattern or stage; without any, all of them
    #[arg(index = 2, value_name = "STACK")]
    stacks: Vec<String>,
    #[command(flatten)]
    gate: Gate,
}

pub async fn run(context: &mut Context, args: DiffArgs) -> Outcome {
    if Assembly::is_named_by(&args.inputs.stack) {
        return diff_app(context, &args).await;
    }
    if !args.stacks.is_empty() {
        return Err(Stop::refused(
            "Several stacks can be predicted only as part of an app, as in `cfntop diff cdk.out \
             Api Data`. A template is given with --template.",
        ));
    }

    let aws = args.inputs.connect(context);
    let review = predict(&aws, &args.inputs).await;
    let review = review.map_err(|error| explain(context, error))?;
    changes::print(context, &review)?;
    Ok(args.gate.check(context, &[review]))
}

async fn predict(aws: &Aws, args: &Args) -> Result<Review, InputError> {
    let candidate = args.inputs().for_diff(aws).await?;
    inspect::predict(aws, candidate).await
}

async fn diff_app(context: &mut Context, args: &DiffArgs) -> Outcome {
    let folder = &args.inputs.stack;
    if args.inputs.template.is_some() {
        return Err(Stop::refused(
            "An app brings its own templates. Leave out --template, or name a stack in its place.",
        ));
    }
    let assembly = targets::open_app(context, Path::new(folder))?;
    let typed = args.inputs.values.typed().read();
    let typed = typed.map_err(|error| explain(context, error))?;

    let aws = context.aws(None);
    context.console.awaiting("the app's stacks to be read");
    let app = inspect::predict_app(&aws, &assembly, &args.stacks, &typed).await;
    let app = app.map_err(|error| explain(context, error))?;

    // What keeps every stack from being read, such as expired credentials, is said only once.
    if let Some(why) = app.common_obstacle()
        && !context.is_json()
        && !context.is_markdown()
    {
        return Err(Stop::new(Exit::NoAnswer, why));
    }

    let reviews = app.reviews();
    if context.is_markdown() {
        changes::print_markdown(context, &reviews)?;
    } else {
        changes::record(context, &reviews);
        print_app(context, &app, folder)?;
    }

    match stop_for_unpredicted(&app) {
        Some(stop) => Err(stop),
        None => Ok(args.gate.check(context, &reviews)),
    }
}

fn print_app(context: &mut Context, app: &AppPrediction, folder: &str) -> io::Result<()> {
    if context.is_json() {
        return context.console.json(&AppPredictionJson::from(app));
    }
    let lines = output::app_prediction(app, folder, context.folding().into());
    context.console.print(&lines)
}

/// A prediction that lacks a stack is no answer, whatever the other stacks show.
fn stop_for_unpredicted(app: &AppPrediction) -> Option<Stop> {
    let mut exit = Exit::Refused;
    let mut paths = Vec::new();
    for prediction in &app.stacks {
        if let Err(why) = &prediction.review {
            paths.push(prediction.stack.display_name.as_str());
            if matches!(why, Unpredicted::Unread(_)) {
                exit = Exit::NoAnswer;
            }
        }
    }

    let message = format!("There is no prediction for {}.", paths.join(", "));
    (!paths.is_empty()).then(|| Stop::new(exit, message))
}

impl Args {
    /// Connects for the stack. If the template takes up stdin, questions go to the terminal itself.
    pub fn connect(&self, context: &mut Context) -> Aws {
        if self.inputs().reads_stdin() {
            context.console.do_without_stdin();
        }
        context.aws(Some(&self.stack))
    }

    pub fn inputs(&self) -> Inputs<'_> {
        Inputs {
            stack: &self.stack,
            template: self.template.as_deref(),
            values: self.values.typed(),
        }
    }
}

/// Lists the problems with the parameters, which one line cannot hold.
pub fn explain(context: &mut Context, error: InputError) -> Stop {
    match error {
        InputError::Aws(error) => error.into(),
        InputError::Refused(message) => Stop::refused(message),
        InputError::Parameters(problems) => {
            let line = |(name, problem): &(String, String)| {
                Line::new(Tone::Bad, "✗ ")
                    .with(Tone::Strong, name)
                    .with(Tone::Plain, format!(" {problem}"))
                    .hanging(2)
            };
            context
                .console
                .note(&problems.0.iter().map(line).collect::<Vec<_>>());
            Stop::refused(format!(
                "The parameters have {}. Nothing was created.",
                text::count(problems.0.len(), "problem")
            ))
        }
    }
}
