//! Whole jobs through the real launcher, as one test program.

mod chance;
mod corners;
mod turns;
