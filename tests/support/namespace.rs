//! A user and mount namespace for one test, in which it can fill a disk or lower a limit that nobody shares.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use crate::support::{World, text};

pub struct Namespace {
    /// Keeps the namespace until its stdin closes.
    holder: Child,
}

impl Namespace {
    /// From now on, the world's `worktend` commands run inside. None where the system forbids namespaces.
    pub fn around(world: &mut World) -> Option<Self> {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", "echo inside; read end"]);
        let holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok();
        let mut namespace = holder.map(|holder| Self { holder });
        namespace.take_if(|namespace| {
            let greeting = BufReader::new(namespace.holder.stdout.take().unwrap()).lines().next();
            greeting.is_none()
        });
        let Some(namespace) = namespace else {
            eprintln!("NOT TESTED: this system allows no user namespace");
            return None;
        };
        let (entry, binary) = (world.root.join("worktend-inside"), world.binary.to_string_lossy());
        let (enter, binary) = (shell_words::join(namespace.enter()), shell_words::quote(&binary));
        // Written by a child, since a file that this process has had open for writing may be busy in another's fork.
        let script = format!("#!/bin/sh\nexec {enter} env --chdir \"$PWD\" {binary} \"$@\"\n");
        let mut write = world.program("sh");
        assert!(write.args(["-c", "printf %s \"$0\" > \"$1\"", &script]).arg(&entry).status().unwrap().success());
        std::fs::set_permissions(&entry, PermissionsExt::from_mode(0o755)).unwrap();
        world.binary = entry;
        Some(namespace)
    }

    /// Runs a shell line inside, with the world's environment. It must succeed; its stdout is returned.
    #[track_caller]
    pub fn shell(&self, world: &World, line: &str) -> String {
        let [program, args @ ..] = self.enter();
        let output = world.program(program).args(args).args(["sh", "-ec", line]).output().unwrap();
        assert!(output.status.success(), "{line}: {}", text(&output.stderr));
        text(&output.stdout)
    }

    fn enter(&self) -> [String; 5] {
        let target = format!("--target={}", self.holder.id());
        ["nsenter", &target, "--user", "--mount", "--preserve-credentials"].map(str::to_owned)
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = self.holder.wait();
    }
}
