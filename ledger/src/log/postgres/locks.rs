//! The keys of the advisory locks. A lock with one key shows that a host is alive. A lock with two keys has one of
//! these constants as the first, and a ledger's id as the second.

/// The turn to write.
pub(super) const TURN: i32 = i32::from_be_bytes(*b"batn");
/// Shared by the hosts that listen for commits.
pub(super) const LISTENING: i32 = TURN + 1;
/// Taken by an upgrade, and shared by each commit of an older release.
pub(super) const UPGRADE: i32 = TURN + 2;
/// Taken by a purge or a trim. A trim also holds a shared lock with one key, which is its `before`.
pub(super) const REWRITE: i32 = TURN + 3;
/// Held by the writer whose turn comes next, while it catches up. The other writers queue for this one.
pub(super) const NEXT: i32 = TURN + 4;

/// The keys of the hosts' locks in this database, with the server process that holds each.
macro_rules! lives {
    () => {
        "SELECT classid::bigint << 32 | objid::bigint AS life, pid FROM pg_locks
        WHERE locktype = 'advisory' AND objsubid = 1 AND mode = 'ExclusiveLock' AND granted
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    };
}
pub(super) use lives;
