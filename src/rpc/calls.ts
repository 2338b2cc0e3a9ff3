import { Failure } from "../errors";
import type { Caller } from "./method";

export interface Answer {
  value?: unknown;
  problem?: string;
}

/** Sends an event of the call `ticket` to the editor. If `question` is set, the editor answers under that number. */
export type Emit = (event: string, data: object, ticket: number, question?: number) => void;

/** The editor's calls that are under way. Each can tell it things, ask it things, and be cancelled. */
export class Calls {
  private readonly running = new Map<number, AbortController>();
  private readonly questions = new Map<number, (answer: Answer) => void>();
  private lastQuestion = 0;

  constructor(private readonly emit: Emit) {}

  async run(ticket: number, method: (caller: Caller) => Promise<object>): Promise<void> {
    const controller = new AbortController();
    this.running.set(ticket, controller);
    const reply = await method({
      signal: controller.signal,
      notify: (event, data) => this.emit(event, data, ticket),
      ask: (event, data) => this.ask(event, data, ticket, controller.signal),
    });
    this.running.delete(ticket);
    this.emit("reply", reply, ticket);
  }

  cancel(ticket: number): void {
    this.running.get(ticket)?.abort();
  }

  answer(question: number, answer: Answer): void {
    this.questions.get(question)?.(answer);
  }

  private ask(event: string, data: object, ticket: number, signal: AbortSignal): Promise<unknown> {
    const question = ++this.lastQuestion;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const onAbort = () => reject(signal.reason);
      signal.addEventListener("abort", onAbort);
      this.questions.set(question, ({ value, problem }) => {
        signal.removeEventListener("abort", onAbort);
        if (problem === undefined) resolve(value);
        else reject(new Failure("editor", problem));
      });
      this.emit(event, data, ticket, question);
    }).finally(() => this.questions.delete(question));
  }
}
