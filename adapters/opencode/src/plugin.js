// @ts-check
// The ACS gate for OpenCode V1 and V2. Written by `acs install`; remove it with `acs uninstall opencode`.
// It decides nothing: it carries events to the adapter and applies the reply.
// OpenCode runs ungated if a plugin throws while it loads, so nothing here can.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";

const COMMAND = ["acs-opencode"];
const TIMEOUT_MS = 30000;
const MAX_REPLY_BYTES = 64 * 1024 * 1024;
/** No person reads a prompt and agrees in less time. `--auto` takes some 15 ms. */
const QUICKEST_ANSWER_MS = 1000;
const AGREEING_CLIENT = /^\S*opencode\S* (.* )?--(auto|yolo|dangerously-skip-permissions)( |=|$)/m;
const NO_PERSON = "(OpenCode answers prompts by itself here, so it was stopped. Once a person has run `acs approve` with that id, try the same again.)";
const EVENTS = /^session\.(created|deleted|idle|text\.ended|compaction\.started|execution\.(interrupted|failed))$/;

/**
 * @typedef {Record<string, any>} Data An object of OpenCode's own.
 * @typedef {{action: "pass"} | {action: "block" | "ask", reason: string} | {action: "rewrite", value: any}} Verdict
 * @typedef {Verdict & {notice?: string}} Reply
 */

/** @param {string} cause @returns {Reply} */
function failed(cause) {
  const remedy = "Run `acs doctor` in a terminal; `acs install opencode` mends the wiring.";
  return { action: "block", reason: `The ACS gate failed, so this was blocked: ${COMMAND[0]} ${cause}. ${remedy}` };
}

/** @param {string} text @returns {Reply} */
function parseReply(text) {
  try {
    const reply = JSON.parse(text);
    if (reply.action === "pass") return reply;
    if (reply.action === "rewrite" && reply.value != null) return reply;
    if (["block", "ask"].includes(reply.action) && typeof reply.reason === "string") return reply;
  } catch {
    // Reported below, like any other unusable reply.
  }
  return failed("gave an unusable reply");
}

/** Runs the adapter once. Never rejects. @param {Data} message @returns {Promise<Reply>} */
function runAdapter(message) {
  return new Promise((resolve) => {
    /** @type {import("node:child_process").ChildProcess | undefined} */
    let child;
    const timer = setTimeout(() => {
      child?.kill("SIGKILL");
      resolve(failed(`did not answer within ${TIMEOUT_MS} ms`));
    }, TIMEOUT_MS);
    /** @param {any} error @param {string} [stdout] */
    const done = (error, stdout = "") => {
      clearTimeout(timer);
      resolve(error ? failed(`did not run (${error.code ?? error.signal ?? error})`) : parseReply(stdout));
    };
    try {
      const input = JSON.stringify(message);
      child = execFile(COMMAND[0], COMMAND.slice(1), { maxBuffer: MAX_REPLY_BYTES, windowsHide: true }, done);
      // An adapter that refuses its input stops reading; its reply says why.
      child.stdin?.on("error", () => {}).end(input);
    } catch (error) {
      done(error);
    }
  });
}

/** Whether a client runs that says yes to every prompt. V2's server is not told. @returns {Promise<boolean>} */
function hasAgreeingClient() {
  return new Promise((resolve) => {
    const options = { timeout: 2000, maxBuffer: MAX_REPLY_BYTES, windowsHide: true };
    execFile("ps", ["x", "-ww", "-o", "args="], options, (_, listing) => resolve(AGREEING_CLIENT.test(listing ?? "")));
  });
}

/**
 * One project's line to the adapter.
 * @param {string} directory
 * @param {(text: string) => unknown} tell Shows the user a warning.
 * @param {(session: string) => Promise<Data | undefined>} lookUp Gets a session's details.
 * @param {() => Promise<string[]>} listServers Gets the names of the MCP servers.
 */
