//! The C, C++ and Fortran interfaces, through real jobs. The programs in `programs/` are compiled
//! against an installation of this build in a scratch folder, as a user's would be.

mod adaptive;
mod amrex;
mod catalysis;
mod containers;
mod errors;
mod features;
mod fortran;
mod gpu;
mod installation;
mod kit;
mod meshes;
mod partitioned_heat;
mod shipped;
mod steering;
