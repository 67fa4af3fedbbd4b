//! The gRPC contracts of the hub: [`v1`] for people and scripts, and [`job`] for its own ranks.
//! Also what both kinds of caller need in order to reach a hub.

mod access;
mod convert;
mod dial;
mod groups;

pub use access::{Address, HUB_VAR, SERVER_NAME, Secrets, host_name};
pub use dial::{Bearer, Connection, Door};
pub use groups::Measure;

/// The public contract.
#[allow(missing_docs)]
pub mod v1 {
    tonic::include_proto!("seamline.v1");

    /// Its text.
    pub const SOURCE: &str = include_str!("../seamline/v1/steering.proto");
    /// Its `FileDescriptorSet`.
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/steering.binpb"));
}

/// The contract between a hub and the ranks of its job.
#[allow(missing_docs)]
pub mod job {
    tonic::include_proto!("seamline.job");
}

/// The most bytes in a message to the hub, which is also what gRPC clients take by default.
pub const MESSAGE_BYTES: usize = 4 << 20;
/// The bytes of a field that travel in one message.
pub const CHUNK_BYTES: usize = 256 << 10;
