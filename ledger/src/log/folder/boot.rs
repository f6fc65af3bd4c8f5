//! An id for this boot of the system. A reboot may lose writes that were not synced, and killing a process cannot.

#[cfg(target_os = "macos")]
pub(super) fn id() -> Option<String> {
    use sysctl::Sysctl;
    sysctl::Ctl::new("kern.bootsessionuuid").and_then(|id| id.value_string()).ok().filter(|id| !id.is_empty())
}

/// Windows documents no boot id, so one is drawn and kept in a volatile registry key, which a reboot clears. If two
/// hosts both draw one, the only cost is that sled is rebuilt.
#[cfg(windows)]
pub(super) fn id() -> Option<String> {
    let mut options = windows_registry::CURRENT_USER.options();
    let key = options.read().write().create().volatile().open(r"Software\batonlog-boot").ok()?;
    key.get_string("id").ok().or_else(|| {
        let id = uuid::Uuid::new_v4().to_string();
        key.set_string("id", &id).ok().map(|()| id)
    })
}

#[cfg(not(any(target_os = "macos", windows)))]
pub(super) fn id() -> Option<String> {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}
