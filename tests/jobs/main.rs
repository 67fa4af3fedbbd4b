//! Whole jobs through the real launcher, as one test program.

mod alone;
mod chance;
mod connections;
mod corners;
mod custom_maps;
mod examples;
mod failure;
mod fields;
mod ghosts;
mod joining;
mod kit;
mod loops;
mod manual;
mod points;
mod public_grids;
mod ranks;
mod resolutions;
mod slips;
mod steady;
mod sub_steps;
mod timings;
mod transfers;
mod turns;
mod wiring;
