#!/usr/bin/env node
// Starts the native `acs` of this platform. Only people run this file: the hooks name the native programs.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const platformPackage = `@acs-gate/${process.platform}-${process.arch}`;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`acs: ${message}`);
  process.exit(2);
}

/** @returns {string} */
function nativeProgram() {
  /** @type {Record<string, string>} */
  const published = require("./package.json").optionalDependencies;
  if (!(platformPackage in published)) {
    fail(`there are no programs for ${process.platform} on ${process.arch}. Build them from the source.`);
  }
  try {
    return require.resolve(`${platformPackage}/bin/acs${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    fail(`the package ${platformPackage} is missing. Install it beside acs-gate, or install acs-gate without --omit=optional.`);
  }
}

const child = spawn(nativeProgram(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(error.message));
child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}
