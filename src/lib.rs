//! A terminal monitor for AWS CloudFormation. `docs/architecture.md` describes the parts.

pub mod change;
pub mod template;

pub mod demo;
