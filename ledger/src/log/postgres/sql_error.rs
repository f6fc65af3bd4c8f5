//! The error of a SQL statement, which tells a refusal from a lost connection.

use tokio_postgres::error::SqlState;

use crate::Error;

#[derive(Debug)]
pub(super) enum SqlError {
    /// The server said no, and the statement had no effect.
    Refused(SqlState, String),
    /// The connection is gone, and the statement may have run or may still.
    Lost(String),
}

impl From<SqlError> for Error {
    fn from(error: SqlError) -> Self {
        let (SqlError::Refused(_, reason) | SqlError::Lost(reason)) = error;
        Self::Storage(reason)
    }
}

/// The error with its causes, which its own message leaves out.
pub(super) fn explain(error: tokio_postgres::Error) -> String {
    if let Some(refusal) = error.as_db_error() {
        return refusal.message().into();
    }
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
