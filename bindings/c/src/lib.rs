//! Seamline's C interface, from which cbindgen makes `include/seamline.h`. It only translates:
//! handles to objects, pointers to slices, and errors and panics to status codes.
//!
//! Every `unsafe` function here asks the same of its caller: a pointer is null, or leads to as many
//! values as the call says, and text ends with a NUL. Doc comments on exported items are the
//! header's comments, and so speak of C.
#![allow(non_camel_case_types)]

mod arguments;
mod arrays;
mod block;
mod callbacks;
mod containers;
mod device;
mod field;
mod field_options;
mod grid;
mod grid_queries;
mod handles;
mod header;
mod hierarchy;
mod kernels;
mod levels;
mod params;
mod particle_transfers;
mod particles;
mod status;
mod time;
mod views;
