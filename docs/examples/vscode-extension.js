// A VS Code command that rates the workspace's last answer down, with stock vscode-jsonrpc.
// Declare `afterword.thumbsDown` in the extension's package.json.
//
// VS Code takes its PATH from the login shell, which does not include an activated venv.
// This works in code-server 4.114. The tests run it with a stand-in for `vscode`.

const { spawn } = require("node:child_process");
const rpc = require("vscode-jsonrpc/node");
const vscode = require("vscode");

async function thumbsDown(daemon) {
  const cwd = vscode.workspace.workspaceFolders[0].uri.fsPath;
  const { sessions } = await daemon.sendRequest("session.list", { cwd, subagents: false });
  const sessionId = sessions[0].header.id;
  const { messages } = await daemon.sendRequest("session.messages", { sessionId, order: "desc", limit: 50 });
  const messageId = messages.find(({ message }) => message.role === "assistant").message.id;
  const put = (ifVersion) =>
    daemon.sendRequest("messageFeedback.put", { sessionId, messageId, rating: "negative", ifVersion });
  let { error } = await put(null);
  if (error?.current?.rating === "positive") ({ error } = await put(error.current.version));
  return !error || error.current?.rating === "negative" ? "Rated down." : error.code;
}

exports.activate = (context) => {
  const command = vscode.commands.registerCommand("afterword.thumbsDown", async () => {
    const relay = spawn("afterword", ["connect"]);
    const daemon = rpc.createMessageConnection(relay.stdout, relay.stdin);
    daemon.listen();
    vscode.window.showInformationMessage(await thumbsDown(daemon).finally(() => relay.stdin.end()));
  });
  context.subscriptions.push(command);
};
