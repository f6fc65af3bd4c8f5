//! Judges a conversation file by its end, so that checking a store takes no longer when its conversations are long.

use std::io;
use std::path::Path;

use super::{ConversationFlaw, asks_to_finish, is_activity};
use crate::json::{self, Object};
use crate::leftovers::{self, Leftover};
use crate::store::{API_MESSAGES, UI_MESSAGES};
use crate::{disk, lock};

const END_BYTES: u64 = 4096;

/// The state of one of a task's two conversation files.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum FileState {
    /// The file ends as a list of messages does, or is being replaced at this moment.
    #[default]
    Sound,
    Missing,
    Empty,
    Damaged(String),
}

impl FileState {
    pub(crate) fn of(folder: &Path, file: &str) -> Self {
        let path = folder.join(file);
        let message_key = if file == API_MESSAGES { "role" } else { "type" };
        match end_of(&path) {
            Ok(Some(end)) if ends_whole(&end, message_key) => Self::Sound,
            Ok(None) if lock::state(&lock::path_of(&path)) == lock::LockState::Held => Self::Sound,
            Ok(None) => Self::Missing,
            // Few files end oddly, so those are read whole rather than condemned on a guess.
            _ => Self::parsed(&path).unwrap_or_else(Self::Damaged),
        }
    }

    pub(crate) fn flaw(&self, file: &'static str) -> Option<ConversationFlaw> {
        (*self != Self::Sound).then(|| ConversationFlaw { file, state: self.clone() })
    }

    /// The state in words, to follow the file's name.
    pub(crate) fn predicate(&self) -> String {
        match self {
            Self::Sound => "is sound".into(),
            Self::Missing => "is missing".into(),
            Self::Empty => "is empty".into(),
            Self::Damaged(reason) => format!("is damaged: {reason}"),
        }
    }

    fn parsed(path: &Path) -> Result<Self, String> {
        let Some(bytes) = disk::read_file(path).map_err(|error| error.to_string())? else {
            return Ok(Self::Missing);
        };
        let mut state = Self::Empty;
        if !bytes.is_empty() {
            json::each_element(&json::decode(&bytes), |_| state = Self::Sound)?;
        }
        Ok(state)
    }
}

/// The name of the best leftover in `folder` that is a whole copy of a conversation file.
pub(crate) fn leftover_copy<'a>(folder: &Path, file: &str, leftovers: &'a [Leftover]) -> Option<&'a str> {
    let mut names = leftovers::candidates(file, leftovers).into_iter().map(|copy| copy.name.as_str());
    names.find(|name| {
        let Ok(Some(bytes)) = disk::read_file(&folder.join(name)) else { return false };
        // Some releases leave the target out of the name, so the messages must show which file this was.
        let mut fits = false;
        let is_whole = json::each_element(&json::decode(&bytes), |message| {
            fits = Object::parse(message)
                .is_ok_and(|message| message.get::<String>("role").is_some() == (file == API_MESSAGES));
        });
        is_whole.is_ok() && fits
    })
}

/// Whether the messages shown to the user may end in a request to report to the parent. A damaged end leaves that open.
pub(crate) fn may_ask_to_finish(folder: &Path) -> bool {
    match end_of(&folder.join(UI_MESSAGES)) {
        Ok(None) => false,
        Ok(Some(end)) if ends_in_object(&end) => {
            let mut messages = last_objects(&end).filter_map(|message| Object::parse(message).ok());
            messages.find(is_activity).is_some_and(|last| asks_to_finish(&last))
        }
        _ => true,
    }
}

fn end_of(path: &Path) -> io::Result<Option<String>> {
    let bytes = match disk::read_end(path, END_BYTES)? {
        // UTF-16 can be decoded only with the byte order mark at the file's start.
        Some(end) if end.contains(&0) => disk::read_file(path)?,
        end => end,
    };
    Ok(bytes.map(|bytes| json::decode(&bytes).into_owned()))
}

/// A file that is cut just after a message's list of blocks also ends in `}]`, but a block has no `message_key`.
fn ends_whole(end: &str, message_key: &str) -> bool {
    let is_message = |last| Object::parse(last).is_ok_and(|last| last.raw(message_key).is_some());
    ends_in_object(end) && last_objects(end).next().is_none_or(is_message)
}

fn ends_in_object(end: &str) -> bool {
    end.trim_end().strip_suffix(']').is_some_and(|list| list.trim_end().ends_with('}'))
}

/// The objects that lie wholly in `end`, which is the end of a JSON list, last first.
fn last_objects(end: &str) -> impl Iterator<Item = &str> {
    let list = end.trim_end().strip_suffix(']').unwrap_or_default();
    let (mut in_string, mut depth, mut close) = (false, 0_usize, 0);
    list.bytes().enumerate().rev().filter_map(move |(at, byte)| {
        match byte {
            b'"' => in_string ^= (at - list[..at].trim_end_matches('\\').len()).is_multiple_of(2),
            b'}' if !in_string => {
                close = if depth == 0 { at } else { close };
                depth += 1;
            }
            b'{' if !in_string && depth > 0 => {
                depth -= 1;
                return (depth == 0).then(|| &list[at..=close]);
            }
            _ => {}
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::ends_whole;

    #[test]
    fn a_list_that_is_cut_after_any_message_or_block_does_not_end_whole() {
        let whole = r#"[{"role":"user","content":[{"text":"a \"{\\"}]},{"role":"assistant","content":[{"text":"{"}]}]"#;
        assert_eq!(
            Vec::from_iter((0..=whole.len()).filter(|&at| ends_whole(&whole[..at], "role"))),
            [whole.len()]
        );
    }
}
