//! Keeps other users out of a folder.

use std::io;
use std::path::Path;

#[cfg(unix)]
pub(super) fn make_private(folder: &Path) -> io::Result<()> {
    std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
}

/// The folder inherits no permissions, and its contents inherit these: all rights for its user and for the system.
#[cfg(windows)]
pub(super) fn make_private(folder: &Path) -> io::Result<()> {
    use std::os::windows::fs::OpenOptionsExt;

    use windows_permissions::constants::SeObjectType::SE_FILE_OBJECT;
    use windows_permissions::constants::SecurityInformation as Part;
    use windows_permissions::wrappers::SetSecurityInfo;
    use windows_permissions::{LocalBox, SecurityDescriptor};

    const READ_CONTROL: u32 = 0x2_0000;
    const WRITE_DAC: u32 = 0x4_0000;
    const ERROR_INVALID_FUNCTION: i32 = 1;
    const ERROR_NOT_SUPPORTED: i32 = 50;

    let user = windows_permissions::utilities::current_process_sid()?;
    let private: LocalBox<SecurityDescriptor> = format!("D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)").parse()?;
    let mut folder = super::in_use::any_entry().access_mode(READ_CONTROL | WRITE_DAC).open(folder)?;
    let part = Part::Dacl | Part::ProtectedDacl;
    match SetSecurityInfo(&mut folder, SE_FILE_OBJECT, part, None, None, private.dacl(), None) {
        // FAT has no permissions.
        Err(error) if matches!(error.raw_os_error(), Some(ERROR_INVALID_FUNCTION | ERROR_NOT_SUPPORTED)) => {
            Ok(())
        }
        set => set,
    }
}
