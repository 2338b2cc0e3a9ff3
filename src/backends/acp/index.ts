import { existsSync } from "node:fs";
import * as z from "zod/mini";
import { Failure } from "../../errors";
import { backendKey, bindingOn } from "../../registry/bindings";
import { scan } from "../../registry/files";
import type { Binding, Claim } from "../../registry/records";
import type { Backend, Entry, ReadOptions, StoredConversation } from "../backend";
import { homeOf, stockAgent, traitsOf, withHome } from "./agents";
import { detailsOf } from "./details";
import { Program } from "./program";
import { Reader } from "./reader";

/** One of the user's adapters for an agent, without the proxy in front of it. */
export const agentSettings = z.object({
  kind: z.literal("agent"),
  name: z.string(),
  command: z.array(z.string()).check(z.minLength(1)),
  env: z.record(z.string(), z.string()),
  /** Where the editor would start it. */
  directory: z.string(),
  auth_method: z.optional(z.string()),
});
type Settings = z.infer<typeof agentSettings>;

/** An adapter's agent in the adapter's own home, and then in each other home where it was used. */
export function reachAgent(settings: Settings): [Backend, ...Backend[]] {
  const all = scan("ids").flatMap(({ bindings }) => bindings.filter(({ kind }) => kind === "agent"));
  // An agent says its name only once it runs, which takes seconds.
  const used = all.find((binding) => detailsOf(binding).adapter === settings.name);
  const name = used?.name ?? stockAgent(settings.name) ?? settings.name;
  const bindings = all.filter((binding) => binding.name === name);
  const own = homeOf(name, new Program(settings.command, settings.env, settings.directory).env);
  const others = new Set(bindings.map(({ address }) => address).filter((address) => address !== own));
  const earlier = traitsOf(name).home ? [...others].filter((address) => existsSync(address)) : [];
  return [
    new Agent(settings, name, own, bindings),
    ...earlier.map((address) => new Agent(settings, name, address, bindings, { name, address })),
  ];
}

export function agentAdapters(binding: Binding): string[] {
  return [detailsOf(binding).adapter, traitsOf(binding.name).adapter].flatMap((name) => name ?? []);
}

/** A local agent in one home. Only reading starts it: the registry knows which conversations there are. */
class Agent implements Backend {
  readonly kind = "agent";
  readonly label: string;
  private readonly reader: Reader;
  private readonly bindings: Binding[];

  constructor(
    { command, env, directory, auth_method }: Settings,
    readonly name: string,
    readonly address: string,
    bindings: Binding[],
    readonly home?: { name: string; address: string },
  ) {
    this.label = traitsOf(name).label;
    this.bindings = bindings.filter((binding) => backendKey(binding) === backendKey(this));
    const program = new Program(command, withHome(env, home), directory);
    this.reader = new Reader(program, existsSync(directory) ? directory : "/", auth_method);
  }

  async locate(claim: Claim): Promise<{ binding?: Binding; stored?: StoredConversation }> {
    const binding = bindingOn(claim, this);
    return { binding, stored: binding && !binding.borrows ? storedOf(binding) : undefined };
  }

  async find(id: string): Promise<StoredConversation | undefined> {
    const binding = this.bindingOf(id);
    return binding && storedOf(binding);
  }

  async list(bindings: Binding[]): Promise<StoredConversation[]> {
    return bindings.filter(({ borrows }) => !borrows).map(storedOf);
  }

  async *read(id: string, options: ReadOptions = {}): AsyncIterable<Entry> {
    const entries = await this.reader.read(id, detailsOf(this.bindingOf(id)).cwd, options);
    if (!entries) throw new Failure("not_found", `${this.label} no longer has the session ${id}.`);
    yield* entries;
  }

  async check(): Promise<{ found: string; limits: string[] }> {
    const { label, address, can, moves, home } = await this.reader.introduce();
    if (!can.load) throw new Failure("agent", `${label} cannot load sessions, so each chat starts empty.`);
    const limits = [
      moves ? [] : "In another checkout, a new session gets the transcript of the old one.",
      home ? [] : "Its home is not known, so all its homes share one binding.",
    ];
    return { found: `${label} starts, and its home is ${address}.`, limits: limits.flat() };
  }

  facts(binding: Binding): Record<string, string | undefined> {
    const { resume, home } = traitsOf(this.name);
    const { cwd = ".", earlier = [] } = detailsOf(binding);
    const isStandard = this.address === homeOf(this.name, { HOME: process.env.HOME });
    const setting = home && !isStandard ? `${home.variable}=${quote(this.address)} ` : "";
    return {
      home: this.address,
      session: binding.conversation,
      earlier: earlier.join(", ") || undefined,
      resume: resume && `cd ${quote(cwd)} && ${setting}${resume} ${quote(binding.conversation)}`,
    };
  }

  close(): Promise<void> {
    return this.reader.close();
  }

  private bindingOf(id: string): Binding | undefined {
    return this.bindings.find(({ conversation, borrows }) => conversation === id && !borrows);
  }
}

function storedOf(binding: Binding): StoredConversation {
  return { id: binding.conversation, lastActive: detailsOf(binding).usedAt };
}

function quote(word: string): string {
  return /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
