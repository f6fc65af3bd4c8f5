//! Where a ledger is.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// A folder, an export, or `postgres://USER@HOST/DB#NAME`. A place prints without any password or parameter.
///
/// Anything that is a path converts to one.
#[derive(Clone, PartialEq, Eq)]
pub struct Place(PathBuf);

pub(crate) enum Site<'a> {
    Path(&'a Path),
    Postgres(&'a str),
}

impl Place {
    /// The place's path, unless it is a URL.
    pub fn path(&self) -> Option<&Path> {
        (self.url().is_none() && !self.is_mistyped()).then_some(&self.0)
    }

    /// The URL's scheme and the rest, if the place is a URL.
    fn url(&self) -> Option<(&str, &str)> {
        let is_scheme = |word: &str| {
            word.len() > 1
                && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
        };
        self.0.to_str()?.split_once("://").filter(|(scheme, _)| is_scheme(scheme))
    }

    /// Whether the place is meant for a database, and is no URL. As a folder it would split a fleet, and put a password in a path.
    fn is_mistyped(&self) -> bool {
        let text = self.0.to_str().filter(|_| self.url().is_none()).unwrap_or_default();
        let starts = ["postgres:", "postgresql:", "jdbc:", "host=", "dbname=", "password="];
        text.split_whitespace().any(|word| starts.iter().any(|start| word.starts_with(start)))
    }

    pub(crate) fn site(&self) -> Result<Site<'_>> {
        match (self.url(), self.0.to_str()) {
            _ if self.is_mistyped() => {
                Err(Error::NotALedger("a database's address must be a postgres:// URL".into()))
            }
            (Some(("postgres" | "postgresql", _)), Some(url)) => Ok(Site::Postgres(url)),
            (Some(_), _) => Err(Error::NotALedger(format!("{self} is neither a path nor a postgres:// URL"))),
            (None, Some("")) => Err(Error::NotALedger("the ledger's path is empty".into())),
            (None, _) => Ok(Site::Path(&self.0)),
        }
    }
}

#[cfg(not(feature = "postgres"))]
pub(crate) fn no_postgres(url: &str) -> Error {
    Error::Incompatible(format!("{} needs batonlog built with its `postgres` feature", Place::from(url)))
}

impl<P: AsRef<Path>> From<P> for Place {
    fn from(place: P) -> Self {
        Self(place.as_ref().into())
    }
}

impl From<&Place> for Place {
    fn from(place: &Place) -> Self {
        place.clone()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_mistyped() {
            return f.write_str("(an address that is not a URL)");
        }
        let Some((scheme, rest)) = self.url() else { return self.0.display().fmt(f) };
        // People leave any character in a password unescaped, and any parameter may be a secret.
        let is_parameter =
            |at: &usize| rest[at + 1..].split(['?', '&', '@']).next().is_some_and(|pair| pair.contains('='));
        let start = rest.match_indices(['?', '&']).map(|(at, _)| at).find(is_parameter);
        let (rest, query) = rest.split_at(start.unwrap_or(rest.len()));
        let user = |login: &str| login.split(':').next().unwrap_or_default().to_owned();
        if query.contains('@') {
            // The `@` is in a value, or it ends a password. Only this much is safe either way.
            return write!(f, "{scheme}://{}…", user(rest));
        }
        match rest.rsplit_once('@') {
            Some((login, server)) => write!(f, "{scheme}://{}@{server}", user(login))?,
            None => write!(f, "{scheme}://{rest}")?,
        }
        // The mark stays, since without its parameters the URL may name another database.
        match query.rfind('#').filter(|_| !query.contains("password")) {
            Some(name) => write!(f, "?…{}", &query[name..]),
            None => f.write_str(if query.is_empty() { "" } else { "?…" }),
        }
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_address_is_not_a_folder() {
        for place in
            ["postgres:/app:s3cret@db/work", "postgresql+psycopg://app:s3cret@db", "host=db password=s3cret"]
        {
            let place = Place::from(place);
            let refusal = place.site().err().unwrap();
            assert!(place.path().is_none() && !format!("{place} {refusal}").contains("s3cret"), "{refusal}");
        }
    }

    #[test]
    fn no_password_or_parameter_is_printed() {
        for (place, printed) in [
            ("postgres://app:s3cret@db/work#a", "postgres://app@db/work#a"),
            ("postgres://app:s@3#c/r:et@db/work#a", "postgres://app@db/work#a"),
            ("postgres://db/work?sslmode=require&password=s@3#a", "postgres://db/work…"),
            ("postgres://app:s3cret@db/work?token=s3cret#a", "postgres://app@db/work?…#a"),
            ("postgres://db/work?sslpassword=s3#cret", "postgres://db/work?…"),
            ("postgres://db/work&password=s3cret#a", "postgres://db/work?…"),
            ("postgres://app:s3?c=ret@db/work#a", "postgres://app…"),
            ("postgres://app:s3?c&ret@db/work#a", "postgres://app@db/work#a"),
            ("postgres://app:mypassword=1@db/work#a", "postgres://app@db/work#a"),
            ("mysql://app:s3cret@db", "mysql://app@db"),
            ("some/odd:folder@home", "some/odd:folder@home"),
        ] {
            assert_eq!(Place::from(place).to_string(), printed);
        }
    }
}
