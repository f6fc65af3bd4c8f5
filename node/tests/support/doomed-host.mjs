// The example host, with a store that stalls for good in the handoff to the nested child.

import { join } from "node:path";

import { open } from "batonlog";

import { Host } from "../../build/example/host.mjs";
import { ZooStore } from "../../build/example/store.mjs";

const [folder, stage] = process.argv.slice(2);

class Stalling extends ZooStore {
  async writeDelegation(delegation) {
    const { parent, child, title, context } = delegation;
    if (context.mode !== "debug") return super.writeDelegation(delegation);
    if (stage === "between the two files") await this.create(child, title, context, parent);
    if (stage === "after the write") await super.writeDelegation(delegation);
    console.log(child);
    await new Promise(() => {});
  }
}

await new Host(await open(join(folder, "ledger"), { name: "doomed" }), new Stalling(folder), () => {}).start(
  "Port the parser",
);
