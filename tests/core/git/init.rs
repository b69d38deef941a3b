use super::{read, write};
use crate::support::World;

#[test]
fn init_proposes_commands_and_files_that_wait_for_trust() {
    let world = World::new();
    world.commit("package.json", "\u{feff}{\"scripts\": {\"test\": \"vitest\"}}");
    world.commit("pnpm-lock.yaml", "");
    world.commit("Cargo.toml", "");
    world.commit("app [v2]/main.js", "");
    world.commit(".gitignore", ".env*\nnode_modules\n");
    for path in [".env", "app [v2]/.env.local", "node_modules/x/.env"] {
        write(world.repo.join(path), "KEY=canary");
    }
    assert!(world.ok(&["init", "--dry-run"]).contains("pnpm test"));
    assert!(!world.repo.join(".worktend.toml").exists());

    assert!(!world.ok(&["init"]).contains("canary"));
    let settings = read(world.repo.join(".worktend.toml"));
    assert!(settings.contains("setup = \"pnpm install --frozen-lockfile\"\n"), "{settings}");
    assert!(settings.contains("verify = \"pnpm test && cargo test\"\n"), "{settings}");
    let named = world.git(&["ls-files", "--others", "--ignored", "--exclude-from=.worktreeinclude"]);
    assert_eq!(named, ".env\napp [v2]/.env.local");
    assert!(world.refused(&["run", "anything"]).contains("worktend trust"));
    world.ok(&["trust"]);
}

#[test]
fn init_replaces_no_file_and_invents_no_command() {
    let world = World::new();
    write(world.repo.join(".worktend.toml"), "verify = \"mine\"");
    let shown = world.ok(&["init"]);
    assert!(shown.contains("left as it is") && shown.contains("# verify = \"\""), "{shown}");
    assert_eq!(read(world.repo.join(".worktend.toml")), "verify = \"mine\"");
}
