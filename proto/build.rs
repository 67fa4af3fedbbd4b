//! Generates the Rust side of the contracts, with no `protoc`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use prost::Message;

const PUBLIC: &str = "seamline/v1/steering.proto";
const PRIVATE: &str = "seamline/job/job.proto";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=seamline");
    let descriptors = PathBuf::from(env::var("OUT_DIR")?).join("steering.binpb");
    fs::write(descriptors, protox::compile([PUBLIC], ["."])?.encode_to_vec())?;

    let mut builder = tonic_prost_build::configure()
        .build_transport(false)
        .bytes(".")
        .btree_map(".")
        .type_attribute(".seamline.v1", "#[derive(serde::Serialize, serde::Deserialize)]")
        .enum_attribute(".seamline.v1", r#"#[serde(rename_all = "snake_case")]"#)
        .type_attribute("v1.Value.kind", "#[serde(untagged)]");
    for message in ["Value", "ValueList"] {
        builder = builder.message_attribute(format!("v1.{message}"), "#[serde(transparent)]");
    }
    for message in ["Command", "Array", "Selection", "PauseRequest", "StepRequest"] {
        let lenient = "#[serde(default, deny_unknown_fields)]";
        builder = builder.message_attribute(format!("v1.{message}"), lenient);
    }
    for field in ["ApplyRequest.data", "Chunk.data"] {
        builder = builder.field_attribute(format!("v1.{field}"), "#[serde(skip)]");
    }
    // prost keeps an enum as its number, and JSON shows its name.
    for (field, kind) in [
        ("Applied.state", "State"),
        ("Status.state", "State"),
        ("Event.state", "State"),
        ("Block.activity", "Activity"),
        ("Event.kind", "EventKind"),
        ("Array.data_type", "DataType"),
        ("Field.data_type", "DataType"),
    ] {
        let by_name = format!(
            r#"#[serde(serialize_with = "crate::convert::to_name::<{kind}, _>",
                     deserialize_with = "crate::convert::from_name::<{kind}, _>")]"#
        );
        builder = builder.field_attribute(format!("v1.{field}"), by_name);
    }
    Ok(builder.compile_fds(protox::compile([PUBLIC, PRIVATE], ["."])?)?)
}
