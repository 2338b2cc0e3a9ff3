import { readFileSync } from "node:fs";

/** The code blocks of a Markdown page or a help file that are in `language`. */
export function examples(file, language = "lua") {
  const block = file.endsWith(".md") ? `^\`\`\`${language}\\n(.*?)^\`\`\`` : `>${language}\\n(.*?)^<`;
  return [...readFileSync(file, "utf8").matchAll(new RegExp(block, "gms"))].map(([, code]) => code);
}
