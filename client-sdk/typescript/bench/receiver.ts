// A process that only receives. For each "report" that it gets, it prints its microseconds of CPU
// for a message since the last "start".

import { join, type Library } from "./peer.ts";

const [library, url = ""] = process.argv.slice(2);
const peer = await join(library as Library, url);
let count = 0;
let since = process.cpuUsage();
peer.listen((data) => {
  if (data === "start") {
    count = 0;
    since = process.cpuUsage();
  } else if (data === "report") {
    const { user, system } = process.cpuUsage(since);
    console.log((user + system) / count);
  } else {
    count++;
  }
});
console.log("ready");
