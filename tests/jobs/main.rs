//! Whole jobs through the real launcher, as one test program.

mod chance;
mod connections;
mod corners;
mod examples;
mod public_grids;
mod turns;
