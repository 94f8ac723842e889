//! What the CDK records about each construct, such as its logical id, its trace or an error.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::error::AssemblyError;
use super::json_file::JsonFile;
use super::stack::AssemblyStack;

/// The entries of each construct, by its path with a leading slash.
type Metadata = IndexMap<String, Vec<Entry>>;

#[derive(Deserialize)]
#[serde(expecting = "a metadata entry")]
pub(super) struct Entry {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub data: Value,
    /// Older versions of the CDK record the trace here, on the entry of the logical id.
    #[serde(default)]
    pub trace: Value,
}

#[derive(Deserialize)]
struct Manifest {
    artifacts: HashMap<String, Artifact>,
}

#[derive(Deserialize)]
struct Artifact {
    #[serde(default)]
    metadata: Metadata,
}

/// Reads the metadata of stacks. Those of a stage share a manifest, which is read only once.
#[derive(Default)]
pub(super) struct MetadataReader {
    manifests: HashMap<String, Manifest>,
}

impl MetadataReader {
    /// Hands `take` each entry of `stack`, with the path of its construct.
    ///
    /// Older assemblies keep the entries in the manifest, and newer ones in a file of their own.
    pub fn each_entry(
        &mut self,
        stack: &AssemblyStack,
        mut take: impl FnMut(&str, &Entry) -> Result<(), AssemblyError>,
    ) -> Result<(), AssemblyError> {
        let path = stack.folder.manifest();
        let manifest = match self.manifests.entry(path.to_string()) {
            Occupied(known) => known.into_mut(),
            Vacant(unread) => unread.insert(JsonFile::read(&path)?.parse()?),
        };

        let mut take_all = |metadata: &Metadata| {
            for (path, entries) in metadata {
                for entry in entries {
                    take(path.trim_start_matches('/'), entry)?;
                }
            }
            Ok(())
        };
        if let Some(artifact) = manifest.artifacts.get(&stack.artifact_id) {
            take_all(&artifact.metadata)?;
        }
        if let Some(path) = &stack.metadata_file {
            take_all(&JsonFile::read(path)?.parse()?)?;
        }
        Ok(())
    }
}
