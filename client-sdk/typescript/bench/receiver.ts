// A process that only receives. For each "report" that it gets, it prints its microseconds of CPU
// for a message since the last.

import { join, type Library } from "./peer.ts";

const [library, url = ""] = process.argv.slice(2);
const peer = await join(library as Library, url);
let count = 0;
let since = process.cpuUsage();
peer.listen((data) => {
  if (data !== "report") {
    count++;
    return;
  }
  const { user, system } = process.cpuUsage(since);
  console.log((user + system) / count);
  count = 0;
  since = process.cpuUsage();
});
console.log("ready");
