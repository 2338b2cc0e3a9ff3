import type { Message } from "../backends/acp/protocol";
import type { Session } from "./session";
import { type Past, Turn } from "./turn";

/** A session's prompts, one after the other. */
export class Turns {
  /** The one that is running, and those that wait for it. */
  readonly all = new Set<Turn>();
  private readonly past: Past = {};
  private queue: Promise<void> = Promise.resolve();

  constructor(private readonly session: Session) {}

  run(message: Message, answer: (reply: Message) => void): Promise<void> {
    const { session, past } = this;
    const turn = new Turn(message, session, past);
    session.output.muted = [...this.all].some(({ cancelled }) => cancelled);
    this.all.add(turn);
    session.busy++;
    this.queue = this.queue.then(async () => {
      session.output.beginTurn();
      answer(await turn.run());
      session.output.endTurn();
      this.all.delete(turn);
      session.busy--;
      if (turn.delivered) session.store(past.opened);
      if (turn.follows && !session.seat.wanted) session.follow();
      session.leaveIfStale();
    });
    return this.queue;
  }

  cancel(message?: Message): void {
    for (const turn of this.all) turn.cancel(message);
  }
}
