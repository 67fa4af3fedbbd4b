//! Whole jobs through the real launcher, as one test program.

mod chance;
mod corners;
mod custom_maps;
mod failure;
mod fields;
mod ghosts;
mod joining;
mod kit;
mod loops;
mod manual;
mod ranks;
mod resolutions;
mod steady;
mod sub_steps;
mod timings;
mod transfers;
mod turns;
mod wiring;
