//! Folder watches on FSEvents, where one stream covers the whole root.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};

use notify::event::{CreateKind, ModifyKind, RemoveKind};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Notice, Touch};

/// Its descriptor is readable while notices wait.
pub struct FolderWatcher {
    _stream: RecommendedWatcher,
    root: PathBuf,
    events: Receiver<notify::Result<Event>>,
    bell: UnixStream,
}

impl FolderWatcher {
    pub fn new(root: &Path) -> io::Result<Self> {
        let (sender, events) = channel();
        let (mut ringer, bell) = UnixStream::pair()?;
        ringer.set_nonblocking(true)?;
        bell.set_nonblocking(true)?;
        let forward = move |event| {
            let _ = sender.send(event);
            let _ = ringer.write(&[0]);
        };
        let mut stream = notify::recommended_watcher(forward).map_err(io::Error::other)?;
        stream.watch(root, RecursiveMode::Recursive).map_err(io::Error::other)?;
        Ok(Self { _stream: stream, root: root.into(), events, bell })
    }

    pub fn watch(&mut self, _folder: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn unwatch(&mut self, _unwanted: impl Fn(&Path) -> bool) {}

    pub fn drain(&mut self, mut each: impl FnMut(Notice)) {
        let _ = self.bell.read_to_end(&mut Vec::new());
        for event in self.events.try_iter() {
            let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
                each(Notice::Overflow);
                continue;
            };
            for path in event.paths.iter().filter_map(|path| path.strip_prefix(&self.root).ok()) {
                match event.kind {
                    EventKind::Create(CreateKind::Folder) | EventKind::Remove(RemoveKind::Folder) => {
                        each(Notice::Folder(path.into()));
                    }
                    // A rename does not say whether it was of a file or a folder.
                    EventKind::Modify(ModifyKind::Name(_)) => {
                        each(Notice::Folder(path.into()));
                        each(Notice::File(path.into(), Touch::Named));
                    }
                    _ => each(Notice::File(path.into(), Touch::Closed)),
                }
            }
        }
    }
}

impl AsFd for FolderWatcher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}
