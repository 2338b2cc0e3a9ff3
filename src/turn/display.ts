import shared from "../../lua/session-id/shared.json";
import type { Entry, ToolCall, TurnEvent } from "../backends/backend";
import { fenced, inline, oneLine, shorten } from "../conversations/markdown";
import { toProblem } from "../errors";

/** Each redraw costs the editor more than the text in it. */
const BATCH_MS = 40;
const MAX_COMMAND = 2000;

const ICONS = { running: "…", ended: "•", completed: "✓", failed: "✗", needs_approval: "✗" };
const CHOICES: Record<string, string> = {
  once: "Allow once",
  session: "Allow for this conversation",
  always: "Allow always",
  deny: "Deny",
};
const CANNOT_ASK =
  'A command did not run: it needs an approval, and this Hermes cannot ask for one here. Run it yourself, add it to `command_allowlist` on the gateway, or use Hermes 0.22 or `agent("hermes")`.';

interface Piece {
  kind: "text" | "thought" | "note" | "block" | "tool";
  text: string;
  /** A tool is one line, which replaces an earlier one with its id. `ended` is that line once the turn is over. */
  tool?: { id: string; ended: string };
}

/** Markdown for the chat. `lead` parts it from what was drawn before. */
export type Drawing = Piece & { lead: string };

/** The editor's side of a turn. */
export interface Screen {
  draw(drawings: Drawing[]): void;
  /** Gives the index of the user's choice, or nothing if they dismiss the question. It throws if they stop the turn. */
  choose(question: string, choices: string[]): Promise<number | undefined>;
}

/** Shows a turn in the chat, in batches. */
export class Display {
  /** What each tool call was shown as. */
  readonly tools = new Map<string, string>();
  /** Whether the last thing that the agent did was to write. */
  endsWithText = false;
  private hasEnded = false;
  private lastKind?: Piece["kind"];
  private batch: Drawing[] = [];
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly screen: Screen,
    private readonly label: string,
  ) {}

  show(event: TurnEvent): void {
    if (event.kind === "text" || event.kind === "thought") this.add({ kind: event.kind, text: event.text });
    if (event.kind === "status") this.add({ kind: "block", text: inline(event.text) });
    if (event.kind === "permission") void this.askPermission(event);
    if (event.kind === "tool") {
      const title = this.tools.get(event.id) ?? event.title ?? "tool";
      this.showTool(event.id, title, event.running ? "running" : "ended");
    }
    if (event.kind === "text" && event.text.trim()) this.endsWithText = true;
    if (event.kind === "tool" && event.running) this.endsWithText = false;
  }

  /** Adds what only the store knows of the turn: each tool's whole command and outcome, and an unstreamed answer. */
  complete(turn: Entry[]): void {
    const calls = turn.filter((entry): entry is ToolCall => entry.role === "tool");
    for (const { id, name, input, outcome } of calls)
      this.showTool(id, `${name}: ${input}`, outcome ?? "ended");
    const last = turn.at(-1);
    if (!this.endsWithText && last?.role === "agent") this.show({ kind: "text", text: last.text });
    if (calls.some(({ outcome }) => outcome === "needs_approval")) this.note(CANNOT_ASK);
  }

  note(text: string): void {
    this.add({ kind: "note", text: oneLine(text) });
  }

  end(): void {
    this.hasEnded = true;
    this.flush();
  }

  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.batch.length === 0) return;
    this.screen.draw(this.batch.splice(0));
    this.timer = setTimeout(() => this.flush(), BATCH_MS).unref();
  }

  private add(piece: Piece): void {
    const { kind, text, tool } = piece;
    const last = this.batch.at(-1);
    const goesOn = (kind === "text" || kind === "thought") && kind === this.lastKind;
    if (goesOn && last?.kind === kind) last.text += text;
    else if (goesOn || (tool && this.tools.has(tool.id))) this.batch.push({ ...piece, lead: "" });
    else {
      this.batch.push({ ...piece, text: text.replace(/^\n+/, ""), lead: leadOf(kind, this.lastKind) });
      this.lastKind = kind;
    }
    // The first words after a pause go at once.
    this.timer ??= setTimeout(() => this.flush());
  }

  private showTool(id: string, title: string, state: keyof typeof ICONS): void {
    const line = (shown: typeof state) => `- ${ICONS[shown]} ${inline(shorten(title, MAX_COMMAND))}`;
    const ended = line(state === "running" ? "ended" : state);
    this.add({ kind: "tool", text: line(state), tool: { id, ended } });
    this.tools.set(id, title);
  }

  private async askPermission({
    command,
    choices,
    answer,
  }: Extract<TurnEvent, { kind: "permission" }>): Promise<void> {
    const question = `${this.label} asks to run:`;
    // A picker may cut its title short, so the chat has the command too.
    this.add({ kind: "block", text: `${question}\n${fenced(command, "sh")}` });
    this.flush();
    const names = choices.map((choice) => CHOICES[choice] ?? oneLine(choice));
    try {
      const index = await this.screen.choose(
        `${question} ${oneLine(command.replaceAll("\n", " ⏎ "))}`,
        names,
      );
      if (this.hasEnded) return;
      const choice = choices[index ?? -1] ?? "deny";
      this.note(
        (await answer(choice))
          ? `You chose: ${CHOICES[choice] ?? inline(choice)}.`
          : "That request had expired, so your choice was not used.",
      );
    } catch (error) {
      this.note(`Your choice did not arrive. ${toProblem(error).message}`);
    }
  }
}

function leadOf(kind: Piece["kind"], previous?: Piece["kind"]): string {
  // CodeCompanion puts thoughts under a heading of their own.
  const isApart = previous === undefined || previous === "thought" || kind === "thought";
  const gap = kind === "tool" && previous === "tool" ? "\n" : "\n\n";
  return (isApart ? "" : gap) + (kind === "note" ? shared.note_prefix : "");
}
