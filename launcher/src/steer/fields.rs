//! `seamline fields`, and the options with which `get` and `put` choose some items of a field.

use anyhow::Result;
use clap::Args;
use seamline_case::nearest;
use seamline_proto::v1::{self, Field, Fields, FieldsRequest, Selection};
use tonic::Status;

use super::client::Hub;
use super::target::Target;
use super::{output, text};
use crate::words;

#[derive(Args)]
pub struct Items {
    /// The field
    #[arg(value_name = "BLOCK.FIELD")]
    field: String,
    /// The zone, if the grid has several
    #[arg(long, value_name = "N")]
    zone: Option<u32>,
    /// For a field on all faces or edges: the axis that they belong to, from 0
    #[arg(long, value_name = "AXIS")]
    part: Option<u32>,
    /// The first index on each axis, or the lowest id of points
    #[arg(long, value_name = "I,J", value_delimiter = ',', allow_hyphen_values = true)]
    lower: Vec<i64>,
    /// The last index on each axis, or the highest id of points
    #[arg(long, value_name = "I,J", value_delimiter = ',', allow_hyphen_values = true)]
    upper: Vec<i64>,
    /// Take every nth item: one number, or one for each axis
    #[arg(long, value_name = "N", value_delimiter = ',')]
    stride: Vec<u32>,
}

impl Items {
    pub fn selection(&self) -> Selection {
        Selection {
            field: self.field.clone(),
            zone: self.zone,
            part: self.part,
            lower: self.lower.clone(),
            upper: self.upper.clone(),
            stride: self.stride.clone(),
            ids: false,
        }
    }
}

pub async fn of(hub: &Hub) -> Result<Fields> {
    Ok(hub.wait(hub.client().list_fields(FieldsRequest {})).await?.into_inner())
}

pub fn named<'a>(fields: &'a [Field], name: &str) -> Result<&'a Field, Status> {
    fields.iter().find(|field| field.name == name).ok_or_else(|| {
        let help = match nearest(name, fields.iter().map(|field| field.name.as_str())) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`seamline fields` lists them".into(),
        };
        Status::not_found(format!("there is no field `{name}`\n  help: {help}"))
    })
}

pub async fn list(target: &Target) -> Result<()> {
    let known = of(&target.hub().await?).await?;
    if target.json {
        return output::json(&known);
    }
    if known.fields.is_empty() {
        return output::lines("the blocks have declared no fields");
    }
    let rows = known.fields.iter().map(|field| {
        let parts = match field.parts {
            0 | 1 => String::new(),
            parts => format!(", in {parts} parts"),
        };
        [
            field.name.clone(),
            text::name(field.data_type()),
            field.units.clone(),
            field.centring.clone() + &parts,
            cells(&field.zones),
            text::shape(&field.shape),
            if field.read_only { "read-only".into() } else { String::new() },
        ]
    });
    let head = ["field", "type", "units", "on", "cells", "extra axes", "access"];
    output::lines(&text::table(head, rows))
}

/// Bounds as `--lower` and `--upper` take them.
fn cells(zones: &[v1::Box]) -> String {
    let corner = |index: &[i64]| index.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
    let bounds =
        zones.iter().map(|zone| format!("{} to {}", corner(&zone.lower), corner(&zone.upper)));
    match zones.len() {
        0 | 1 => bounds.collect(),
        zones => format!("{zones} zones: {}", words::list(bounds)),
    }
}
