// Drives a server with the official SDK's client, and prints what it got as JSON.
// Usage: node client.mjs MODE CALLS_AS_JSON COMMAND [ARGUMENT...]
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
const report = { faults: [], results: [] };

client.onerror = (error) => report.faults.push(String(error));
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
report.version = client.getNegotiatedProtocolVersion();
report.server = client.getServerVersion();
report.instructions = client.getInstructions();
report.tools = (await client.listTools()).tools;
for (const { abortAfterMs, ...call } of JSON.parse(calls)) {
  const signal = abortAfterMs && AbortSignal.timeout(abortAfterMs);
  const result = client.callTool(call, { signal });
  report.results.push(await result.catch((error) => ({ thrown: String(error) })));
}
await client.close();
console.log(JSON.stringify(report));
