//! Adds what the ends of the conversations show: which files are lost or cut, and which results await approval.

use super::read::FOLDERS_PER_THREAD_MIN;
use super::{Folder, History, threads};
use crate::conversation::Conversation;
use crate::conversation::ending::{FileState, may_ask_to_finish};
use crate::item::Status;
use crate::store::{API_MESSAGES, UI_MESSAGES};

impl History {
    pub(super) fn read_endings(&mut self) {
        let read = |folder: &Folder| {
            let path = self.store.tasks.join(&folder.id);
            let is_worth_reading = self.may_be_finishing(&folder.id) && may_ask_to_finish(&path);
            let states = [UI_MESSAGES, API_MESSAGES].map(|file| FileState::of(&path, file));
            (states, is_worth_reading.then(|| Box::new(Conversation::read(&path))))
        };
        let endings: Vec<_> = threads::map(&self.folders, FOLDERS_PER_THREAD_MIN, read).collect();
        self.has_conversations =
            endings.iter().flat_map(|(states, _)| states).any(|state| *state != FileState::Missing);
        for (at, ([shown, transcript], conversation)) in endings.into_iter().enumerate() {
            if let Some((conversation, index)) = conversation.zip(self.index_of(&self.folders[at].id)) {
                let Conversation { asks_to_finish, result, flaws, .. } = *conversation;
                self.records[index].unapproved_result = asks_to_finish.then(|| result.unwrap_or_default());
                self.folders[at].conversation_flaws = flaws;
            }
            self.folders[at].transcript = transcript;
            self.add_flaws(at, &shown);
        }
    }

    /// Adds the flaws that the files' ends show, unless reading the whole conversation has found them already.
    fn add_flaws(&mut self, at: usize, shown: &FileState) {
        let folder = &self.folders[at];
        let Some(record) = self.record(&folder.id).filter(|_| self.has_conversations) else { return };
        // A task that has only just begun has sent nothing to the model. One that has lost more may not be new.
        let needs_transcript =
            *shown != FileState::Sound || record.item.lacks_title() || self.why_unresumable(folder).is_some();
        let flaws =
            [shown.flaw(UI_MESSAGES), folder.transcript.flaw(API_MESSAGES).filter(|_| needs_transcript)];
        let new: Vec<_> = flaws.into_iter().flatten().filter(|flaw| !folder.has_flaw_in(flaw.file)).collect();
        self.folders[at].conversation_flaws.extend(new);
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
        (folder.transcript != FileState::Sound).then(|| folder.transcript.predicate())
    }
}
