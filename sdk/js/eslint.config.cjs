// CommonJS, because only `require` follows NODE_PATH to where CI installs the tools.
const inNodeAndBrowsers = ["atob", "btoa", "crypto", "fetch", "TextDecoder", "TextEncoder", "URL"];
module.exports = [
  require("@eslint/js").configs.recommended,
  { languageOptions: { globals: Object.fromEntries(inNodeAndBrowsers.map((it) => [it, "readonly"])) } },
];
