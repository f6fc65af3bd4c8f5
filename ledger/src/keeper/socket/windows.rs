//! The keeper's named pipe. Only its user can open it, and the folder's `socket` file leads to it.
//!
//! All users share one space of pipes' names. So each keeper draws a new one, and a host checks whose pipe it has opened.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use interprocess::os::windows::named_pipe::tokio::PipeListener;
use interprocess::os::windows::named_pipe::{PipeListenerOptions, pipe_mode::Bytes};
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use tokio::net::windows::named_pipe::ClientOptions;
use uuid::Uuid;
use widestring::U16CString;
use windows_permissions::constants::{SeObjectType, SecurityInformation};
use windows_permissions::utilities::current_process_sid;
use windows_permissions::wrappers::GetSecurityInfo;

use super::pipe::{Stream, reactor, wait};
use crate::keeper::wire::PART_BYTES_MAX;
use crate::log::folder::in_use::is_being_deleted;
use crate::log::folder::layout::SOCKET;

const ERROR_PIPE_BUSY: i32 = 231;
const ERROR_PIPE_NOT_CONNECTED: i32 = 233;

pub(crate) struct Listener(PipeListener<Bytes, Bytes>);

impl Listener {
    pub fn incoming(&self) -> impl Iterator<Item = io::Result<Stream>> {
        std::iter::repeat_with(|| {
            let _reactor = reactor()?.enter();
            wait(self.0.accept(), None).map(Stream::accepted)
        })
    }
}

pub(crate) fn listen(folder: &Path) -> io::Result<Listener> {
    let (mut file, drawn) = (File::create(folder.join(SOCKET))?, Uuid::new_v4());
    let user = current_process_sid()?;
    let only_user = U16CString::from_str_truncate(format!("O:{user}D:P(A;;GA;;;{user})"));
    let _reactor = reactor()?.enter();
    let listener = PipeListenerOptions::new()
        .path(name(&file, drawn)?)
        .security_descriptor(Some(SecurityDescriptor::deserialize(&only_user)?))
        .input_buffer_size_hint(PART_BYTES_MAX as u32)
        .output_buffer_size_hint(PART_BYTES_MAX as u32)
        .create_tokio_duplex()?;
    file.write_all(drawn.as_bytes()).map(|()| Listener(listener))
}

pub(crate) fn connect(folder: &Path) -> io::Result<Stream> {
    let mut file = match File::open(folder.join(SOCKET)) {
        Err(error) if is_being_deleted(&error) => return Err(ErrorKind::NotFound.into()),
        file => file?,
    };
    let mut drawn = [0; 16];
    file.read_exact(&mut drawn)?;
    let _reactor = reactor()?.enter();
    let pipe = ClientOptions::new().open(name(&file, Uuid::from_bytes(drawn))?)?;
    let security = GetSecurityInfo(&pipe, SeObjectType::SE_KERNEL_OBJECT, SecurityInformation::Owner)?;
    if security.owner() != Some(&*current_process_sid()?) {
        // Someone has taken a dead keeper's name. The next keeper's will be another.
        return Err(ErrorKind::ConnectionRefused.into());
    }
    Ok(Stream::connected(pipe))
}

/// Whether the keeper has closed its end, or has none free just now. Either way the host looks for it again.
pub(crate) fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(ERROR_PIPE_BUSY | ERROR_PIPE_NOT_CONNECTED))
}

/// The pipe's name has the `socket` file's number, so that a copy of the folder never leads to the original's keeper.
fn name(file: &File, drawn: Uuid) -> io::Result<String> {
    let file = winapi_util::file::information(file)?;
    Ok(format!(r"\\.\pipe\batonlog-{drawn}-{:x}-{:x}", file.volume_serial_number(), file.file_index()))
}
