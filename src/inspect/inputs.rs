//! Turns the files and values that were named for `plan` or `diff` into a [`Candidate`].

use std::path::PathBuf;
use std::time::Duration;

use super::candidate::{Candidate, InputError, read_file, read_piped_template, read_template};
use super::content::check_packageable;
use crate::aws::Aws;
use crate::model::change::Given;
use crate::model::template::{Location, Template};

/// How long `plan` tries to read a template from S3 before it leaves that to CloudFormation.
const DOWNLOAD_LIMIT: Duration = Duration::from_secs(8);

/// The name that stands for stdin.
const STDIN: &str = "-";

/// The inputs as the user wrote them.
pub struct Inputs<'a> {
    /// The stack's name or ARN.
    pub stack: &'a str,
    /// A file, a URL or `-`. Without one, the deployed template is used.
    pub template: Option<&'a str>,
    pub values: TypedValues<'a>,
}

/// The parameter values and the tags as the user wrote them.
pub struct TypedValues<'a> {
    /// A later file beats an earlier one.
    pub parameter_files: &'a [PathBuf],
    /// `KEY=VALUE` pairs, which beat the files.
    pub parameters: &'a [String],
    /// `KEY=VALUE` pairs.
    pub tags: &'a [String],
}

/// The inputs once their files have been read. They hold nothing of the stack's state.
pub struct ReadInputs {
    stack: String,
    source: Option<(Location, Template)>,
    given: Given,
}

impl ReadInputs {
    /// Reads the stack as it is now, and checks the inputs against it.
    pub async fn candidate(self, aws: &Aws) -> Result<Candidate, InputError> {
        Candidate::new(aws, &self.stack, self.source, &self.given).await
    }
}

impl Inputs<'_> {
    /// Whether the template comes on stdin.
    pub fn reads_stdin(&self) -> bool {
        self.template == Some(STDIN)
    }

    /// Reads the inputs for a prediction, which needs the whole template.
    pub async fn for_diff(&self, aws: &Aws) -> Result<Candidate, InputError> {
        self.read_whole(aws).await?.candidate(aws).await
    }

    /// Reads the inputs for a change set, for which an outline of a template in S3 will do.
    pub async fn for_plan(&self, aws: &Aws) -> Result<ReadInputs, InputError> {
        let Some(Location::Url(url)) = self.template.map(Location::new) else {
            let inputs = self.read_whole(aws).await?;
            if let Some((location, template)) = &inputs.source {
                check_packageable(location, template)?;
            }
            return Ok(inputs);
        };

        let given = self.values.read()?;
        let template = template_or_outline(aws, &url).await?;
        Ok(ReadInputs {
            stack: self.stack.to_owned(),
            source: Some((Location::Url(url), template)),
            given,
        })
    }

    async fn read_whole(&self, aws: &Aws) -> Result<ReadInputs, InputError> {
        let given = self.values.read()?;
        let source = match self.template {
            None => None,
            Some(STDIN) => Some(read_piped_template().await?),
            Some(named) => {
                let location = Location::new(named);
                let template = read_template(aws, &location).await?;
                Some((location, template))
            }
        };
        Ok(ReadInputs {
            stack: self.stack.to_owned(),
            source,
            given,
        })
    }
}

impl TypedValues<'_> {
    /// Reads the files and the pairs.
    pub fn read(&self) -> Result<Given, InputError> {
        let mut given = Given::default();
        for path in self.parameter_files {
            given.add_file(&path.display().to_string(), &read_file(path)?)?;
        }
        for pair in self.parameters {
            given.add_parameter(pair).map_err(InputError::new)?;
        }
        for pair in self.tags {
            given.add_tag(pair).map_err(InputError::new)?;
        }
        Ok(given)
    }
}

/// CloudFormation may be able to read a template that we may not read, or cannot reach.
async fn template_or_outline(aws: &Aws, url: &str) -> Result<Template, InputError> {
    let location = Location::new(url);
    let download = async { Ok(read_template(aws, &location).await) };

    match aws.optional(DOWNLOAD_LIMIT, download).await {
        Ok(Err(InputError::Aws(_))) | Err(_) => {
            let url = aws.template_url(url).await?;
            Ok(aws.template_outline(&url).await?)
        }
        Ok(read) => {
            let template = read?;
            check_packageable(&location, &template)?;
            Ok(template)
        }
    }
}
