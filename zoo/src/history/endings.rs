//! Adds what the ends of the conversations show: which tasks cannot be resumed, and which results await approval.

use super::read::FOLDERS_PER_THREAD_MIN;
use super::{Folder, History, threads};
use crate::conversation::Conversation;
use crate::conversation::ending::{Transcript, may_ask_to_finish};
use crate::item::Status;
use crate::store::UI_MESSAGES;

impl History {
    pub(super) fn read_endings(&mut self) {
        let path = |folder: &Folder| self.store.tasks.join(&folder.id);
        let read = |folder: &Folder| {
            let path = path(folder);
            let is_worth_reading = self.may_be_finishing(&folder.id) && may_ask_to_finish(&path);
            (Transcript::of(&path), is_worth_reading.then(|| Box::new(Conversation::read(&path))))
        };
        let endings: Vec<_> = threads::map(&self.folders, FOLDERS_PER_THREAD_MIN, read).collect();
        self.has_conversations = endings.iter().any(|(transcript, _)| *transcript != Transcript::Missing)
            || self.folders.iter().any(|folder| path(folder).join(UI_MESSAGES).exists());
        for (at, (transcript, conversation)) in endings.into_iter().enumerate() {
            if let Some((conversation, index)) = conversation.zip(self.index_of(&self.folders[at].id)) {
                let Conversation { asks_to_finish, result, flaws, .. } = *conversation;
                self.records[index].unapproved_result = asks_to_finish.then(|| result.unwrap_or_default());
                self.folders[at].conversation_flaws = flaws;
            }
            self.folders[at].transcript = transcript;
        }
    }

    /// A child's conversation ends in the same way once its result is approved, and old records have no status to
    /// tell the two apart. So only a child that its parent still waits on counts.
    fn may_be_finishing(&self, id: &str) -> bool {
        let Some(item) = self.record(id).map(|record| &record.item) else { return false };
        let parent = item.parent.as_ref().and_then(|parent| self.record(parent));
        *item.status() != Status::Completed
            && item.action.is_none()
            && parent.is_some_and(|parent| parent.item.awaited() == Some(id))
    }

    /// Why the folder's task cannot be resumed, as a predicate for the name of its transcript.
    pub(crate) fn why_unresumable(&self, folder: &Folder) -> Option<String> {
        let has_spent = !self.record(&folder.id)?.wants_usage();
        if !self.has_conversations || !(has_spent || folder.made_requests) {
            return None;
        }
        match &folder.transcript {
            Transcript::Sound => None,
            Transcript::Missing => Some("is missing".into()),
            Transcript::Empty => Some("is empty".into()),
            Transcript::Damaged(reason) => Some(format!("is damaged: {reason}")),
        }
    }
}
