import type { AgentProcess } from "../backends/acp/process";
import type { Program } from "../backends/acp/program";
import { launch } from "../launch";
import { requireFreshBuild } from "../rpc/freshness";
import { Agents } from "./agents";
import { Client } from "./client";
import type { Link } from "./editor";
import { Router } from "./router";
import { chatPlace, parse } from "./target";

interface Start {
  program: Program;
  /** A process that is starting already. */
  first: AgentProcess;
  options: { carry?: boolean };
  /** How to reach the chat, if Neovim started this proxy. */
  link?: Link;
  quit(status?: number): Promise<void>;
}

/** Speaks ACP on standard input and output. */
export function serve({ program, first, options, link, quit }: Start): void {
  requireFreshBuild();
  const { carry, ...query } = options;
  const place = parse(chatPlace, { carry, query: { ...query, cwd: launch.directory } });
  const client = new Client(process.stdin, process.stdout);
  const router = new Router(client, new Agents(program, first, client), place, quit);
  if (link) router.attach(import("./editor").then(({ connectEditor }) => connectEditor(link, quit)));
}
