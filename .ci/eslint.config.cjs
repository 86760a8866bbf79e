// ESLint's recommended rules, for code that runs on Node.
const globals = require("globals");
const { configs } = require("@eslint/js");

module.exports = [configs.recommended, { languageOptions: { globals: globals.node } }];
