import { type Gateway, type Reservation, type TurnEvent, TurnFailure } from "../backends/backend";
import { type Target, targetOf } from "../conversations/destination";
import { Failure, toProblem } from "../errors";
import { bind, bindingOn } from "../registry/bindings";
import { lease } from "../registry/leases";
import { Display } from "./display";
import { itemsOf, settle } from "./items";
import { madeBranch } from "./made-branch";
import { type Memory, readMemory, returnedFrom, tentativeCopy } from "./memory";
import { plan } from "./plan";
import { getsStored, lastTurn, wasStored } from "./stored";
import type { Editor, Outcome, Progress, Submission } from "./submission";

const WAITING =
  "Another turn is running in this conversation. This one goes when that ends, and `q` takes it back.";
const MAY_FINISH = "Stopped. This Hermes cannot stop a command, so one that has started may still finish.";
const UNSURE = "Whether your message arrived is checked before the next one goes.";

/** One turn on a gateway. However it ends, its message is stored once or goes back to the user. */
export class Turn {
  private readonly display: Display;
  private memory: Memory;
  private returned?: number[];
  /** Unix seconds. */
  private readonly began = Math.floor(Date.now() / 1000);
  private isSent = false;
  private release?: () => void;

  constructor(
    private readonly submission: Submission,
    private readonly gateway: Gateway,
    private readonly editor: Editor,
    private readonly stopped: AbortSignal,
  ) {
    this.display = new Display(editor, gateway.label);
    this.memory = readMemory(submission.memory, submission.queued);
  }

  async run(): Promise<Outcome> {
    const ending = await this.send().catch((error) => this.failed(error));
    this.release?.();
    this.display.end();
    return { ...ending, ...this.progress(), returned: this.returned };
  }

  private async send(): Promise<Pick<Outcome, "status" | "note" | "tokens">> {
    const { submission, gateway, editor } = this;
    if (submission.is_follow_up && itemsOf(submission, this.memory).some(({ kind }) => kind === "summary")) {
      settle(submission, this.memory);
      return {
        status: "done",
        note: "Hermes keeps and compresses its own history, so this summary is not sent.",
      };
    }

    const pin = submission.is_follow_up ? (this.memory.last ?? submission.pin) : submission.pin;
    const target = await targetOf({ query: submission.query, pin });
    const reservation = await this.reserve(target).catch((error) => this.returnText(target, error));
    await this.checkPreviousTurn();

    const items = itemsOf(submission, this.memory);
    const after = tentativeCopy(this.memory);
    const context = { submission, editor, gateway, target, reservation };
    const { prompt, destination, excerpt, unlisted, notes } = await plan(context, items, after);
    const events = gateway.run(reservation.id, prompt, this.stopped);

    const before = { ...this.memory, returned: returnedFrom(destination, excerpt) };
    const keys = items.filter(({ delivered, answered }) => !delivered && !answered).map(({ key }) => key);
    this.memory = {
      ...after,
      unsure: { excerpt, keys, before, messagesBefore: reservation.stored?.messages },
    };
    const stop_note = reservation.stopsCommands ? "Stopped." : MAY_FINISH;
    for (const note of notes) this.display.note(note);
    this.display.flush();
    if (!(await editor.sending({ ...this.progress(), destination, unlisted, stop_note })))
      return { status: "refused" };

    this.isSent = true;
    const tokens = await this.follow(events, reservation);
    this.stopped.throwIfAborted();
    if (reservation.stored && (this.display.tools.size > 0 || !this.display.endsWithText)) {
      this.display.complete(await lastTurn(gateway, reservation.id).catch(() => []));
      await this.lendToNewBranch(target, reservation.id).catch(() => {});
    }
    return {
      status: "done",
      tokens,
      note: this.display.endsWithText ? undefined : `${gateway.label} ended the turn with no answer.`,
    };
  }

  /** Reserves the conversation, and waits until no other turn on this machine is running in it. */
  private async reserve({ claim, destination }: Target): Promise<Reservation> {
    const first = await this.gateway.reserve(claim ?? destination.id);
    let waited = false;
    const onWait = () => {
      if (!waited) this.display.note(WAITING);
      waited = true;
    };
    this.release = await lease(this.gateway, first.id, { signal: this.stopped, onWait });
    if (!waited) return first;
    // The other turn has added messages.
    const stored = first.stored && (await this.gateway.find(first.id));
    return { ...first, stored };
  }

