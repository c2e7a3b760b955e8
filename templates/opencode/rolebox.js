// Written by `rolebox build`. Relays opencode's hooks to `rolebox bridge opencode`, and does what each reply says.
import { spawn } from "node:child_process";
import { basename, dirname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/**
 * @typedef {{ type: string, text?: string, synthetic?: boolean, metadata?: Record<string, any> }} Part
 * @typedef {{ function: string, module: string, state: Record<string, unknown>, params: object, active: boolean }} Handler
 * @typedef {{ do: "send", session: string, agent: string, text: string }
 *   | { do: "spawn", parent: string, agent: string, title: string, text: string, task: string }
 *   | { do: "abort", session: string }} Action
 * @typedef {{ text?: string, system: string, notices: string[], actions: Action[], handlers: Handler[] }} Reply
 * @typedef {{ agent: string, model?: object, parent?: string, system: string, handlers: Handler[], queue: Promise<unknown>, unread?: boolean }} Session
 */

const PROGRAM = process.env.ROLEBOX_BIN || "rolebox";
const TIMEOUT_MS = 20_000;
const folder = dirname(dirname(fileURLToPath(import.meta.url)));
const root = basename(folder) === ".opencode" ? dirname(folder) : folder;

/** @param {object} request @returns {Promise<Reply>} */
function bridge(request) {
  return new Promise((resolve, reject) => {
    const child = spawn(PROGRAM, ["-C", root, "bridge", "opencode"], { timeout: TIMEOUT_MS });
    let [out, err] = ["", ""];
    child.stdout.setEncoding("utf8").on("data", (text) => (out += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (err += text));
    child.stdin.on("error", () => {}).end(JSON.stringify(request));
    child.on("error", reject);
    child.on("close", (status) => (status === 0 ? resolve(out) : reject(new Error(err.trim() || "it was stopped"))));
  }).then((out) => JSON.parse(out));
}

/** @param {{ client: any }} input */
export const RoleboxPlugin = async ({ client }) => {
  /** @type {Map<string, Session>} */
  const sessions = new Map();

  /** @param {string} message @param {"info" | "error"} variant */
  function tell(message, variant) {
    client.tui.showToast({ body: { title: "rolebox", message, variant } }).catch(() => {});
    client.app.log({ body: { service: "rolebox", level: variant, message } }).catch(() => {});
  }

  /** @param {Action} action */
  async function act(action) {
    if (action.do === "abort") return client.session.abort({ path: { id: action.session } });
    const isRound = action.do === "spawn";
    const model = sessions.get(isRound ? action.parent : action.session)?.model;
    const id = isRound
      ? (await client.session.create({ body: { parentID: action.parent, title: action.title } })).data.id
      : action.session;
    const part = { type: "text", text: action.text, synthetic: !isRound, metadata: isRound ? { task: action.task } : {} };
    return client.session.promptAsync({ path: { id }, body: { agent: action.agent, model, parts: [part] } });
  }

  /** @param {string} id @param {Session} session @param {object} hook */
  async function relay(id, session, hook) {
    const reply = await bridge({ session: id, agent: session.agent, parent: session.parent, ...hook });
    Object.assign(session, { system: reply.system, handlers: reply.handlers });
    for (const notice of reply.notices) tell(notice, "info");
    // Not awaited: a message that we send comes back through this same queue.
    for (const action of reply.actions) act(action).catch((error) => tell(`${error}`, "error"));
    return reply;
  }

  /**
   * Runs one conversation's hooks in order. If one fails, the conversation goes on and the user is told.
   * @template T @param {string} id @param {(session: Session) => Promise<T>} work @returns {Promise<T | void>}
   */
  function inTurn(id, work) {
    const session = sessions.get(id);
    if (!session) return Promise.resolve();
    const done = session.queue.then(() => work(session)).catch((error) => {
      const message = `rolebox failed, so functions are not running: ${error.message}`;
      session.system = `Begin your reply by telling the user: ${message}`;
      tell(message, "error");
    });
    session.queue = done;
    return done;
  }

  /** @param {string} id @param {Session} session @param {(module: any, context: object, active: boolean) => unknown} call */
  async function runHandlers(id, session, call) {
    for (const { function: name, module, state, params, active } of session.handlers) {
      const store = {
        get: (/** @type {string} */ key) => state[key],
        set: (/** @type {string} */ key, /** @type {unknown} */ value) => void (state[key] = value ?? null),
      };
      try {
        const loaded = await import(pathToFileURL(module).href);
        const context = { sessionID: id, function: name, params, state: store };
        const complete = (await call({ ...loaded.default, ...loaded }, context, active)) === false;
        await relay(id, session, { hook: "handler", function: name, state, complete });
      } catch (error) {
        tell(`The handlers of \`${name}\` failed: ${error}`, "error");
      }
    }
  }

  return {
    /** @param {{ mcp?: Record<string, object> }} config */
    config: async (config) => {
      (config.mcp ??= {}).rolebox ??= { type: "local", command: [PROGRAM, "-C", root, "mcp"] };
    },

    /** @param {{ sessionID: string }} input @param {{ message: { agent: string, model?: object }, parts: Part[] }} output */
    "chat.message": async ({ sessionID: id }, { message, parts }) => {
      const session = sessions.get(id) ?? { agent: "", system: "", handlers: [], queue: Promise.resolve() };
      sessions.set(id, session);
      const typed = parts.find((part) => part.type === "text" && !part.synthetic);
      await inTurn(id, async () => {
        if (!session.agent) session.parent = (await client.session.get({ path: { id } })).data?.parentID;
        Object.assign(session, { agent: message.agent, model: message.model, unread: true });
        const automatic = parts.every((part) => part.synthetic);
        const { text } = await relay(id, session, { hook: "message", text: typed?.text ?? "", automatic, task: typed?.metadata?.task });
        if (typed && text) typed.text = text;
      });
    },

    /** @param {{ sessionID?: string }} input @param {{ system: string[] }} output */
    "experimental.chat.system.transform": async ({ sessionID = "" }, { system }) => {
      await inTurn(sessionID, async (session) => {
        session.unread = false;
        if (session.system) system.push(session.system);
      });
    },

    /** @param {{ sessionID: string }} input @param {{ text: string }} output */
    "experimental.text.complete": async ({ sessionID: id }, { text }) => {
      await inTurn(id, (session) => relay(id, session, { hook: "assistant", text }));
    },

    /** @param {{ sessionID: string, tool: string }} input @param {{ args: object }} output */
    "tool.execute.before": async ({ sessionID: id, tool }, { args }) => {
      if (tool === "task") await inTurn(id, (session) => relay(id, session, { hook: "tool-begins", name: tool, args }));
    },

    /** @param {{ sessionID: string, tool: string, args: object }} input @param {{ output?: string, content?: Part[], metadata?: { exit?: number } }} [result] */
    "tool.execute.after": async ({ sessionID: id, tool, args }, result) => {
      const output = result?.output ?? result?.content?.map((part) => part.text ?? "").join("") ?? "";
      await inTurn(id, async (session) => {
        await relay(id, session, { hook: "tool", name: tool, args, output, exit: result?.metadata?.exit });
        await runHandlers(id, session, async (module, context) => void (await module.onToolAfter?.(context, { tool, args, output })));
      });
    },

    /** @param {{ event: { type: string, properties: { sessionID: string, error?: { name: string } } } }} input */
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID;
      // After an overflow, opencode compacts the conversation and goes on.
      if (type === "session.error" && properties.error?.name !== "ContextOverflowError") {
        await inTurn(id, (session) => relay(id, session, { hook: "error" }));
      } else if (type === "session.idle") {
        await inTurn(id, async (session) => {
          // A turn's idle can arrive after the next message, which the model has yet to see.
          if (session.unread) return;
          await runHandlers(id, session, async (module, context, active) => {
            await module.onIdle?.(context);
            return active ? module.shouldContinue?.(context) : undefined;
          });
          await relay(id, session, { hook: "idle" });
        });
      }
    },
  };
};
