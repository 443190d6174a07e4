// CommonJS, because only `require` follows NODE_PATH to where CI installs the tools.
module.exports = [require("@eslint/js").configs.recommended];
