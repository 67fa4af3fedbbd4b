//! The stencils of the maps by position, against brute force and exact answers.

mod clouds;
mod locality;
mod strays;
mod values;
