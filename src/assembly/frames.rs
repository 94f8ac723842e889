//! Finds the user's own code in the stack traces that the CDK records.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::model::template::SourceLine;

/// A file with one of these in its path is a library's, or the runtime's of another language.
const LIBRARY_PLACES: [&str; 5] = [
    "/node_modules/",
    "/site-packages/",
    "/dist-packages/",
    "/jsii-kernel-",
    "/lib/program.js",
];
const RUNTIME_PREFIXES: [&str; 3] = ["node:", "internal/", "<"];

/// Turns traces into lines of the user's files, named as they are on this machine.
pub(super) struct Frames {
    /// The folder that holds the assembly, which is usually the app's.
    app_folder: PathBuf,
    working_folder: PathBuf,
    shown_files: HashMap<String, Arc<str>>,
}

impl Frames {
    pub fn new(assembly_folder: &Path) -> Self {
        let mut app_folder = assembly_folder.canonicalize().unwrap_or_default();
        app_folder.pop();
        Self {
            app_folder,
            working_folder: Path::new(".").canonicalize().unwrap_or_default(),
            shown_files: HashMap::new(),
        }
    }

    /// Returns the innermost frame of `trace`, a list of lines, that is in the user's code.
    pub fn users_line(&mut self, trace: &Value) -> Option<SourceLine> {
        let lines = trace.as_array()?.iter().filter_map(Value::as_str);
        let mut frames = lines.filter_map(Frame::parse);
        let frame = frames.find(Frame::is_users)?;

        if !self.shown_files.contains_key(&frame.file) {
            let shown = self.shown(&frame.file);
            self.shown_files.insert(frame.file.clone(), shown.into());
        }
        Some(SourceLine {
            file: self.shown_files[&frame.file].clone(),
            line: frame.line,
        })
    }

    /// Names a file from the working folder if it lies under that, so that an editor can open it.
    fn shown(&self, recorded: &str) -> String {
        let real = Path::new(recorded).canonicalize().ok();
        let Some(path) = real.or_else(|| self.moved(recorded)) else {
            return recorded.to_owned();
        };
        let short = path.strip_prefix(&self.working_folder).unwrap_or(&path);
        short.display().to_string()
    }

    /// Finds the file of an app that was synthesized elsewhere, by the longest end of its path.
    fn moved(&self, recorded: &str) -> Option<PathBuf> {
        let ends = recorded
            .match_indices('/')
            .map(|(at, _)| &recorded[at + 1..]);
        let mut candidates = ends.map(|end| self.app_folder.join(end));
        candidates.find(|candidate| candidate.is_file())
    }
}

#[derive(Debug, PartialEq, Eq)]
struct Frame {
    /// The path, with forward slashes.
    file: String,
    line: u32,
}

impl Frame {
    /// Reads `function (FILE:LINE:COLUMN)`, in which the function and the column can be missing.
    fn parse(text: &str) -> Option<Self> {
        let place = match text.strip_suffix(')') {
            Some(rest) => rest.split_once(" (")?.1,
            None => text,
        };

        let (mut file, last_number) = place.rsplit_once(':')?;
        let mut line = last_number.parse().ok()?;
        if let Some((before, number)) = file.rsplit_once(':')
            && let Ok(number) = number.parse()
        {
            file = before;
            line = number;
        }

        let file = match file.strip_prefix("file://") {
            Some(url) => percent_encoding::percent_decode_str(url).decode_utf8_lossy(),
            None => file.into(),
        };
        Some(Self {
            file: file.replace('\\', "/"),
            line,
        })
    }

    fn is_users(&self) -> bool {
        let file = &self.file;
        !LIBRARY_PLACES.iter().any(|place| file.contains(place))
            && !RUNTIME_PREFIXES.iter().any(|start| file.starts_with(start))
    }
}
