const { LanguageClient } = require("vscode-languageclient/node");

const client = new LanguageClient("utran", { command: "utran", args: ["lsp"] }, { documentSelector: ["utran"] });

exports.activate = () => client.start();
exports.deactivate = () => client.stop();
