// A server of revision 2026-07-28 on the official SDK. Its one tool asks for input before it answers.
// The arguments are those of conformance-server.mjs.
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { McpServer, createMcpHandler, fromJsonSchema, inputRequired } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

function newServer() {
  const server = new McpServer({ name: "current", version: "1" });
  const inputSchema = fromJsonSchema({ type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } });
  server.registerTool("deploy", { inputSchema }, ({ region }, context) => {
    if (context.mcpReq.inputResponses) return { content: [{ type: "text", text: `Deployed to ${region}` }] };
    const sure = inputRequired.elicit({ message: "Sure?", requestedSchema: { type: "object", properties: {} } });
    return inputRequired({ inputRequests: { sure } });
  });
  return server;
}

if (process.argv[2] === "stdio") {
  serveStdio(newServer);
} else {
  const handler = createMcpHandler(newServer);
  const listener = createServer(async (request, response) => {
    const { method, headers } = request;
    const body = method === "POST" ? request : undefined;
    const answer = await handler.fetch(new Request(`http://${headers.host}${request.url}`, { method, headers, body, duplex: "half" }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    Readable.from(answer.body ?? []).pipe(response);
  });
  listener.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
}
