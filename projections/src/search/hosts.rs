//! Answers "what is running, and where?".

use batonlog_core::{Host, HostId, Name, Time};
use serde::{Deserialize, Serialize};

use crate::State;

/// A live host that has joined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HostInfo {
    /// The host's id, which is never reused.
    pub id: HostId,
    /// The host's name, for people to read. Several hosts may have the same name.
    pub name: Name,
    /// The id of the host's process, on its own machine.
    pub pid: u32,
    /// The hostname of the host's machine, if it is known.
    pub machine: Option<Name>,
    /// The time of the host's first commit.
    pub joined: Time,
    /// How many tasks the host owns.
    pub tasks: u64,
}

impl State {
    /// Answers `hosts`, in order of joining.
    pub fn host_infos(&self) -> Vec<HostInfo> {
        let info = |host: &Host| HostInfo {
            id: host.id,
            name: host.name.clone(),
            pid: host.pid,
            machine: host.machine.clone(),
            joined: host.joined.unwrap_or_default(),
            tasks: self.indexes.owned.range((host.id, 0)..=(host.id, u64::MAX)).count() as u64,
        };
        let mut hosts: Vec<_> = self.hosts().map(|host| info(host)).collect();
        hosts.sort_by_key(|info| info.joined);
        hosts
    }
}
