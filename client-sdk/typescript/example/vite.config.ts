import { defineConfig } from "vite";

export default defineConfig({
  // Naming it here spares the first visit a reload.
  optimizeDeps: { include: ["phaser", "@msgpack/msgpack"] },
});
