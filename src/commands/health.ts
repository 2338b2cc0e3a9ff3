import { existsSync } from "node:fs";
import * as z from "zod/mini";
import { type Adapter, reach } from "../backends";
import { errorLog, toProblem } from "../errors";
import { describe } from "../registry/describe";
import { registryFolder, whyUnwritable } from "../registry/files";
import { look } from "../registry/resolve";
import { type Query, query } from "../workspace/query";
import type { User } from "./context";

/** `codecompanion` is its version, if it is installed. */
export const installation = z.object({ query, codecompanion: z.optional(z.string()) });

/** A call of `vim.health`. */
type Line = [level: "start" | "ok" | "info" | "warn" | "error", text: string, advice?: string];

export async function health({ query, codecompanion }: z.infer<typeof installation>, user: User) {
  const names = await user.adapterNames();
  const backends = await Promise.all(names.map((name, index) => checkBackend(name, user.adapter(index))));
  const none: Line = [
    "warn",
    "No adapter keeps a conversation for each branch.",
    "See :help session-id-setup",
  ];
  return [
    ["start", "Companion"],
    ...checkCompanion(),
    ...(await checkId(query)),
    ["start", "CodeCompanion"],
    checkCodeCompanion(codecompanion),
    ["start", "Backends"],
    ...(names.length > 0 ? backends.flat() : [none]),
  ] satisfies Line[];
}

function checkCompanion(): Line[] {
  const problem = whyUnwritable();
  return [
    ["ok", `It answers, on Node ${process.version}.`],
    problem ? ["error", problem] : ["ok", `The registry is ${registryFolder()}`],
    existsSync(errorLog())
      ? ["warn", "There have been internal errors.", `Report them with ${errorLog()}, then delete it.`]
      : ["ok", `There has been no internal error. One would be logged in ${errorLog()}`],
  ];
}

async function checkId(query: Query): Promise<Line[]> {
  try {
    const { id, why, warning } = describe(await look(query));
    const found: Line = ["ok", `The id here is ${id}. ${why}`];
    return warning ? [found, ["warn", warning]] : [found];
  } catch (error) {
    return [["error", toProblem(error).message]];
  }
}

function checkCodeCompanion(version?: string): Line {
  if (!version)
    return [
      "warn",
      "It is not installed.",
      "Install olimorris/codecompanion.nvim to chat. Ids work without it.",
    ];
  if (/^v?(19|20)\b/.test(version)) return ["ok", `Version ${version}`];
  return [
    "error",
    `Version ${version} is not supported.`,
    "Use CodeCompanion 19 or 20, or update this plugin.",
  ];
}

async function checkBackend(name: string, adapter: Promise<Adapter>): Promise<Line[]> {
  try {
    const [backend] = reach(await adapter);
    const { found, limits } = await backend.check().finally(() => backend.close?.());
    return [["ok", `\`${name}\`: ${found}`], ...limits.map((limit): Line => ["info", limit])];
  } catch (error) {
    return [["error", `\`${name}\`: ${toProblem(error).message}`]];
  }
}
