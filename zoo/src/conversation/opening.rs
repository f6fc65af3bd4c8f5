//! Extracts a task's prompt, workspace and mode from the messages that the extension sent to the model.

use crate::json::{self, Object};

/// The tags around a prompt, in older releases and in newer ones.
const PROMPT: [(&str, &str); 2] = [("<task>", "</task>"), ("<user_message>", "</user_message>")];
const WORKSPACE: [&str; 2] = ["\n# Current Workspace Directory (", "\n# Current Working Directory ("];

/// What the first message to the model says.
pub(super) struct Opening {
    pub prompt: Option<String>,
    pub workspace: Option<String>,
}

impl Opening {
    /// `content` is the JSON of one text, or of a list of blocks.
    pub(super) fn of(content: &str) -> Self {
        let text_of = |block| Object::parse(block).ok()?.get("text");
        let texts: Vec<String> = match json::elements(content) {
            Some(blocks) => blocks.into_iter().filter_map(text_of).collect(),
            None => json::value(content).into_iter().collect(),
        };
        Self {
            prompt: texts.iter().find_map(|text| prompt(text)).map(str::to_owned),
            // The extension's own details come last, and a prompt may quote another task's.
            workspace: texts.iter().rev().find_map(|text| workspace(text)).map(str::to_owned),
        }
    }
}

fn prompt(text: &str) -> Option<&str> {
    let inside = |(open, close): (&str, &str)| text.trim_start().strip_prefix(open)?.rsplit_once(close);
    Some(PROMPT.into_iter().find_map(inside)?.0.trim()).filter(|prompt| !prompt.is_empty())
}

fn workspace(text: &str) -> Option<&str> {
    let (_, rest) = WORKSPACE.into_iter().find_map(|heading| text.rsplit_once(heading))?;
    rest.lines().next()?.strip_suffix(") Files")
}

/// The mode that a message names. Every message has one, so its JSON is searched as it is.
pub(super) fn mode(content: &str) -> Option<String> {
    let (slug, _) = content.rsplit_once(r"# Current Mode\n<slug>")?.1.split_once("</slug>")?;
    slug.chars().all(|char| char.is_ascii_alphanumeric() || char == '-').then(|| slug.to_owned())
}
