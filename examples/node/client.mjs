// Drives a session from Node, with nothing but the .proto files.
//
//   node client.mjs URL        does a whole job on examples/shop.html
//
// A broker must be running: `browserd serve`, or any `session start`.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";

const PROTOS = fileURLToPath(new URL("../../proto", import.meta.url));

/** Gives `call(method, request)`, which resolves to the reply, or to all the replies of a stream. */
export function connect(session) {
  const definition = loader.loadSync("browserd/v1/browser.proto", { includeDirs: [PROTOS], defaults: true });
  const { BrowserService } = grpc.loadPackageDefinition(definition).browserd.v1;
  const { address } = JSON.parse(execFileSync("browserd", ["status", "--json"]));
  const browser = new BrowserService(address, grpc.credentials.createInsecure());
  const metadata = new grpc.Metadata();
  metadata.set("browserd-session", session);
  return (method, request = {}) =>
    browser[method].responseStream
      ? browser[method]({ session, ...request }, metadata).toArray()
      : promisify(browser[method].bind(browser))({ session, ...request }, metadata);
}

async function main(url) {
  const call = connect("from-node");
  await call("StartSession", { url });
  try {
    const { snapshot } = await call("Snapshot");
    const target = (name) => ({ number: snapshot.elements.find((one) => one.name === name).number });
    const steps = [
      { fill: { target: target("Customer"), text: "Ivy Quinn" } },
      { select: { target: target("Delivery"), labels: ["Courier"] } },
      { click: { target: target("Place order") } },
    ];
    console.log((await call("Act", { steps })).text);

    const pieces = await call("Run", { source: "({ key }) => document[key]", paramsJson: '{"key": "title"}' });
    console.log("title:", JSON.parse(pieces.map((piece) => piece.json).join("")));

    const { network } = await call("Inspect", { network: { types: ["document"] } });
    console.log("status:", network[0].status);
  } finally {
    console.log("ended:", ...(await call("EndSession")).endedSessions);
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await main(process.argv[2]);
