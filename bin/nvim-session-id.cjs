#!/usr/bin/env node
if (!require("../dist/replay.cjs").replay()) require("../dist/cli.cjs");
