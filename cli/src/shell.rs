//! Quotes arguments for the shell, in commands that the user may paste.

/// Quotes one word for a POSIX shell, or on Windows for both PowerShell and cmd.
pub fn quoted(word: &str) -> String {
    match cfg!(windows) {
        true => for_windows(word),
        false => shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned(),
    }
}

/// Double quotes are all that the two shells share. What PowerShell expands within them is escaped in its way, so
/// in cmd such a word is wrong, but runs nothing.
fn for_windows(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || r"_-./\:".contains(c);
    // PowerShell splits a bare `-a.b` in two.
    if !word.is_empty() && !word.starts_with('-') && word.chars().all(is_plain) {
        return word.into();
    }
    let mut quoted = String::from('"');
    for (at, c) in word.char_indices() {
        let rest = &word[at + c.len_utf8()..];
        let is_doubled = match c {
            '"' => true,
            // A program takes backslashes before a quote for escapes.
            '\\' => matches!(rest.trim_start_matches('\\').chars().next(), None | Some('"')),
            _ => false,
        };
        let is_escaped = match c {
            '`' | '“' | '”' | '„' => true,
            // A `$` before a separator is not expanded, as in `\\server\c$\folder`.
            '$' => !rest.is_empty() && !rest.starts_with(['\\', '/', ' ']),
            _ => false,
        };
        quoted.extend(is_doubled.then_some(c).or(is_escaped.then_some('`')));
        quoted.push(c);
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use super::for_windows;

    #[test]
    fn a_word_for_windows_is_quoted_only_if_a_shell_would_change_it() {
        for (word, expected) in [
            (r"C:\Users\zoë.lee\ledger", r"C:\Users\zoë.lee\ledger"),
            (r"C:\Code - Insiders\O'Neil & co", r#""C:\Code - Insiders\O'Neil & co""#),
            (r"C:\a b\", r#""C:\a b\\""#),
            (r"\\server\c$\x", r#""\\server\c$\x""#),
            (r#"a\" & b"#, r#""a\\"" & b""#),
            ("$(a) `b” c", "\"`$(a) ``b`” c\""),
            ("-a.b", "\"-a.b\""),
            ("", "\"\""),
        ] {
            assert_eq!(for_windows(word), expected);
        }
    }
}
