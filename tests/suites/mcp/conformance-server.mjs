// What MCP's conformance suite expects of a server, on the official SDK.
//
//   node conformance-server.mjs stdio    speaks stdio
//   node conformance-server.mjs http     speaks Streamable HTTP, and prints its address
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const text = (words) => ({ type: "text", text: words });
const image = { type: "image", data: "iVBORw0KGgo=", mimeType: "image/png" };
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Embedded" } });
const options = ["a", "b"].map((name) => ({ const: name, title: name.toUpperCase() }));

async function inSteps(extra, method, steps) {
  for (const params of steps) {
    await extra.sendNotification({ method, params });
    await sleep(50);
  }
  return [text("Done")];
}

async function elicit(extra, properties) {
  const params = { message: "Tell me", requestedSchema: { type: "object", properties } };
  return [text(JSON.stringify(await extra.sendRequest({ method: "elicitation/create", params }, types.ElicitResultSchema)))];
}

// Each returns its result's content.
const tools = {
  test_simple_text: () => [text("Plain")],
  test_image_content: () => [image],
  test_audio_content: () => [{ type: "audio", data: "UklGRg==", mimeType: "audio/wav" }],
  test_embedded_resource: () => [embedded("test://embedded-resource")],
  test_multiple_content_types: () => [text("Mixed"), image, embedded("test://mixed-content-resource")],
  test_error_handling: () => [text("It failed")],
  json_schema_2020_12_tool: () => [],
  test_tool_with_logging: (extra) => inSteps(extra, "notifications/message", [1, 2, 3].map((data) => ({ level: "info", data }))),
  test_tool_with_progress: (extra) => {
    const progressToken = extra._meta?.progressToken ?? 0;
    return inSteps(extra, "notifications/progress", [0, 50, 100].map((progress) => ({ progressToken, progress, total: 100 })));
  },
  test_sampling: async (extra) => {
    const params = { messages: [{ role: "user", content: text("Hello") }], maxTokens: 100 };
    return [(await extra.sendRequest({ method: "sampling/createMessage", params }, types.CreateMessageResultSchema)).content];
  },
  test_elicitation: (extra) => elicit(extra, { username: { type: "string" }, email: { type: "string" } }),
  test_elicitation_sep1034_defaults: (extra) =>
    elicit(extra, {
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  test_elicitation_sep1330_enums: (extra) =>
    elicit(extra, {
      untitledSingle: { type: "string", enum: ["a", "b"] },
      titledSingle: { type: "string", oneOf: options },
      legacyEnum: { type: "string", enum: ["a", "b"], enumNames: ["A", "B"] },
      untitledMulti: { type: "array", items: { type: "string", enum: ["a", "b"] } },
      titledMulti: { type: "array", items: { anyOf: options } },
    }),
  test_reconnection: async (extra) => {
    extra.closeSSEStream?.();
    await sleep(100);
    return [text("Resumed")];
  },
};

const inputSchema = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  $defs: { address: { type: "object" } },
  properties: { address: { $ref: "#/$defs/address" } },
  additionalProperties: false,
};

const prompts = {
  test_simple_prompt: () => [text("Plain")],
  test_prompt_with_arguments: (given) => [text(`${given.arg1} and ${given.arg2}`)],
  test_prompt_with_embedded_resource: (given) => [embedded(given.resourceUri), text("See above")],
  test_prompt_with_image: () => [image, text("See above")],
};

function newServer() {
  const capabilities = { tools: {}, prompts: {}, resources: { subscribe: true }, logging: {}, completions: {} };
  const server = new Server({ name: "conformance", version: "1" }, { capabilities });
  const on = (name, answer) => server.setRequestHandler(types[`${name}RequestSchema`], ({ params }, extra) => answer(params, extra));
  on("ListTools", () => ({ tools: Object.keys(tools).map((name) => ({ name, description: name, inputSchema })) }));
  on("CallTool", async ({ name }, extra) => ({ content: await tools[name](extra), isError: name === "test_error_handling" }));
  on("ListPrompts", () => ({ prompts: Object.keys(prompts).map((name) => ({ name, description: name })) }));
  on("GetPrompt", (asked) => ({ messages: prompts[asked.name](asked.arguments).map((content) => ({ role: "user", content })) }));
  on("ListResources", () => ({ resources: [{ uri: "test://static-text", name: "Text", description: "Text" }] }));
  on("ReadResource", ({ uri }) => {
    const body = uri.includes("binary") ? { mimeType: image.mimeType, blob: image.data } : { mimeType: "text/plain", text: uri };
    return { contents: [{ uri, ...body }] };
  });
  on("Subscribe", () => ({}));
  on("Unsubscribe", () => ({}));
  on("Complete", () => ({ completion: { values: [] } }));
  return server;
}

if (process.argv[2] === "stdio") {
  await newServer().connect(new StdioServerTransport());
} else {
  const sessions = new Map();
  const app = createMcpExpressApp();
  app.all("/mcp", async (request, response) => {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        eventStore: new InMemoryEventStore(),
        retryInterval: 500,
        onsessioninitialized: (id) => sessions.set(id, transport),
      });
      await newServer().connect(transport);
    }
    await transport.handleRequest(request, response, request.body);
  });
  const listener = app.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
}
