import type { Actor, Room } from "roomwire";
import { colourOf, type Stardust } from "./world.ts";

export function showStatus(text: string): void {
  document.querySelector("#status")?.replaceChildren(text);
}

function scoreOf({ properties }: Actor): number {
  return typeof properties.score === "number" ? properties.score : 0;
}

/** Keeps the page's header up to date. */
export function showScores(room: Room<Stardust>): void {
  const showWave = () => showStatus(`Wave ${room.level + 1}`);
  const showActors = () => {
    const ranked = [...room.actors.values()].sort((a, b) => scoreOf(b) - scoreOf(a));
    const items = ranked.map((actor) => {
      const { name } = actor.properties;
      const item = document.createElement("li");
      item.textContent = `${typeof name === "string" ? name.slice(0, 20) : `Pilot ${actor.id}`}: ${scoreOf(actor)}`;
      item.style.color = colourOf(actor.id);
      item.style.opacity = actor.presence === "active" ? "1" : "0.4";
      return item;
    });
    document.querySelector("#scores")?.replaceChildren(...items);
  };
  for (const type of ["actorJoined", "actorLeft", "actorProperties", "presence"] as const)
    room.on(type, showActors);
  for (const type of ["levelChanged", "resumed", "resynced"] as const) room.on(type, showWave);
  room.on("reconnecting", () => showStatus("Reconnecting…"));
  room.on("disconnected", ({ error }) => showStatus(`${error.message}. Reload to play again.`));
  showWave();
  showActors();
}
