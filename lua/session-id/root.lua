---The plugin's folder.
return vim.fs.abspath(debug.getinfo(1, "S").source:sub(2)):match("^(.*)/lua/session%-id/root%.lua$")
