//! Folder watches on inotify. It is read on demand, so a flood of writes waits in the kernel and wakes nobody.
//! It also keeps one path for each folder: with 10,000 folders the notify crate took six times the memory.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::{Notice, Touch};

const WANTED: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MOVE_SELF)
    .union(WatchFlags::EXCL_UNLINK)
    .union(WatchFlags::ONLYDIR)
    .union(WatchFlags::DONT_FOLLOW);

/// Its descriptor is readable while notices wait.
pub struct FolderWatcher {
    inotify: OwnedFd,
    root: PathBuf,
    folders: HashMap<i32, Box<Path>>,
}

impl FolderWatcher {
    pub fn new(root: &Path) -> io::Result<Self> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(Self { inotify, root: root.into(), folders: HashMap::new() })
    }

    /// Watches one folder, without those inside it. It fails only when watches have run out.
    pub fn watch(&mut self, folder: &Path) -> io::Result<()> {
        match inotify::add_watch(&self.inotify, self.root.join(folder), WANTED) {
            Ok(id) => drop(self.folders.insert(id, folder.into())),
            Err(error @ (Errno::NOSPC | Errno::NOMEM)) => return Err(error.into()),
            // Gone, replaced or unreadable: there is nothing in it to see.
            Err(_) => {}
        }
        Ok(())
    }

    pub fn unwatch(&mut self, unwanted: impl Fn(&Path) -> bool) {
        unwatch(&self.inotify, &mut self.folders, unwanted);
    }

    /// Hands over everything that happened before the call, and stops there even if more keeps coming.
    pub fn drain(&mut self, mut each: impl FnMut(Notice)) {
        let waiting = rustix::io::ioctl_fionread(&self.inotify).unwrap_or(0);
        let mut most_events = waiting.div_ceil(size_of::<libc::inotify_event>() as u64);
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        while most_events > 0 || !reader.is_buffer_empty() {
            let Ok(event) = reader.next() else { return };
            most_events = most_events.saturating_sub(1);
            let flags = event.events();
            if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                each(Notice::Overflow);
            } else if flags.contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
            } else if let (Some(folder), Some(name)) = (self.folders.get(&event.wd()), event.file_name()) {
                let path = folder.join(OsStr::from_bytes(name.to_bytes()));
                if flags.contains(ReadFlags::ISDIR | ReadFlags::MOVED_FROM) {
                    // A watch follows its folder, even out of the root.
                    unwatch(&self.inotify, &mut self.folders, |folder| folder.starts_with(&path));
                }
                each(notice(path, flags));
            }
        }
    }
}

fn unwatch(inotify: &OwnedFd, folders: &mut HashMap<i32, Box<Path>>, unwanted: impl Fn(&Path) -> bool) {
    for (id, _) in folders.extract_if(|_, folder| unwanted(folder)) {
        // It fails when the folder is gone, and the watch with it.
        let _ = inotify::remove_watch(inotify, id);
    }
}

fn notice(path: PathBuf, flags: ReadFlags) -> Notice {
    match flags {
        _ if flags.contains(ReadFlags::ISDIR) => Notice::Folder(path),
        ReadFlags::MODIFY => Notice::File(path, Touch::Written),
        ReadFlags::CLOSE_WRITE => Notice::File(path, Touch::Closed),
        _ => Notice::File(path, Touch::Named),
    }
}

impl AsFd for FolderWatcher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.inotify.as_fd()
    }
}
