// Runs Cline's SDK for Worktend. Both directions carry one JSON object per line.
//   in:  open, prompt, probe, abort
//   out: the SDK's runtime events, and session, accepted, dropped, alive, launch-failed
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

// Worktend's watchdog decides when a command has run too long; the SDK would stop it after 30 s.
const COMMAND_TIMEOUT_MS = 24 * 3600 * 1000;
const EXIT_GRACE_MS = 1000;
const env = process.env;

function* moduleFolders() {
  yield* (env.NODE_PATH ?? "").split(path.delimiter).filter(Boolean);
  yield path.join(process.execPath, "../../lib/node_modules");
  try {
    yield execFileSync("npm", ["root", "--global"], { cwd: "/", encoding: "utf8", stdio: "pipe" }).trim();
  } catch {
    // Without npm there is no other global folder.
  }
  for (let folder = process.cwd(), last; folder !== last; last = folder, folder = path.dirname(folder)) {
    yield path.join(folder, "node_modules");
  }
}

function findSdk() {
  for (const folder of moduleFolders()) {
    const manifest = path.resolve(folder, "@cline/sdk/package.json");
    if (!fs.existsSync(manifest)) continue;
    const { version, exports } = JSON.parse(fs.readFileSync(manifest, "utf8"));
    return { version, entry: pathToFileURL(path.join(manifest, "..", exports["."].import)) };
  }
  throw new Error("@cline/sdk is not installed. Run `npm install -g @cline/sdk`, or name its node_modules in NODE_PATH.");
}

const send = (line) => process.stdout.write(`${JSON.stringify(line)}\n`);

// The conversation, as the events that added its messages. The SDK saves nothing itself.
class SessionFile {
  saved = new Set();
  messages = [];

  constructor({ id, file, resume }) {
    if (resume) this.load(file);
    else this.id = id;
    if (this.id === undefined) return;
    fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
    this.fd = fs.openSync(file, "a", 0o600);
    // The empty line ends one that a kill left torn.
    fs.writeFileSync(this.fd, resume ? "\n" : `${JSON.stringify({ type: "session", id })}\n`);
  }

  load(file) {
    for (const line of fs.existsSync(file) ? fs.readFileSync(file, "utf8").split("\n") : []) {
      let entry;
      try {
        entry = JSON.parse(line);
      } catch {
        continue;
      }
      if (entry.type === "session") this.id = entry.id;
      if (entry.message) this.messages.push(entry.message);
    }
  }

  save(event) {
    // A tool's result is announced twice: when it ends, and when all of the turn's tools have.
    const isNew = ["message-added", "tool-finished"].includes(event.type) && !this.saved.has(event.message.id);
    if (isNew) this.saved.add(event.message.id);
    const kept = ["turn-started", "tool-started", "run-finished", "run-failed"].includes(event.type);
    if (isNew || kept) fs.writeFileSync(this.fd, `${JSON.stringify(event)}\n`);
  }
}

// Providers refuse a history in which a call has no result.
function closeOpenCalls(messages) {
  const parts = (message, type) => message.content.filter((part) => part.type === type);
  const answered = new Set(messages.flatMap((message) => parts(message, "tool-result")).map((part) => part.toolCallId));
  const output = "This call was interrupted. Its effect is unknown.";
  return messages.flatMap((message) => [
    message,
    ...parts(message, "tool-call")
      .filter((call) => !answered.has(call.toolCallId))
      .map(({ toolCallId, toolName }) => ({
        id: `interrupted-${toolCallId}`,
        role: "tool",
        createdAt: message.createdAt,
        content: [{ type: "tool-result", toolCallId, toolName, output, isError: true }],
      })),
  ]);
}

// Snapshots and accumulated text repeat the whole conversation on every event.
function slim({ snapshot, accumulatedText, result, error, ...event }) {
  if (result) event.result = { status: result.status };
  if (error) event.error = { message: error.message };
  return event;
}

let agent;
let running = false;
let stopping = false;
let aborted = false;
const prompts = [];

function takePrompts() {
  const taken = prompts.splice(0);
  for (const { id } of taken) send({ type: "accepted", id });
  return taken.map(({ text }) => text).join("\n\n") || undefined;
}

async function open({ session, model, briefing, systemPrompt }) {
  const providerId = env.CLINE_PROVIDER || "anthropic";
  const modelId = model ?? env.CLINE_MODEL;
  if (!modelId) throw new Error("Cline has no model. Set CLINE_MODEL, or pass --model.");
  const sdk = await import(findSdk().entry);
  const file = session && new SessionFile(session);
  const cwd = process.cwd();
  const purpose = file
    ? {
        systemPrompt: `${sdk.getClineDefaultSystemPrompt({ workspaceRoot: cwd, platform: process.platform })}\n\n${briefing}`,
        tools: sdk.createBuiltinTools({
          cwd,
          enableWebFetch: false,
          bashTimeoutMs: COMMAND_TIMEOUT_MS,
          executorOptions: { bash: { timeoutMs: COMMAND_TIMEOUT_MS } },
        }),
        initialMessages: closeOpenCalls(file.messages),
        consumePendingUserMessage: takePrompts,
      }
    : { systemPrompt, tools: [], maxIterations: 1 };
  const provider = { providerId, modelId, apiKey: env.CLINE_API_KEY, baseUrl: env.CLINE_BASE_URL };
  agent = new sdk.Agent({ ...provider, ...purpose });
  agent.subscribe((event) => {
    // The SDK forgets an abort that comes before this event.
    if (event.type === "run-started" && aborted) agent.abort();
    const line = slim(event);
    file?.save(line);
    send(line);
  });
  send({ type: "session", id: file?.id, messages: file?.messages.length });
}

async function runPrompts() {
  if (running) return;
  running = true;
  while (prompts.length > 0 && !aborted) await agent.run(takePrompts());
  running = false;
  if (stopping) process.exit();
}

function abort() {
  aborted = true;
  for (const { id } of prompts.splice(0)) send({ type: "dropped", id });
  agent?.abort();
}

// Commands run in sessions of their own, and only an abort stops them.
function stop() {
  stopping = true;
  abort();
  setTimeout(() => process.exit(), running ? EXIT_GRACE_MS : 0);
}

function receive(command) {
  if (command.type === "open") {
    open(command).catch((error) => {
      console.error(error.message);
      send({ type: "launch-failed" });
    });
  } else if (command.type === "prompt") {
    prompts.push(command);
    runPrompts();
  } else if (command.type === "probe") send({ type: "alive" });
  else if (command.type === "abort") abort();
}

function serve() {
  // Whatever a library logs must not land among the events.
  console.log = console.info = console.debug = console.error;
  process.on("SIGTERM", stop).stdout.on("error", stop);
  // `readline` would also split at U+2028, which JSON leaves unescaped.
  let partial = "";
  process.stdin.setEncoding("utf8").on("end", stop);
  process.stdin.on("data", (chunk) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines) receive(JSON.parse(line));
  });
}

if (!process.argv.includes("--version")) serve();
else {
  try {
    console.log(findSdk().version);
  } catch (error) {
    console.error(error.message);
    process.exitCode = 1;
  }
}
