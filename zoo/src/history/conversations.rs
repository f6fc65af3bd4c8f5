//! Takes from a task's conversation what no record and no list has: its prompt, its usage, or the whole record.

use super::record::{Fallback, Record};
use super::{Folder, History, threads};
use crate::conversation::Conversation;
use crate::item::JsonString;
use crate::store::{API_MESSAGES, UI_MESSAGES};

const CONVERSATIONS_PER_THREAD_MIN: usize = 8;

impl History {
    pub(super) fn merge_conversations(&mut self) {
        let wanted: Vec<usize> =
            (0..self.folders.len()).filter(|&at| self.wants(&self.folders[at])).collect();
        let read = |&at: &usize| Conversation::read(&self.store.tasks.join(&self.folders[at].id));
        let conversations: Vec<_> = threads::map(&wanted, CONVERSATIONS_PER_THREAD_MIN, read).collect();
        let mut lost = Vec::new();
        for (at, mut conversation) in wanted.into_iter().zip(conversations) {
            self.folders[at].conversation_flaws = std::mem::take(&mut conversation.flaws);
            self.folders[at].made_requests = conversation.made_requests;
            self.folders[at].has_replies = conversation.has_replies;
            let id = &self.folders[at].id;
            if let Some(index) = self.index_of(id) {
                let usage = Fallback { value: conversation.usage(), from: UI_MESSAGES };
                let title = conversation
                    .prompt
                    .map(|(prompt, from)| Fallback { value: JsonString::new(&prompt), from });
                self.records[index].fill_gaps(usage, title);
            } else {
                lost.push((id.clone(), conversation));
            }
        }
        self.rebuild(lost);
    }

    /// Whether the task's usage is zero only because nothing is left that gives it.
    pub(crate) fn has_lost_cost(&self, record: &Record) -> bool {
        let may_have_spent = |folder: &Folder| {
            folder.has_replies || (folder.has_flaw_in(UI_MESSAGES) && folder.has_flaw_in(API_MESSAGES))
        };
        record.wants_usage()
            && (record.shows_work() || self.folder(&record.item.id).is_some_and(may_have_spent))
    }

    fn wants(&self, folder: &Folder) -> bool {
        match self.record(&folder.id) {
            Some(record) => record.wants_usage() || record.wants_title(),
            None => folder.is_lost() && folder.lone_backup.is_none(),
        }
    }
}
