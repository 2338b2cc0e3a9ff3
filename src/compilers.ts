import { setFlagsFromString } from "node:v8";

/**
 * Node can hang for good at exit while V8 compiles on another thread (nodejs/node#54918). This leaves only
 * the baseline compiler, on the main thread. Call it after the imports, which a changed flag slows down.
 */
export function stopBackgroundCompilers(): void {
  setFlagsFromString("--no-concurrent-sparkplug --no-maglev --no-opt");
}
