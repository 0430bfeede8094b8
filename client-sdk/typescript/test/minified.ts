// Given to `node --import`, this makes tests of the SDK's exports run on the single file.

import { registerHooks } from "node:module";

registerHooks({
  resolve: (specifier, context, next) =>
    next(specifier.replace(/\/src\/index\.ts$/, "/dist/roomwire.min.js"), context),
});
