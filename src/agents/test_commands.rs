use crate::evidence::ToolClass;

/// Programs, with their subcommands, that run tests.
const BUILT_IN: &str = "cargo test,cargo t,cargo nextest,go test,pytest,py.test,unittest,tox,nox,jest,vitest,mocha,\
    ava,playwright test,node --test,npm test,npm t,pnpm test,yarn test,bun test,deno test,make test,make check,\
    just test,ctest,meson test,bazel test,mvn test,mvn verify,mvnw test,gradle test,gradlew test,sbt test,\
    dotnet test,rspec,rake test,rails test,phpunit,mix test,swift test,dart test,flutter test,zig test,\
    zig build test,stack test,cabal test,bats";

/// Programs that only run the command that follows them.
const WRAPPERS: &str = "env,time,nice,exec,npx,bunx,pnpm exec,uv run,poetry run,bundle exec,python -m,python3 -m";

/// Tells a test from another command by its program and subcommand, never by its output.
#[derive(Clone, Debug, Default)]
pub struct TestCommands {
    extra: Vec<Vec<String>>,
}

impl TestCommands {
    /// Adds the verify command and the user's own to the built-in list.
    pub fn with<'a>(commands: impl IntoIterator<Item = &'a str>) -> Self {
        Self { extra: commands.into_iter().filter_map(|line| simple_commands(line).pop()).collect() }
    }

    /// `Test` if any command of the shell line runs tests, else `Other`.
    pub fn classify(&self, shell_line: &str) -> ToolClass {
        let is_test = |words: &Vec<String>| {
            BUILT_IN.split(',').any(|known| begins_with(words, known))
                || self.extra.iter().any(|known| words.starts_with(known))
        };
        if simple_commands(shell_line).iter().any(is_test) { ToolClass::Test } else { ToolClass::Other }
    }
}

fn begins_with(words: &[String], phrase: &str) -> bool {
    let mut words = words.iter();
    phrase.split(' ').all(|expected| words.next().is_some_and(|word| word == expected))
}

/// The commands of a shell line, each reduced to its program's name and arguments.
fn simple_commands(shell_line: &str) -> Vec<Vec<String>> {
    // What follows a here-document's opening is data, not commands.
    let commands = shell_line.split("<<").next().unwrap_or_default();
    // Spaces inside quotes change an argument, but arguments are never matched against a program.
    let spaced = commands.replace('\n', " \n; ").replace([';', '|', '(', ')'], " ; ").replace("&&", " ; ");
    let words = shell_words::split(&spaced).unwrap_or_default();
    words.split(|word| word == ";").flat_map(unwrapped).filter(|words| !words.is_empty()).collect()
}

fn unwrapped(words: &[String]) -> Vec<Vec<String>> {
    let mut words: Vec<String> = words.iter().skip_while(|word| word.contains('=')).take(16).cloned().collect();
    if let Some(program) = words.first_mut() {
        *program = program.rsplit('/').next().unwrap_or_default().to_owned();
    }
    if let Some(wrapper) = WRAPPERS.split(',').find(|wrapper| begins_with(&words, wrapper)) {
        return unwrapped(&words[wrapper.split(' ').count()..]);
    }
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["timeout", _, ..] => unwrapped(&words[2..]),
        ["sh" | "bash" | "zsh", "-c" | "-lc", script, ..] => simple_commands(script),
        [runner @ ("npm" | "pnpm" | "yarn" | "bun"), "run", script, ..] => {
            let script = if script.starts_with("test:") { "test" } else { script };
            vec![vec![runner.to_owned(), script.to_owned()]]
        }
        _ => vec![words],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_known_by_program_and_subcommand() {
        let commands = TestCommands::with(["./scripts/check.sh --all"]);
        for line in [
            "cargo test -q",
            "cd web && CI=1 npm run test:unit 2>&1 | tail",
            "timeout 60 python3 -m pytest",
            "/bin/bash -lc 'go test ./...'",
            "# first\nscripts/check.sh --all",
        ] {
            assert_eq!(commands.classify(line), ToolClass::Test, "{line}");
        }
        for line in ["echo 'a; cargo test'", "cat test.py", "cargo build", "cat <<E\npytest\nE", "test -f x", "'"] {
            assert_eq!(commands.classify(line), ToolClass::Other, "{line}");
        }
    }
}
