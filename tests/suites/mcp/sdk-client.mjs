// Drives a server with the official SDK's client, and prints one line of JSON for each step.
//
//   node sdk-client.mjs SDK STEPS URL
//   node sdk-client.mjs SDK STEPS COMMAND...
//
// SDK is 1, 2, or a revision for version 2 to insist on. STEPS is JSON, such as [["callTool", {"name": "echo"}]].
const [sdk, steps, command, ...args] = process.argv.slice(2);
const modules =
  sdk === "1"
    ? ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js", "sdk/types.js"]
    : ["client", "client/stdio"];
const api = Object.assign({}, ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))));

const capabilities = { sampling: {}, elicitation: { form: { applyDefaults: true } }, roots: {} };
const versionNegotiation = sdk.length > 1 ? { mode: { pin: sdk } } : undefined;
const client = new api.Client({ name: "sdk", version: sdk }, { capabilities, versionNegotiation });
const on = (method, name, result) => client.setRequestHandler(sdk === "1" ? api[`${name}RequestSchema`] : method, () => result);
on("sampling/createMessage", "CreateMessage", { role: "assistant", model: "none", content: { type: "text", text: "Sampled" } });
on("elicitation/create", "Elicit", { action: "accept", content: {} });
on("roots/list", "ListRoots", { roots: [{ uri: `file://${process.cwd()}` }] });

const isUrl = command.startsWith("http");
await client.connect(isUrl ? new api.StreamableHTTPClientTransport(new URL(command)) : new api.StdioClientTransport({ command, args }));
for (const [method, params] of JSON.parse(steps)) {
  console.log(JSON.stringify(await client[method](params).catch((error) => ({ thrown: error.message }))));
}
await client.close();
