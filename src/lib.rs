//! A terminal monitor for AWS CloudFormation. `docs/architecture.md` describes the parts.

pub mod aws;
pub mod change;
pub mod inspect;
pub mod poll;
pub mod present;
pub mod stack;
pub mod template;

pub mod demo;
pub mod text;
