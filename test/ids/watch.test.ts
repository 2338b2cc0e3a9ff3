import { expect, onTestFinished, test, vi } from "vitest";
import { Watch } from "../../src/workspace/cache/watch";
import { world } from "../support/world";

test.runIf(process.platform === "linux")(
  "a change that raises no event is noticed within a second",
  async () => {
    const w = world();
    const file = w.write("file", "");
    let unchanged = true;
    const watch = new Watch(async (evidence) => {
      evidence.exists(file);
      const holds = evidence.holds.bind(evidence);
      evidence.holds = () => unchanged && holds();
      return "value";
    });
    onTestFinished(() => watch.stop());
    await expect.poll(() => watch.current()).toBe("value");

    unchanged = false;
    const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now() + 1000);
    onTestFinished(() => clock.mockRestore());
    expect(await watch.current()).toBeUndefined();
  },
);
