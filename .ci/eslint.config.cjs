// ESLint's recommended rules, for code that runs on Node or in a browser.
const globals = require("globals");
const { configs } = require("@eslint/js");

module.exports = [
  configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["crates/acs-console/assets/*.js", "tests/suites/console/*.mjs"], languageOptions: { globals: globals.browser } },
];
