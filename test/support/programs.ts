import { tool } from "./rig/tools";

export default function findPrograms({ provide }) {
  provide("nvim", tool("nvim"));
  try {
    provide("newGit", tool("git"));
  } catch (error) {
    console.error(`The reftable tests are skipped. ${error.message}`);
  }
}