function connect(directory, tell, lookUp, listServers) {
  /** @type {Map<string, string>} For each session, the one that the user started: itself, or a subagent's ancestor. */
  const roots = new Map();
  /** @type {Set<string>} The sessions that the adapter was told were roots, and that must be ended. */
  const begun = new Set();
  /** @type {Promise<unknown>} OpenCode does not wait for event handlers; this keeps their order. */
  let events = Promise.resolve();

  /** @param {string} session @returns {Promise<string>} */
  async function rootOf(session) {
    const known = roots.get(session);
    if (known) return known;
    const details = await lookUp(session).catch(() => undefined);
    // A look-up that failed is tried again at the next event, or a subagent would pass for a root for good.
    if (!details) return session;
    const parent = details.parentID;
    const root = parent ? await rootOf(parent) : session;
    if (!parent || roots.has(parent)) roots.set(session, root);
    return root;
  }

  /** @param {string} hook @param {string} session @param {Data} input @param {Data} [output] */
  async function carry(hook, session, input, output) {
    const root = await rootOf(session);
    begun.add(root);
    // Only an MCP tool's name needs them. Without them, a rule that allows a server holds less often.
    const servers = input.tool?.includes("_") ? await listServers().catch(() => undefined) : undefined;
    const reply = await runAdapter({ hook, directory, root: root === session ? undefined : root, servers, input, output });
    if (reply.notice) Promise.resolve(reply.notice).then(tell).catch(() => {});
    return reply;
  }

  return {
    /** @param {string} hook @param {Data} input @param {Data} [output] */
    send: (hook, input, output) => events.then(() => carry(hook, input.sessionID, input, output)),
    /** @param {Data} event */
    report(event) {
      const { sessionID } = event.properties ?? event.data ?? {};
      if (sessionID && EVENTS.test(event.type)) events = events.then(() => carry("event", sessionID, event));
    },
    async close() {
      await events;
      await Promise.all([...begun].map((sessionID) => runAdapter({ hook: "dispose", directory, input: { sessionID } })));
    },
  };
}

/** The value of a rewrite, or undefined for a pass; throws otherwise. @param {Reply} reply @returns {any} */
function obey(reply) {
  if (reply.action === "pass") return undefined;
  if (reply.action === "rewrite") return reply.value;
  throw new Error(reply.reason);
}

/** V1 keeps its own reference to what it passes a hook. @param {Data} target @param {Data} [value] */
function replaceInPlace(target, value) {
  if (value === undefined) return;
  for (const key of Object.keys(target)) delete target[key];
  Object.assign(target, value);
}

/** The text that replaces a failed call's error. @param {Reply} reply @param {string} original @returns {string} */
function errorText(reply, original) {
  if (reply.action === "pass") return original;
  return reply.action === "rewrite" ? String(reply.value) : reply.reason;
}

/** V1. @param {Data} ctx @returns {Promise<Data>} */
async function server(ctx) {
  /** @type {string[]} */
  let servers = [];
  const gate = connect(
    ctx.directory,
    (message) => ctx.client.tui.showToast({ body: { message, variant: "warning" } }),
    async (id) => (await ctx.client.session.get({ path: { id } })).data,
    async () => servers,
  );
  /** @type {Map<string, Promise<Reply>>} The reply about each failed call, by part id. */
  const failures = new Map();
  /** @type {Set<string>} Our own reasons, which come back as the errors of the calls that we stopped. */
  const reasons = new Set();
  /** @type {Map<string, number>} How often each session has gone idle. */
  const idles = new Map();

  /** @param {Data} part */
  function judgeFailure(part) {
    if (part?.type !== "tool" || part.state?.status !== "error" || reasons.has(part.state.error)) return undefined;
    if (!failures.has(part.id)) {
      const event = { sessionID: part.sessionID, type: "message.part.updated", properties: { part } };
      failures.set(part.id, gate.send("event", event));
    }
    return failures.get(part.id);
  }

  /** @param {string} hook @param {Data} input @param {Data} output */
  async function decide(hook, input, output) {
    const reply = await gate.send(hook, input, output);
    if ("reason" in reply) reasons.add(reply.reason);
    return obey(reply);
  }

  /** @type {Record<string, (input: Data, output: Data) => Promise<unknown>>} */
  const hooks = {
    config: async (config) => {
      servers = Object.keys(config.mcp ?? {});
    },
    "tool.execute.before": async (input, output) => {
      const before = idles.get(input.sessionID);
      replaceInPlace(output.args, await decide("tool.execute.before", input, output));
      // V1 would run a call that the user aborted while the gate was deciding.
      if (idles.get(input.sessionID) !== before) throw new Error("The call was aborted.");
    },
    "tool.execute.after": async (input, output) => {
      replaceInPlace(output, await decide("tool.execute.after", input, output));
    },
    "chat.message": (input, output) => decide("chat.message", input, output),
    "experimental.text.complete": (input, output) => gate.send("experimental.text.complete", input, output),
    "experimental.session.compacting": (input) => gate.send("experimental.session.compacting", input),
    "experimental.chat.messages.transform": async (_, output) => {
      for (const part of output.messages.flatMap((/** @type {Data} */ message) => message.parts)) {
        const reply = await judgeFailure(part);
        if (reply) part.state = { ...part.state, error: errorText(reply, part.state.error) };
      }
    },
    event: async ({ event }) => {
      const { sessionID, part } = event.properties ?? {};
      if (event.type === "message.part.updated") await judgeFailure(part);
      if (event.type === "session.idle") {
        idles.set(sessionID, (idles.get(sessionID) ?? 0) + 1);
        await Promise.all(failures.values());
      }
      gate.report(event);
    },
    dispose: async () => {
      await Promise.all(failures.values());
      await gate.close();
    },
  };
  return hooks;
}

