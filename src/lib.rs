//! A terminal monitor for AWS CloudFormation. `docs/architecture.md` describes the parts.

pub mod aws;
pub mod change;
pub mod poll;
pub mod stack;
pub mod template;

pub mod demo;
pub mod text;
