// Run by the shim, this is the companion. Loaded by Neovim's Node host, it is a classic remote plugin.
const companion = require("../../dist/neovim.cjs");

if (require.main === module) companion.serve();
else module.exports = companion.register;
