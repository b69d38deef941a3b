//! Daemons that an agent may happen to start, and that the user or other tasks then rely on.

/// How a process presents itself.
#[derive(Debug, Default)]
pub(super) struct CommandLine {
    /// The kernel's short name, which a process may set.
    pub name: String,
    pub args: Vec<String>,
}

impl CommandLine {
    pub fn is_shared_daemon(&self, spare: &[String]) -> bool {
        let program = self.args.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        let is = |name: &str| self.name == name || program == name;
        let has = |wanted: &str| self.args.iter().any(|arg| arg == wanted);
        let tmux_server = is("tmux: server") || (is("tmux") && self.name != "tmux: client");
        // With other arguments it is a client that wraps one compilation.
        let sccache_server = is("sccache") && (self.args.len() == 1 || has("--start-server"));
        let git_upkeep = (has("gc") || has("maintenance")) && (has("--auto") || has("--detach"));
        let git_daemon = is("git") && (git_upkeep || has("credential-cache--daemon") || has("fsmonitor--daemon"));
        let gradle = is("java") && has("org.gradle.launcher.daemon.bootstrap.GradleDaemon");
        tmux_server
            || sccache_server
            || git_daemon
            || gradle
            || ["ssh-agent", "gpg-agent", "git-credential-cache--daemon"].into_iter().any(is)
            || spare.iter().any(|name| is(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn daemons_are_told_from_their_clients() {
        for (name, line, shared) in [
            ("tmux: server", "tmux new -d", true),
            ("tmux: client", "tmux attach", false),
            ("ssh-agent", "/usr/bin/ssh-agent -s", true),
            ("sccache", "/opt/sccache", true),
            ("sccache", "sccache rustc main.rs", false),
            ("git", "git maintenance run --auto --quiet", true),
            ("git", "git credential-cache--daemon /socket", true),
            ("git", "git commit -m gc", false),
            ("java", "java -cp x org.gradle.launcher.daemon.bootstrap.GradleDaemon 8.5", true),
            ("java", "java org.gradle.wrapper.GradleWrapperMain", false),
            ("node", "node agent.js ssh-agent", false),
            ("a-long-named-da", "/bin/a-long-named-daemon", true),
        ] {
            let command = CommandLine { name: name.into(), args: line.split(' ').map(Into::into).collect() };
            assert_eq!(command.is_shared_daemon(&["a-long-named-daemon".into()]), shared, "{line}");
        }
    }
}
