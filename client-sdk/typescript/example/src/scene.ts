import * as Phaser from "phaser";
import { type AnyObject, interpolate, interpolateAngle, type Room, Timeline } from "roomwire";
import { Dealer } from "./dealer.ts";
import { Player } from "./player.ts";
import {
  colourOf,
  HEIGHT,
  HOLE_RADIUS,
  holeAt,
  isPoint,
  type Ship,
  STAR_RADIUS,
  type Stardust,
  WIDTH,
} from "./world.ts";

/** After a longer frame, as when the tab was hidden, the ship does not leap. */
const LONGEST_STEP = 0.1;

function blendShips(from: Ship, to: Ship, t: number): Ship {
  if (!isPoint(from) || !isPoint(to)) return to;
  return { ...interpolate(from, to, t), angle: interpolateAngle(from.angle, to.angle, t) };
}

/** Runs the frame, and draws the room. */
export class Space extends Phaser.Scene {
  readonly #room: Room<Stardust>;
  readonly #timeline: Timeline<Stardust>;
  readonly #player: Player;
  readonly #dealer: Dealer;
  readonly #shapes = new Map<AnyObject<Stardust>, Phaser.GameObjects.Shape>();
  #hole: Phaser.GameObjects.Arc | undefined;
  #keys: Phaser.Types.Input.Keyboard.CursorKeys | undefined;

  constructor(room: Room<Stardust>) {
    super("space");
    this.#room = room;
    this.#timeline = new Timeline(room, { interpolate: { ship: blendShips } });
    this.#player = new Player(room);
    this.#dealer = new Dealer(room);
  }

  create(): void {
    for (let count = 0; count < 70; count++) {
      this.add.rectangle(
        Math.random() * WIDTH,
        Math.random() * HEIGHT,
        2,
        2,
        0x8d99c4,
        0.15 + Math.random() * 0.4,
      );
    }
    this.#hole = this.add
      .circle(0, 0, HOLE_RADIUS, 0x000000)
      .setStrokeStyle(4, 0x7a4dff, 0.8)
      .setDepth(1);
    this.#keys = this.input.keyboard?.createCursorKeys();
    this.input.on(
      "pointerdown",
      ({ x, y }: Phaser.Input.Pointer) => (this.#player.target = { x, y }),
    );
  }

  override update(_time: number, delta: number): void {
    this.#room.update();
    this.#timeline.advance();
    const keys = this.#keys;
    const axis = (less?: { isDown: boolean }, more?: { isDown: boolean }) =>
      Number(more?.isDown ?? 0) - Number(less?.isDown ?? 0);
    this.#player.update(Math.min(delta / 1000, LONGEST_STEP), {
      x: axis(keys?.left, keys?.right),
      y: axis(keys?.up, keys?.down),
    });
    this.#dealer.update();
    this.#draw();
  }

  #draw(): void {
    const hole = holeAt(this.#room.time);
    this.#hole?.setPosition(hole.x, hole.y);
    for (const [object, shape] of this.#shapes) {
      if (this.#timeline.objects.has(object)) continue;
      this.#shapes.delete(object);
      this.tweens.add({
        targets: shape,
        scale: 2.5,
        alpha: 0,
        duration: 250,
        onComplete: () => shape.destroy(),
      });
    }
    for (const object of this.#timeline.objects) {
      const state: unknown =
        object.archetype === "ship" ? this.#timeline.state(object) : object.state;
      if (!isPoint(state)) continue;
      const shape = this.#shapes.get(object) ?? this.#addShape(object);
      shape.setPosition(state.x, state.y);
      shape.setRotation(
        object.archetype === "ship" ? (state as Ship).angle : this.#room.time / 900,
      );
    }
  }

  #addShape(object: AnyObject<Stardust>): Phaser.GameObjects.Shape {
    const { color } = Phaser.Display.Color.HexStringToColor(colourOf(object.spawner));
    const shape =
      object.archetype === "ship"
        ? this.add.triangle(0, 0, 0, 0, 32, 12, 0, 24, color).setDepth(2)
        : this.add.star(0, 0, 5, STAR_RADIUS / 2, STAR_RADIUS, 0xffe066);
    if (object.isMine) shape.setStrokeStyle(2, 0xffffff);
    this.#shapes.set(object, shape);
    return shape;
  }
}
