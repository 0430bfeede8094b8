// Run once ahead of the scenarios.

import { prepareDrivers } from "./programs.ts";

prepareDrivers();
