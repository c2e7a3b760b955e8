// Calls `rolebox mcp` with the official SDK. Takes a JSON list of [tool, arguments], and prints the tools and answers.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "test", version: "0" });
await client.connect(new StdioClientTransport({ command: "rolebox", args: ["mcp"] }));
const answers = [];
for (const [name, given] of JSON.parse(process.argv[2] ?? "[]")) {
  const { content, isError } = await client.callTool({ name, arguments: given });
  answers.push((isError ? "error: " : "") + /** @type {{ text: string }[]} */ (content)[0]?.text);
}
console.log(JSON.stringify({ tools: (await client.listTools()).tools, answers }));
await client.close();
