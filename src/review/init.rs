//! Proposes a repository's settings from the files at its top.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::REPOSITORY_FILE;
use crate::worktree::git::{INCLUDE_FILE, Repo};

/// The file that marks a tool, its `setup` and its `verify`. Of each family the first that is found counts.
type Family = &'static [(&'static str, Option<&'static str>, &'static str)];

const NODE: Family = &[
    ("pnpm-lock.yaml", Some("pnpm install --frozen-lockfile"), "pnpm test"),
    ("yarn.lock", Some("yarn install --frozen-lockfile"), "yarn test"),
    ("bun.lock", Some("bun install --frozen-lockfile"), "bun run test"),
    ("bun.lockb", Some("bun install --frozen-lockfile"), "bun run test"),
    ("package-lock.json", Some("npm ci"), "npm test"),
    ("package.json", Some("npm install --no-package-lock"), "npm test"),
];
const OTHERS: [Family; 8] = [
    &[("Cargo.toml", None, "cargo test")],
    &[("go.mod", Some("go mod download"), "go test ./...")],
    &[
        ("uv.lock", Some("uv sync --locked"), "uv run pytest"),
        ("poetry.lock", Some("poetry install"), "poetry run pytest"),
        ("pytest.ini", None, "python3 -m pytest"),
        ("pyproject.toml", None, "python3 -m pytest"),
    ],
    &[(".rspec", Some("bundle install"), "bundle exec rspec"), ("Gemfile", Some("bundle install"), "bundle exec rake")],
    &[("gradlew", None, "./gradlew test"), ("mvnw", None, "./mvnw test"), ("pom.xml", None, "mvn test")],
    &[("mix.exs", Some("mix deps.get"), "mix test")],
    &[("composer.json", Some("composer install"), "vendor/bin/phpunit")],
    &[("Package.swift", None, "swift test")],
];

/// A file that `init` would write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    pub path: PathBuf,
    pub text: String,
}

pub fn propose(repo: &Repo) -> Result<Vec<Proposal>> {
    let mut proposals = vec![Proposal { path: repo.checkout.join(REPOSITORY_FILE), text: settings(&repo.checkout) }];
    let git = repo.git();
    let ignored = git.call(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
    let patterns: String = ignored.paths()?.iter().filter_map(|path| local_settings(&repo.checkout, path)).collect();
    if !patterns.is_empty() {
        let text = format!("# Ignored files that each task's worktree gets a copy of.\n{patterns}");
        proposals.push(Proposal { path: repo.checkout.join(INCLUDE_FILE), text });
    }
    Ok(proposals)
}

fn settings(checkout: &Path) -> String {
    let read = |file: &str| std::fs::read_to_string(checkout.join(file)).unwrap_or_default();
    let found = |family: Family| family.iter().find(|(file, ..)| checkout.join(file).is_file());
    let (mut setup, mut verify) = (Vec::new(), Vec::new());
    if let Some((_, install, test)) = found(NODE) {
        let package = read("package.json");
        let package: serde_json::Value =
            serde_json::from_str(package.trim_start_matches('\u{feff}')).unwrap_or_default();
        let has_tests = package["scripts"]["test"].as_str().is_some_and(|test| !test.contains("no test specified"));
        setup.extend(*install);
        verify.extend(has_tests.then_some(*test));
    }
    for (_, install, test) in OTHERS.into_iter().filter_map(found) {
        setup.extend(*install);
        verify.push(test);
    }
    // A project's own entry point knows better than a guess from its language.
    for (file, command) in [("Makefile", "make test"), ("justfile", "just test")] {
        if read(file).lines().any(|line| line.starts_with("test:")) {
            verify = vec![command];
        }
    }
    let line = |key: &str, commands: &[&str]| match commands {
        [] => format!("# {key} = \"\""),
        _ => format!("{key} = \"{}\"", commands.join(" && ")),
    };
    format!(
        "# Runs in each new worktree, before the agent starts.\n{}\n\n# Must pass before a task is Done.\n{}\n",
        line("setup", &setup),
        line("verify", &verify)
    )
}

/// The pattern for an ignored file, if a build is likely to need it.
fn local_settings(checkout: &Path, path: &Path) -> Option<String> {
    let name = path.file_name()?.to_str()?;
    let known = [".env", ".envrc", ".npmrc", ".dev.vars", "local.properties", "local_settings.py", "master.key"];
    let is_wanted = (known.contains(&name) || name.starts_with(".env.")) && checkout.join(path).is_file();
    let path = path.to_str().filter(|path| is_wanted && !path.contains(char::is_control))?;
    let escape = |c: char| if "\\*?[".contains(c) { format!("\\{c}") } else { c.to_string() };
    Some(format!("/{}\n", path.chars().map(escape).collect::<String>()))
}
