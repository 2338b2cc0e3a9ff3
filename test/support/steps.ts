/** What the agent got in each turn. */
export const texts = (gateway) => gateway.turns.map(({ text }) => text);

export async function prompted(editor, command) {
  await editor.command(command);
  return (await editor.do("prompt")).lines;
}

export async function says(editor, command) {
  await editor.command(command);
  return editor.notice();
}

/** Sends a message on each of the branches, and comes back to main. */
export async function talkOn(w, editor, branches) {
  for (const branch of branches) {
    w.sh(`git switch -C ${branch}`, "app");
    await editor.do("send", `about ${branch}`);
  }
  w.sh("git switch main", "app");
}