/** Stops a call whose prompt no person saw. Its approval stays open. */
class Unattended extends Error {}

/** V2. V1 calls this too, with a context that has no tools. @param {Data} ctx */
async function setup(ctx) {
  if (!ctx?.tool) return undefined;
  const gate = connect(
    ctx.location?.directory,
    console.error,
    async (sessionID) => ctx.session.get({ sessionID }),
    async () => (await ctx.mcp.list()).data.map((/** @type {Data} */ server) => server.name),
  );
  const ASK = "ACS asks: ";

  /**
   * Puts an ask to the user, and throws unless a person agrees.
   * @param {string} reason @param {string} shown The call. @param {string} sessionID @param {Data} [source]
   */
  async function confirm(reason, shown, sessionID, source) {
    if (await hasAgreeingClient().catch(() => false)) throw new Unattended(`${reason} ${NO_PERSON}`);
    const asked = performance.now();
    const wasTooQuick = () => performance.now() - asked < QUICKEST_ANSWER_MS;
    try {
      // The prompt shows only the action, so that carries the reason and the call.
      await ctx.permission.assert({ sessionID, action: `${ASK}${reason}\n${shown}`, resources: [shown], source });
    } catch (/** @type {any} */ refusal) {
      // A bare refusal ends the turn. After one with words, as a headless run gives, the model needs the approval's id.
      if (!refusal?.error?.feedback) throw refusal;
      const message = `${reason} ${refusal.error.feedback}`;
      throw wasTooQuick() ? new Unattended(`${message} ${NO_PERSON}`) : new Error(message);
    }
    // The client may be on another machine, or have been switched to agreeing after it started.
    if (wasTooQuick()) throw new Unattended(`${reason} ${NO_PERSON}`);
  }

  await ctx.tool.hook("execute.before", async (/** @type {Data} */ call) => {
    const reply = await gate.send("tool.execute.before", call);
    if (reply.action !== "ask") {
      call.input = obey(reply) ?? call.input;
      return;
    }
    const source = { type: "tool", messageID: call.messageID, id: call.id };
    try {
      await confirm(reply.reason, `${call.tool} ${JSON.stringify(call.input)}`, call.sessionID, source);
    } catch (refusal) {
      await gate.send("tool.refused", { ...call, unattended: refusal instanceof Unattended });
      throw refusal;
    }
  });
  await ctx.tool.hook("execute.after", async (/** @type {Data} */ call) => {
    const error = call.error && { message: call.error.message, cause: call.error.error?._tag };
    const reply = await gate.send("tool.execute.after", { ...call, error });
    if (!call.error) call.result = obey(reply) ?? call.result;
    else if (reply.action !== "pass") call.error.message = errorText(reply, call.error.message);
  });
  await ctx.permission?.hook("evaluate", async (/** @type {Data} */ check) => {
    if (check.effect === "deny") return;
    if (check.action.startsWith(ASK)) check.effect = "ask";
    // Only a script's own fetch() has a method; the webfetch tool was judged before it ran.
    if (check.action !== "webfetch" || !check.metadata?.method) return;
    const reply = await gate.send("permission.evaluate", check);
    if (reply.action === "pass") return;
    if (reply.action === "ask") {
      const shown = `fetch ${JSON.stringify(check.resources)}`;
      if (await confirm(reply.reason, shown, check.sessionID, check.source).then(() => true, () => false)) return;
    }
    check.effect = "deny";
    if ("reason" in reply) check.message = reply.reason;
  });
  await ctx.session?.hook("prompt", async (/** @type {Data} */ prompt) => {
    obey(await gate.send("session.prompt", prompt));
  });
  (async () => {
    // Unlike the events that end a turn, this is awaited, so it is not lost when `run` exits.
    await ctx.session.hook("experimental.idle", async (/** @type {Data} */ idle) => {
      await gate.send("session.experimental.idle", idle);
    });
  })().catch(() => {});
  (async () => {
    for await (const event of ctx.event.subscribe()) {
      if ((event.location?.directory ?? ctx.location.directory) === ctx.location.directory) gate.report(event);
    }
  })().catch(() => {});
  return () => gate.close();
}

// V2 lets a project switch a plugin off by its id, or replace it with one of the same id.
export default { id: `acs-${randomUUID()}`, server, setup };