  /** Notes which conversation the text was typed for, since it goes back in the buffer. */
  private async returnText({ destination }: Target, error: unknown): Promise<never> {
    const typed = this.submission.messages.findLast(({ kind, is_new }) => kind === "typed" && is_new);
    const [text] = typed ? (await this.editor.read([typed.key])).texts : [];
    if (text) this.memory.returned ??= returnedFrom(destination, text);
    throw error;
  }

  /** Where a stop or a failure left it open whether the previous message arrived, looks in the store. */
  private async checkPreviousTurn(): Promise<void> {
    const { unsure, last } = this.memory;
    if (!unsure || !last) return;
    const canTell = last.address === this.gateway.address && unsure.messagesBefore !== undefined;
    const stored = canTell ? await this.lookInStore(wasStored).catch(() => undefined) : undefined;
    if (stored === undefined)
      this.display.note("Your previous message may not have arrived, and there is no way to tell.");
    if (stored !== false) return this.markDelivered();
    this.memory = unsure.before;
    this.returned = unsure.keys;
    throw new Failure("refused", "Your previous message never arrived, so both are back in the buffer.");
  }

  private async follow(
    events: AsyncIterable<TurnEvent>,
    { id, stored }: Reservation,
  ): Promise<number | undefined> {
    try {
      for await (const event of events) {
        if (event.kind === "done") return event.tokens;
        if (event.kind === "accepted") this.markDelivered();
        else this.display.show(event);
      }
    } catch (error) {
      const mayRunOn = !(error instanceof TurnFailure) || error.mayRunOn;
      // The next turn must not overlap this one, but the chat need not wait for that.
      if (stored && mayRunOn) {
        void this.gateway
          .outlast(id, stored.messages ?? 0)
          .catch(() => {})
          .finally(this.release);
        this.release = undefined;
      }
      throw error;
    }
  }

  private async failed(error: unknown): Promise<Pick<Outcome, "status" | "note">> {
    const { code, message } = toProblem(error);
    // After `q` the chat has moved on, and needs to hear only of a stop that did not work.
    if (this.stopped.aborted) return { status: "failed", note: code === "not_stopped" ? message : undefined };
    const { unsure } = this.memory;
    if (!this.isSent) return { status: "refused", note: `Not sent. ${message}` };
    if (!unsure) return { status: "failed", note: message };

    const said = error instanceof TurnFailure ? error.stored : "unknown";
    const stored =
      said === "unknown" ? await this.lookInStore(getsStored).catch(() => undefined) : said === "yes";
    if (stored === undefined) return { status: "failed", note: `${message} ${UNSURE}` };
    if (stored) this.markDelivered();
    else this.memory = unsure.before;
    return stored ? { status: "failed", note: message } : { status: "refused", note: `Not sent. ${message}` };
  }

  private async lookInStore(look: typeof wasStored): Promise<boolean | undefined> {
    const { unsure, last } = this.memory;
    if (!last || unsure?.messagesBefore === undefined) return undefined;
    return look(this.gateway, last.id, unsure.excerpt, unsure.messagesBefore);
  }

  private markDelivered(): void {
    if (!this.memory.unsure) return;
    this.memory.unsure = undefined;
    this.editor.progress(this.progress());
  }

  /** A branch that the turn's own tools made takes the conversation along, or the agent would forget its plan. */
  private async lendToNewBranch(before: Target, id: string): Promise<void> {
    const { query } = this.submission;
    const { cwd, root } = before.destination;
    const after = await targetOf({ query: { ...query, cwd: cwd ?? root ?? query.cwd } });
    const { claim } = after;
    if (!claim || bindingOn(claim, this.gateway)) return;
    if (!(await madeBranch(before, after, [...this.display.tools.values()], this.began))) return;
    const { binding } = await this.gateway.locate(claim);
    if (binding) bind(claim.id, { ...binding, borrows: id });
  }

  private progress(): Progress {
    return { memory: JSON.stringify(this.memory) };
  }
}
