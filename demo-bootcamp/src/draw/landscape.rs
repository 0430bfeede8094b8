//! What lies under and around the training ground: sand, hills, pines and sky. None of it is solid.

use std::f32::consts::TAU;

use glam::{Affine3A, Quat, Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use macroquad::color::{Color, WHITE};

use super::culling::Tiles;
use super::lighting::HAZE;
use super::mesh::{Meshes, circle, mix};
use crate::sim::scatter;

/// Half the width of the sand.
const YARD: f32 = 24.0;

const SAND: [Color; 2] = [Color::from_hex(0xcdb385), Color::from_hex(0xbb9f70)];
const GRASS: [Color; 2] = [Color::from_hex(0x8a9a56), Color::from_hex(0x62803f)];
const ROCK: Color = Color::from_hex(0x7b8087);
const ZENITH: Color = Color::from_hex(0x4a8bd4);

/// A number from 0 to 1 that wanders smoothly, about once in `span` metres.
fn noise(at: Vec2, span: f32) -> f32 {
    let cell = (at / span).floor();
    let within = at / span - (at / span).floor();
    let corner = |x: f32, y: f32| {
        let [x, y] = (cell + vec2(x, y)).as_ivec2().to_array().map(|n| u64::from(n as u32));
        fastrand::Rng::with_seed(x << 32 | y).f32()
    };
    let t = within * within * (3.0 - 2.0 * within);
    let sides = vec2(corner(0.0, 0.0), corner(0.0, 1.0))
        .lerp(vec2(corner(1.0, 0.0), corner(1.0, 1.0)), t.x);
    sides.x + (sides.y - sides.x) * t.y
}

fn ground_at(at: Vec2) -> Vec3 {
    let out = (at.length() - 55.0).max(0.0);
    let hills = noise(at, 30.0) * out.min(45.0) * 0.28;
    let mountains = noise(at + 99.0, 55.0).powi(2) * (out - 60.0).clamp(0.0, 70.0) * 0.9;
    vec3(at.x, hills + mountains, at.y)
}

/// All that is beyond the walls: grass, hills and the forest.
pub fn outskirts() -> Tiles {
    let mut tiles = Tiles::new(16.0);
    let rng = &mut fastrand::Rng::with_seed(7);
    for _ in 0..150 {
        let at = Vec2::from_angle(rng.f32() * TAU) * (40.0 + 55.0 * rng.f32().powi(2));
        if at.abs().max_element() > 46.0
            || at.abs().min_element() > 20.0 && at.abs().max_element() > 32.0
        {
            let foot = ground_at(at) - Vec3::Y * 0.6;
            pine(tiles.at(foot), foot, rng);
        }
    }
    country(&mut tiles);
    tiles
}

/// The sand, with its pebbles and tufts.
pub fn yard() -> Tiles {
    let mut tiles = Tiles::new(6.0);
    let rng = &mut fastrand::Rng::with_seed(9);
    let corner = |x: i32, z: i32| {
        let at = vec2(x as f32, z as f32);
        let sand = mix(SAND[0], SAND[1], 0.7 * noise(at, 7.0) + 0.4 * noise(at, 2.0));
        // Grass creeps in from the walls, and grows where few feet go.
        let wild =
            (at.abs().max_element() - 19.0) / 9.0 + 2.2 * (noise(at + 40.0, 6.0) - 0.62).max(0.0);
        (vec3(at.x, 0.0, at.y), mix(sand, GRASS[0], wild.max(3.0 * (noise(at + 40.0, 6.0) - 0.66))))
    };
    // Each square is one of the shadow grid's.
    let cells = YARD as i32;
    for (x, z) in (-cells..cells).flat_map(|x| (-cells..cells).map(move |z| (x, z))) {
        tiles.at(corner(x, z).0).shaded(
            [corner(x, z), corner(x, z + 1), corner(x + 1, z + 1), corner(x + 1, z)].into_iter(),
        );
    }
    for litter in 0..400 {
        let at = vec3(scatter(rng), 0.0, scatter(rng)) * (YARD - 0.6);
        let frame = Affine3A::from_rotation_translation(Quat::from_rotation_y(rng.f32() * TAU), at);
        let meshes = tiles.at(at);
        let is_wild = at.abs().max_element() > 21.0 || noise(at.xz() + 40.0, 6.0) > 0.68;
        if is_wild {
            for blade in 0..3 {
                let tip = vec3(0.14 * scatter(rng), 0.14 + 0.16 * rng.f32(), 0.14 * scatter(rng));
                let side = Quat::from_rotation_y(blade as f32) * Vec3::X * 0.035;
                let [a, b, c] = [-side, side, tip]
                    .map(|at| frame.transform_point3(at + tip * vec3(0.4, 0.0, 0.4)));
                meshes.face([a, b, c], GRASS[0]);
                meshes.face([b, a, c], GRASS[0]);
            }
        } else if litter % 2 == 0 {
            let size = vec3(1.4, 0.4, 1.0) * (0.05 + 0.1 * rng.f32());
            meshes.loft(
                frame * Affine3A::from_scale(size),
                &circle::<4>(),
                &[(0.0, 1.4), (1.0, 0.0)],
                mix(SAND[1], ROCK, 0.5 * rng.f32()),
            );
        }
    }
    tiles
}

/// Rings of facets, from the square yard out to the round horizon.
fn country(tiles: &mut Tiles) {
    const SECTORS: usize = 48;
    const RINGS: [f32; 12] = [0., 44., 56., 68., 82., 98., 116., 136., 158., 182., 210., 240.];
    let corner = |ring: usize, sector: usize| {
        let way = Vec2::from_angle(sector as f32 * TAU / SECTORS as f32);
        ground_at(
            way * if ring == 0 { (YARD - 0.1) / way.abs().max_element() } else { RINGS[ring] },
        ) - Vec3::Y * 0.02
    };
    for (ring, sector) in
        (1..RINGS.len()).flat_map(|ring| (0..SECTORS).map(move |sector| (ring, sector)))
    {
        let [a, b] = [sector, sector + 1].map(|sector| corner(ring - 1, sector));
        let [c, d] = [sector + 1, sector].map(|sector| corner(ring, sector));
        for facet in [[a, b, c], [a, c, d]] {
            let middle = facet.iter().sum::<Vec3>() / 3.0;
            let grass = mix(GRASS[0], GRASS[1], noise(middle.xz(), 17.0) * (ring - 1) as f32);
            tiles.at(middle).face(
                facet,
                mix(mix(grass, ROCK, (middle.y - 12.0) / 10.0), WHITE, (middle.y - 40.0) / 6.0),
            );
        }
    }
}

fn pine(meshes: &mut Meshes, at: Vec3, rng: &mut fastrand::Rng) {
    let height = 7.0 + 6.0 * rng.f32();
    let turn = Quat::from_rotation_y(rng.f32() * TAU);
    let frame = Affine3A::from_scale_rotation_translation(Vec3::splat(height), turn, at);
    let green = mix(Color::from_hex(0x2f5c3a), Color::from_hex(0x57803c), rng.f32());
    meshes.loft(frame, &circle::<3>(), &[(0.0, 0.08), (0.3, 0.0)], Color::from_hex(0x5d4630));
    for (base, width, top) in [(0.16, 0.5, 0.62), (0.4, 0.38, 0.82), (0.62, 0.26, 1.0)] {
        meshes.loft(frame, &circle::<6>(), &[(base, width), (top, 0.0)], green);
    }
}

/// The sky and its clouds, which take no light.
pub fn sky() -> Meshes {
    let mut meshes = Meshes::default();
    let rng = &mut fastrand::Rng::with_seed(3);
    let on_dome = |around: f32, up: f32, radius: f32| {
        Quat::from_rotation_y(around) * Quat::from_rotation_x(up) * Vec3::NEG_Z * radius
    };
    let colour = |up: f32| mix(HAZE, ZENITH, ((up - 0.04).max(0.0) / 0.85).powf(0.7));
    for band in [0.04, 0.12, 0.3, 0.6, 1.0, TAU / 4.0].windows(2) {
        for sector in 0..16 {
            let corners = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(next, edge)| {
                (
                    on_dome((sector + next) as f32 * TAU / 16.0, band[edge], 380.0),
                    colour(band[edge]),
                )
            });
            meshes.shaded(corners.into_iter());
        }
    }
    for cloud in 0..16 {
        let around = (cloud as f32 + rng.f32()) * TAU / 16.0;
        let up = 0.2 + 0.4 * rng.f32().powi(2);
        for puff in -2..=2_i8 {
            let size = (0.05 - 0.012 * f32::from(puff.abs())) * (0.6 + 0.7 * rng.f32());
            let arc = (0..=8).map(|step| Vec2::from_angle(step as f32 * TAU / 16.0));
            meshes.shaded(arc.map(|edge| {
                let around = around + f32::from(puff) * 0.036 + edge.x * size * 1.2;
                let up = up + edge.y * size * 0.75;
                (
                    on_dome(around, up, 340.0 + f32::from(puff) * 4.0 - cloud as f32),
                    mix(colour(up), WHITE, 0.62 + edge.y * size * 9.0),
                )
            }));
        }
    }
    meshes
}
