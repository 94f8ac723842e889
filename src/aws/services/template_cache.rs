//! The templates that have been read in one account and region.
//!
//! Those who ask at the same time share one call. A template is kept only under the revision of the
//! stack that its asker had seen, so nobody who has seen a later operation is given it. Failures are
//! never kept, and the templates used least recently make room for new ones.
//!
//! A template is kept as text, because its tree takes several times the memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use tokio::sync::OnceCell;

use crate::aws::AwsError;
use crate::model::change::Stage;
use crate::model::stack::{Node, StackId, StackSummary, Time};

/// The most template text that is kept, which is eight templates of the largest size.
const MOST_BYTES: usize = 8 << 20;
const MOST_TEMPLATES: usize = 512;

/// How far a stack had got when the asker last saw it. Whatever changes a stack's template, be it an
/// update or its rollback, also changes its revision.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Revision {
    /// The asker wants the template as it is now.
    Unknown,
    Status {
        status: String,
        changed_at: Time,
    },
    /// The id of the newest event about the stack itself.
    Event(Arc<str>),
}

impl Revision {
    pub fn of_stack(stack: &StackSummary) -> Self {
        Self::Status {
            status: stack.status.as_str().to_owned(),
            changed_at: stack.changed_at,
        }
    }

    /// This is unknown for a nested stack whose own events have not been read.
    pub fn of_node(node: &Node) -> Self {
        let newest = node.stack.newest_event.as_ref();
        let newest_own = newest.filter(|event| event.is_own());
        match newest_own.or(node.stack.own_steps.last().map(|step| &step.event)) {
            Some(event) => Self::Event(event.id.clone()),
            None => Self::Unknown,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct TemplateKey {
    stack: StackId,
    stage: Stage,
    revision: Revision,
}

impl TemplateKey {
    pub(super) fn new(stack: &StackId, stage: &Stage, revision: Revision) -> Self {
        Self {
            stack: stack.clone(),
            stage: stage.clone(),
            revision,
        }
    }

    /// Whether the key stands for one template for good. A change set's template never changes.
    fn is_lasting(&self) -> bool {
        matches!(self.stage, Stage::Proposed(_)) || self.revision != Revision::Unknown
    }
}

/// The answer to one call, which is empty while the call is under way.
type Answer = Arc<OnceCell<Result<Arc<str>, AwsError>>>;

/// The entries are in the order of their last use, oldest first.
#[derive(Default)]
pub(super) struct TemplateCache(Mutex<IndexMap<TemplateKey, Answer>>);

impl TemplateCache {
    fn entries(&self) -> MutexGuard<'_, IndexMap<TemplateKey, Answer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `load` is awaited only if the template is neither kept nor being read by someone else. If that
    /// someone gives up, one of those who wait takes over.
    pub(super) async fn get(
        &self,
        key: TemplateKey,
        load: impl Future<Output = Result<Arc<str>, AwsError>>,
    ) -> Result<Arc<str>, AwsError> {
        let answer = self.touch(&key);
        let load_and_settle = async {
            let loaded = load.await;
            self.settle(&key, &loaded);
            loaded
        };
        answer.get_or_init(|| load_and_settle).await.clone()
    }

    /// Finds or adds the entry for `key`, and makes it the one used most recently.
    fn touch(&self, key: &TemplateKey) -> Answer {
        let mut entries = self.entries();
        let answer = entries.shift_remove(key).unwrap_or_default();
        entries.insert(key.clone(), Arc::clone(&answer));
        if entries.len() > MOST_TEMPLATES {
            entries.shift_remove_index(0);
        }
        answer
    }

    /// Makes room for an answer that is about to be kept, or else forgets its entry.
    fn settle(&self, key: &TemplateKey, answer: &Result<Arc<str>, AwsError>) {
        let mut entries = self.entries();
        let mut total_bytes = match answer {
            Ok(text) if key.is_lasting() => text.len(),
            _ => {
                entries.shift_remove(key);
                return;
            }
        };

        total_bytes += entries.values().map(kept_bytes).sum::<usize>();
        entries.retain(|_, answer| {
            let bytes = kept_bytes(answer);
            if total_bytes <= MOST_BYTES || bytes == 0 {
                return true;
            }
            total_bytes -= bytes;
            false
        });
    }
}

fn kept_bytes(answer: &Answer) -> usize {
    match answer.get() {
        Some(Ok(text)) => text.len(),
        Some(Err(_)) | None => 0,
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::time::Duration;

    use tokio::time::{sleep, timeout};

    use super::*;
    use crate::aws::ErrorKind;

    const CALL: Duration = Duration::from_secs(2);

    /// A cache in front of a service that counts its calls.
    #[derive(Default)]
    struct Reader {
        cache: TemplateCache,
        calls: Cell<usize>,
        is_denied: Cell<bool>,
    }

    impl Reader {
        async fn read(&self, stack: &str, revision: Revision) -> Result<Arc<str>, AwsError> {
            let load = async {
                self.calls.set(self.calls.get() + 1);
                sleep(CALL).await;
                if self.is_denied.get() {
                    return Err(AwsError::new(ErrorKind::Denied, "Denied."));
                }
                Ok(" ".repeat(MOST_BYTES / 2).into())
            };
            let key = TemplateKey::new(&StackId::new(stack), &Stage::Processed, revision);
            self.cache.get(key, load).await
        }

        /// How many calls it takes to read a template.
        async fn cost(&self, stack: &str, revision: Revision) -> usize {
            let before = self.calls.get();
            self.read(stack, revision).await.unwrap();
            self.calls.get() - before
        }
    }

    fn event(id: &str) -> Revision {
        Revision::Event(id.into())
    }

    #[tokio::test(start_paused = true)]
    async fn those_who_ask_together_share_one_call_but_nothing_is_kept_without_a_revision() {
        let reader = Reader::default();

        let (first, second) = tokio::join!(
            reader.read("app", Revision::Unknown),
            reader.read("app", Revision::Unknown)
        );

        assert!(first.is_ok() && second.is_ok());
        assert_eq!(reader.calls.get(), 1);
        assert_eq!(reader.cost("app", Revision::Unknown).await, 1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_template_serves_only_its_own_revision() {
        let reader = Reader::default();

        assert_eq!(reader.cost("app", event("1")).await, 1);
        assert_eq!(reader.cost("app", event("1")).await, 0);
        assert_eq!(reader.cost("app", event("2")).await, 1);
    }

    #[tokio::test(start_paused = true)]
    async fn the_template_used_least_recently_makes_room() {
        let reader = Reader::default();
        for stack in ["kept", "dropped", "kept", "new"] {
            reader.cost(stack, event("1")).await;
        }

        assert_eq!(reader.cost("kept", event("1")).await, 0);
        assert_eq!(reader.cost("dropped", event("1")).await, 1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_is_not_kept_and_an_asker_who_gives_up_strands_nobody() {
        let reader = Reader::default();
        reader.is_denied.set(true);
        assert!(reader.read("app", event("1")).await.is_err());
        reader.is_denied.set(false);

        let (impatient, patient) = tokio::join!(
            timeout(CALL / 2, reader.read("app", event("1"))),
            reader.read("app", event("1"))
        );

        assert!(impatient.is_err() && patient.is_ok());
    }
}
