//! Tells one run of the system from the next. A restart may lose what was not synced, and a kill cannot.

#[cfg(target_os = "macos")]
pub(super) fn id() -> Option<String> {
    use sysctl::Sysctl;
    sysctl::Ctl::new("kern.bootsessionuuid").and_then(|id| id.value_string()).ok().filter(|id| !id.is_empty())
}

/// Windows documents no id, but keeps a volatile key only in memory. Two hosts that both draw one cost a rebuilding.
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
