import { type Details, detailsOf } from "../backends/acp/details";
import { isWithin } from "../launch";
import { amendBinding, bind, bindingOn } from "../registry/bindings";
import { scan } from "../registry/files";
import { type Binding, MAX_REMEMBERED } from "../registry/records";
import { Transaction } from "../registry/transaction";
import type { Agents } from "./agents";
import type { Opened, Source } from "./opening";
import type { Settings } from "./settings";
import type { AgentTarget } from "./target";

/** A chat's bindings in the registry: which session each branch goes on from. */
export class Records {
  /** A session that the user chose, until its branch has adopted it. */
  private picked?: { claimId: string; source: Source };

  constructor(
    private readonly agents: Agents,
    private readonly settings: Settings,
    private readonly adapter?: string,
  ) {}

  /** It is read again, because another chat may have changed it while this one waited for the lease. */
  bindingOf({ claim }: AgentTarget): Binding | undefined {
    return bindingOn(new Transaction().read("ids", claim.id), this.agents.profile);
  }

  sourceOf(to: AgentTarget): Source | undefined {
    if (this.picked?.claimId === to.claim.id) return this.picked.source;
    const binding = this.bindingOf(to);
    if (!binding) return undefined;
    const { conversation, borrows, pending } = binding;
    return { ...detailsOf(binding), sessionId: conversation, pending, copy: borrows ? "fork" : undefined };
  }

  /** `cwd` is the folder whose sessions the user chose from. Another branch's is copied. */
  pick(to: AgentTarget, sessionId: string, cwd: string): void {
    const { profile } = this.agents;
    const owner = scan("ids").find((claim) => {
      const binding = bindingOn(claim, profile);
      return binding?.conversation === sessionId && !binding.borrows;
    });
    const where = owner
      ? detailsOf(bindingOn(owner, profile))
      : { cwd, root: isWithin(to.root, cwd) ? to.root : undefined };
    const copy = owner && owner.id !== to.claim.id ? "fork" : undefined;
    this.picked = { claimId: to.claim.id, source: { ...where, sessionId, copy, pending: true } };
  }

  unpick(): void {
    this.picked = undefined;
  }

  /** Makes `opened` its branch's own session, and keeps the id of the one that it replaces. */
  adopt(opened: Opened): void {
    const { to, sessionId, stored } = opened;
    if (!to || !this.agents.profile.can.load) return;
    const old = this.bindingOf(to);
    const { earlier = [], usedAt, adapter } = detailsOf(old);
    const replaced = old && !old.borrows ? [old.conversation] : [];
    const others = [...replaced, ...earlier].filter((id) => id !== sessionId).slice(0, MAX_REMEMBERED);
    const details = { earlier: others, usedAt, adapter, ...this.detailsOf(opened) };
    bind(to.claim.id, { ...this.name, conversation: sessionId, pending: !stored || undefined, details });
    opened.recorded = sessionId;
    this.unpick();
  }

  /** It changes nothing if the branch has another session. */
  update(opened: Opened): void {
    if (!opened.to) return;
    amendBinding(opened.to.claim.id, this.name, (old) => {
      if (old.conversation !== opened.sessionId || old.borrows) return old;
      const details = { ...old.details, ...this.detailsOf(opened) };
      return { ...old, pending: !opened.stored || undefined, details };
    });
  }

  /** Notes that `to` goes on from `opened`, whose turn made that branch. */
  lend(opened: Opened, to: AgentTarget): void {
    const { sessionId } = opened;
    bind(to.claim.id, {
      ...this.name,
      conversation: sessionId,
      borrows: sessionId,
      details: this.detailsOf(opened),
    });
  }

  private get name(): Pick<Binding, "kind" | "name" | "address"> {
    const { kind, name, address } = this.agents.profile;
    return { kind, name, address };
  }

  private detailsOf({ cwd, to, usedAt }: Opened): Details {
    const { adapter, settings } = this;
    return {
      cwd,
      root: to?.root,
      settings: settings.storable,
      ...(adapter && { adapter }),
      ...(usedAt && { usedAt }),
    };
  }
}
