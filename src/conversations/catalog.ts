import { type Adapter, adapterNames, reach } from "../backends";
import type { Backend, StoredConversation } from "../backends/backend";
import { Failure, toProblem } from "../errors";
import { backendKey, bindingOn, shownId } from "../registry/bindings";
import { scan } from "../registry/files";
import type { Binding, Claim } from "../registry/records";
import { stampOf } from "../workspace/identity/work";

/** A stored conversation, and what the registry knows of it. */
export interface Found {
  /** The id that the user knows it by. */
  id: string;
  backend: Backend;
  stored: StoredConversation;
  /** The work that it was made for, if that is known here. */
  claim?: Claim;
  /** Set if it is that claim's present conversation on this backend. */
  binding?: Binding;
}

/** The user's backends and the registry's claims, for the length of one call. */
export class Catalog {
  readonly claims = new Map(scan("ids").map((claim) => [claim.id, claim]));
  /** One for each backend that could not be asked. */
  readonly warnings: string[] = [];
  /** The first is the current one. The others are those that a claim was used on. */
  backends: Backend[] = [];
  onProgress?: (backend: Backend, count: number) => void;
  private readonly adapterOf = new Map<Backend, Adapter>();
  private readonly holders = new Map<string, Claim>();

  constructor() {
    // After an adoption, a claim that has an owner counts before one that has none.
    for (const claim of [...this.claims.values()].sort((a, b) => a.owners.length - b.owners.length)) {
      for (const binding of claim.bindings)
        this.holders.set(`${backendKey(binding)} ${binding.conversation}`, claim);
    }
  }

  /** The names that claims know their backends by. */
  backendNames(): string[] {
    return [...new Set(this.bindings().flatMap(adapterNames))];
  }

  reach(adapters: Adapter[]): void {
    const unused = new Set(this.bindings().map(backendKey));
    for (const adapter of adapters) {
      for (const backend of reach(adapter)) {
        if (!unused.delete(backendKey(backend)) && this.backends.length > 0) continue;
        this.backends.push(backend);
        this.adapterOf.set(backend, adapter);
      }
    }
  }

  leaveOut(adapter?: string): void {
    this.backends = this.backends.filter((backend) => this.adapterName(backend) !== adapter);
  }

  /** The name of the user's adapter that reaches a backend, by default the current one. */
  adapterName(backend = this.backends[0]): string {
    return (backend && this.adapterOf.get(backend)?.name) ?? "";
  }

  async list(): Promise<Found[]> {
    const lists = await this.askEach(this.backends, async (backend) => {
      const bindings = this.bindings().filter((binding) => backendKey(binding) === backendKey(backend));
      const stored = await backend.list(bindings, (count) => this.onProgress?.(backend, count));
      return stored.map((each) => this.identify(backend, each));
    });
    return lists.flat().sort((a, b) => (b.stored.lastActive ?? 0) - (a.stored.lastActive ?? 0));
  }

  /** Prefers the current backend, unless its conversation is empty. */
  async find(id: string, adapter?: string): Promise<Found> {
    const asked = this.backends.filter((backend) => !adapter || this.adapterName(backend) === adapter);
    const answers = await this.askEach(asked, async (backend) => {
      const bound = backend.kind === "agent" ? bindingOn(this.claims.get(id), backend) : undefined;
      const stored = await backend.find(bound?.conversation ?? id);
      return stored ? [this.identify(backend, stored)] : [];
    });
    const best = answers.flat().find(({ stored }) => stored.messages !== 0) ?? answers.flat()[0];
    if (best) return best;
    const cure = this.warnings[0] ?? "`:SessionId list all` shows the ones that exist.";
    throw new Failure("not_found", `There is no conversation ${id}. ${cure}`);
  }

  private identify(backend: Backend, stored: StoredConversation): Found {
    const holder = this.holders.get(`${backendKey(backend)} ${stored.id}`);
    const claim = holder ?? this.claims.get(stored.id);
    const binding = bindingOn(holder, backend);
    const ours = binding ? binding.stamp : claim?.stamp;
    const matches = (stamp: string) => [ours, claim?.stamp, claim && stampOf(claim.work)].includes(stamp);
    const isOtherWork = ours && stored.stamps?.length && !stored.stamps.some(matches);
    if (!claim || isOtherWork) return { id: stored.id, backend, stored };
    return { id: binding ? shownId(claim, binding) : stored.id, backend, stored, claim, binding };
  }

  private bindings(): Binding[] {
    return [...this.claims.values()].flatMap((claim) => claim.bindings);
  }

  /** A backend that cannot be asked is a warning, unless none can. */
  private async askEach<T>(backends: Backend[], ask: (backend: Backend) => Promise<T>): Promise<T[]> {
    const outcomes = await Promise.allSettled(backends.map(ask));
    const answers = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
    const errors = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
    if (answers.length === 0 && errors.length > 0) throw errors[0];
    this.warnings.push(...errors.map((error) => toProblem(error).message));
    return answers;
  }
}
