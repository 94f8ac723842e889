//! Reads a CDK cloud assembly, the folder that `cdk synth` writes.
//!
//! Opening one reads only its manifests. Templates, assets and the large metadata files are read
//! when they are asked for. An assembly can come from anywhere, such as a build's artifacts, so no
//! path in it may lead out of it.

mod assets;
mod constructs;
mod deployable;
mod error;
mod finder;
mod frames;
mod json_file;
mod manifest;
mod metadata;
mod open;
mod path;
mod role;
mod select;
mod stack;
mod templates;

pub use assets::{FileAsset, FileDestination, FileSource, Packaging};
pub use error::AssemblyError;
pub use finder::SourceFinder;
pub use open::Assembly;
pub use role::AssemblyRole;
pub use stack::{AssemblyStack, StackAddress};
pub use templates::StackTemplate;
