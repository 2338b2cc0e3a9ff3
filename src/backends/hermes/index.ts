import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod/mini";
import { toProblem } from "../../errors";
import { bindingOn } from "../../registry/bindings";
import type { Binding, Claim } from "../../registry/records";
import type { Gateway, Prompt, ReadOptions, Reservation } from "../backend";
import { connection } from "../http";
import { ChatTurn } from "./chat";
import { Client } from "./client";
import { checkSize, fold } from "./fold";
import { toEntries } from "./messages";
import { locate, requireProfile, reserve } from "./reserve";
import { endsWithAnswer, readRows, readRowsOfEach } from "./rows";
import {
  changeSession,
  findSession,
  type HermesSession,
  isNewEngine,
  listSessions,
  MAX_PAGES,
  toStored,
} from "./sessions";

/** A gateway, as one of the user's adapters reaches it. */
export const hermesSettings = z.extend(connection, {
  kind: z.literal("gateway"),
  name: z.string(),
  label: z.optional(z.string()),
  /** The adapter's own fields of a turn's body, such as the model. */
  parameters: z._default(z.record(z.string(), z.unknown()), {}),
});

/** The old engine notices a hang-up at its next write, which is at most 30 s away. */
const OUTLAST = { unstoredMs: 4000, runningMs: 35_000, pollMs: 250 };

const SPLIT_BY_COMPRESSION =
  "Hermes compressed this conversation into another, which its id does not follow. Later turns cannot be read back, and one answer is missing. Set compression.in_place to true on the gateway, then use `:SessionId new`.";

export class Hermes implements Gateway {
  readonly kind = "gateway";
  readonly name: string;
  readonly label: string;
  readonly address: string;
  readonly checkSize = checkSize;
  private readonly client: Client;
  private readonly parameters: object;
  private profileChecked?: Promise<void>;
  private isNewEngine = false;

  constructor(settings: z.infer<typeof hermesSettings>) {
    const own = Object.entries(settings.headers).filter(
      ([name]) => !/^(x-hermes-session-id|content-type)$/i.test(name),
    );
    const headers = { ...Object.fromEntries(own), "Content-Type": "application/json" };
    this.client = new Client(settings.name, { ...settings, headers });
    this.name = settings.name;
    this.label = settings.label ?? settings.name;
    this.address = this.client.address;
    this.parameters = settings.parameters;
  }

  async locate(claim: Claim) {
    const { binding, row } = await locate(await this.checkedClient(), this, claim);
    return { binding, stored: row && toStored(row) };
  }

  async find(id: string) {
    const row = await findSession(await this.checkedClient(), id);
    return row && toStored(row);
  }

  async list(_: Binding[], onProgress: (count: number) => void) {
    return (await listSessions(await this.checkedClient(), MAX_PAGES, onProgress)).map(toStored);
  }

  async *read(id: string, options?: ReadOptions) {
    yield* toEntries(readRows(await this.checkedClient(), id, options));
  }

  async *readEach(ids: string[]) {
    for await (const rows of readRowsOfEach(await this.checkedClient(), ids)) yield toEntries(rows);
  }

  async archive(id: string) {
    const row = await findSession(this.client, id);
    if (!row || !isNewEngine(row)) return false;
    await changeSession(this.client, id, { archived: true });
    return true;
  }

  async check() {
    const { client } = this;
    await listSessions(await this.checkedClient(), 1);
    const [health, capabilities] = await Promise.all([
      client.json("GET", "/health"),
      client.json("GET", "/v1/capabilities"),
    ]);
    const version = z.object({ version: z.string() }).safeParse(health.body).data?.version;
    const newEngine = z.object({ features: z.object({ run_unknown_resolution: z.literal(true) }) });
    const limits = [
      "It cannot ask for approval in a chat, so a command that needs one does not run.",
      "It cannot stop a command: after `q`, one that has started may still finish.",
      "It cannot archive, so `:SessionId prune` only hides a conversation from the lists here.",
    ];
    return {
      found: `Hermes ${client.quote(version ?? "of unknown version")} at ${this.address} answers, and accepts the key.`,
      limits: newEngine.safeParse(capabilities.body).success ? [] : limits,
    };
  }

  async reserve(claim: Claim | string): Promise<Reservation> {
    const client = await this.checkedClient();
    const id = typeof claim === "string" ? claim : (bindingOn(claim, this)?.conversation ?? claim.id);
    try {
      if (typeof claim !== "string") return this.reservation(id, await reserve(client, this, claim));
      const row = await findSession(client, id);
      return this.reservation(id, { row, vanished: !row });
    } catch (error) {
      if (toProblem(error).code !== "no_store") throw error;
      const warning = "This gateway has no /api/sessions, so it cannot show history or whose the id is.";
      return { id, warnings: [warning], stopsCommands: false };
    }
  }

  run(id: string, prompt: Prompt, signal: AbortSignal) {
    return new ChatTurn(
      this.client,
      { id, body: fold(prompt, this.parameters), canStop: this.isNewEngine },
      signal,
    );
  }

  async outlast(id: string, messagesBefore: number) {
    // The new engine queues a later turn by itself.
    if (this.isNewEngine) return;
    let seen = messagesBefore;
    for (
      let waited = 0;
      waited < (seen === messagesBefore ? OUTLAST.unstoredMs : OUTLAST.runningMs);
      waited += OUTLAST.pollMs
    ) {
      const count = (await findSession(this.client, id))?.message_count ?? 0;
      if (count !== seen && (await endsWithAnswer(this.client, id))) return;
      seen = count;
      await delay(OUTLAST.pollMs);
    }
  }

  private reservation(
    id: string,
    { row, vanished }: { row?: HermesSession; vanished: boolean },
  ): Reservation {
    this.isNewEngine = row !== undefined && isNewEngine(row);
    const warnings = row?.end_reason === "compression" && !this.isNewEngine ? [SPLIT_BY_COMPRESSION] : [];
    const stored = toStored(row ?? { id });
    return { id: row?.id ?? id, stored, vanished, warnings, stopsCommands: this.isNewEngine };
  }

  private async checkedClient(): Promise<Client> {
    this.profileChecked ??= requireProfile(this.client);
    await this.profileChecked;
    return this.client;
  }
}
