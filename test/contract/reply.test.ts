import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { world } from "../support/world";
import { onBoth, refusalOf, roles } from "./both";
import { ask, begin } from "./stream";

const answers = async (gateway, id) =>
  (await gateway.messages(id)).filter(({ role }) => role === "assistant").map(({ content }) => content);

onBoth("an answer comes in chunks, and is stored", async ({ gateway, differs }) => {
  const stream = await ask(gateway, "one", "CHUNKS<<2,0>> SAY<<end>>");
  expect(stream).toMatchObject({ text: "word1 word2 end", ending: { reason: "stop" }, isComplete: true });
  expect(stream.runId).toMatch(/^chatcmpl-/);
  expect(await answers(gateway, "one")).toEqual(["word1 word2 end"]);
  expect(roles(await gateway.messages("one"))).toBe(
    differs({ real: "user assistant", standIn: "user assistant session_meta" }),
  );
});

onBoth("reasoning is stored, and only the new engine streams it", async ({ gateway, differs }) => {
  const stream = await ask(gateway, "one", "THINK<<hmm>> SAY<<yes>>");
  expect(stream.joined("reasoning_content")).toBe(differs({ real: "", standIn: "hmm" }));
  expect((await gateway.messages("one"))[1]).toMatchObject({ content: "yes", reasoning: "hmm" });
});

onBoth("a failure is an HTTP 200, and the question stays stored", async ({ gateway }) => {
  const { ending } = await ask(gateway, "one", "FAIL<<400>>");
  expect(ending).toEqual({ reason: "error", error: expect.stringContaining("The scripted model failed") });
  expect(await gateway.said("one")).toEqual(["FAIL<<400>>"]);
  expect(await answers(gateway, "one")).toEqual([]);
});

onBoth("a tool that fails is streamed as completed, and its result is stored", async ({ gateway }) => {
  gateway.script?.push((run) => run.tool("false", '{"output": "", "exit_code": 1}'));
  const stream = await ask(gateway, "one", "RUN<<false>>");
  const [, call, result] = await gateway.messages("one");
  const toolCallId = call.tool_calls[0].id;
  expect(stream.events("hermes.tool.progress")).toEqual([
    { tool: "terminal", toolCallId, status: "running", label: "false", emoji: expect.any(String) },
    { tool: "terminal", toolCallId, status: "completed" },
  ]);
  expect(JSON.parse(call.tool_calls[0].function.arguments)).toEqual({ command: "false" });
  expect(result).toMatchObject({ role: "tool", tool_call_id: toolCallId, tool_name: "terminal" });
  expect(JSON.parse(result.content).exit_code).toBe(1);
});

onBoth(
  "a dangerous command does not run unasked, and only the new engine asks",
  async ({ w, gateway, differs }) => {
    const command = `rm -rf ${w.folder("precious")}`;
    gateway.script?.push((run) => run.tool(command, () => run.askApproval(command)));
    const stream = await begin(gateway, "one", `RUN<<${command}>>`);
    await expect
      .poll(() => stream.isComplete || stream.events("approval.request").length > 0, { timeout: 30_000 })
      .toBe(true);
    expect(stream.events("approval.request")).toMatchObject(differs({ real: [], standIn: [{ command }] }));
    const results = (await gateway.messages("one")).filter(({ role }) => role === "tool");
    expect(results.map(({ content }) => JSON.parse(content).status)).toEqual(
      differs({ real: ["pending_approval"], standIn: [] }),
    );
    expect(existsSync(w.path("precious"))).toBe(true);
  },
);

test("the new engine takes one exact answer to an approval (stand-in)", async () => {
  const gateway = await world().standIn();
  gateway.script.push(async (run) => run.say(await run.askApproval("make clean")));
  const stream = await begin(gateway, "one", "hello");
  await expect.poll(() => stream.events("approval.request")).toHaveLength(1);
  const [{ run_id, request_id, execution_generation }] = stream.events("approval.request");
  const exact = { request_id, execution_generation, choice: "once" };
  const answer = (changes) => gateway.api("POST", `/v1/runs/${run_id}/approval`, { ...exact, ...changes });

  expect(refusalOf(await answer({ extra: true }))).toEqual([400, "invalid_params"]);
  expect(refusalOf(await answer({ execution_generation: 0 }))).toEqual([409, "stale_generation"]);
  expect((await answer()).status).toBe(200);
  expect(refusalOf(await answer())).toEqual([409, "approval_not_pending"]);
  await stream.hasSaid("once");
});

onBoth("only the new engine stops a turn by its chunk id", async ({ gateway, differs }) => {
  const stream = await begin(gateway, "one", "SLOW<<20>> SAY<<end>>");
  await stream.hasSaid("word1");
  const answer = await gateway.api("POST", `/v1/runs/${stream.runId}/stop`, {});
  expect(refusalOf(answer)).toEqual(differs({ real: [404, "run_not_found"], standIn: [200, undefined] }));
  await stream.ended;
  expect(stream.text.endsWith("end")).toBe(differs({ real: true, standIn: false }));
});

onBoth("a hang-up cuts the answer short only on the old engine", async ({ gateway, differs }) => {
  const stream = await begin(gateway, "one", "SLOW<<30>> SAY<<end>>");
  await stream.hasSaid("word1");
  stream.hangUp();
  await expect.poll(() => answers(gateway, "one")).toHaveLength(1);
  const [stored] = await answers(gateway, "one");
  expect(stored).toMatch(differs({ real: /^word1 (?!.*end$)/, standIn: /^word1 .*end$/ }));
});

onBoth(
  "two turns on one id interleave on the old engine, and queue on the new",
  async ({ gateway, differs }) => {
    const first = await begin(gateway, "one", "SLOW<<30>> SAY<<end>>");
    await first.hasSaid("word1");
    await ask(gateway, "one", "hello");
    await first.ended;
    const rows = (await gateway.messages("one")).filter(({ role }) => role !== "session_meta");
    expect(roles(rows)).toBe(
      differs({ real: "user user assistant assistant", standIn: "user assistant user assistant" }),
    );
  },
);

onBoth("only the new engine honours an Idempotency-Key on a stream", async ({ gateway, differs }) => {
  const options = { headers: { "Idempotency-Key": "first" } };
  await ask(gateway, "one", "SAY<<yes>>", options);
  expect((await ask(gateway, "one", "SAY<<yes>>", options)).text).toBe("yes");
  expect(await gateway.said("one")).toHaveLength(differs({ real: 2, standIn: 1 }));
});

onBoth(
  "after a crash the question stays, and the new engine refuses to go on",
  async ({ gateway, differs }) => {
    const stream = await begin(gateway, "one", "MARK_a SLOW<<10>>");
    await stream.hasSaid("word1");
    await gateway.kill();
    await stream.ended;
    expect(stream.isComplete).toBe(false);

    await gateway.start();
    expect(await gateway.said("one")).toEqual(["MARK_a SLOW<<10>>"]);
    const next = await ask(gateway, "one", "SAY<<yes>>");
    expect(next.ending.error).toBe(differs({ real: undefined, standIn: "unknown_execution" }));
  },
);
