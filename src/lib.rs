//! A terminal monitor for AWS CloudFormation. `docs/architecture.md` describes the parts.

pub mod action;
pub mod aws;
pub mod change;
pub mod cli;
pub mod config;
pub mod demo;
pub mod inspect;
pub mod poll;
pub mod present;
pub mod report;
pub mod stack;
pub mod template;
pub mod text;
pub mod tui;
