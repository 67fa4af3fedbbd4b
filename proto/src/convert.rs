//! Between the contract's types and Seamline's own, and how they read as JSON.

use seamline_blocks as blocks;
use seamline_case::Param;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::v1::value::Kind;
use crate::v1::{Array, DataType, State, SubscribeRequest, Update, Value, ValueList};

pub(crate) fn to_name<E, S>(number: &i32, serializer: S) -> Result<S::Ok, S::Error>
where
    E: TryFrom<i32> + Default + Serialize,
    S: Serializer,
{
    E::try_from(*number).unwrap_or_default().serialize(serializer)
}

pub(crate) fn from_name<'de, E, D>(deserializer: D) -> Result<i32, D::Error>
where
    E: Into<i32> + Deserialize<'de>,
    D: Deserializer<'de>,
{
    E::deserialize(deserializer).map(E::into)
}

impl From<&Param> for Value {
    fn from(param: &Param) -> Self {
        let kind = match param {
            Param::Bool(value) => Kind::Flag(*value),
            Param::Integer(value) => Kind::Integer(*value),
            Param::Float(value) => Kind::Real(*value),
            Param::Text(value) => Kind::Text(value.clone()),
            Param::List(items) => {
                Kind::List(ValueList { items: items.iter().map(Self::from).collect() })
            }
        };
        Self { kind: Some(kind) }
    }
}

impl Value {
    /// The parameter, unless this value or one in it is empty.
    pub fn to_param(&self) -> Option<Param> {
        Some(match self.kind.as_ref()? {
            Kind::Flag(value) => Param::Bool(*value),
            Kind::Integer(value) => Param::Integer(*value),
            Kind::Real(value) => Param::Float(*value),
            Kind::Text(value) => Param::Text(value.clone()),
            Kind::List(list) => {
                Param::List(list.items.iter().map(Self::to_param).collect::<Option<_>>()?)
            }
        })
    }
}

const TYPES: [(DataType, blocks::DataType); 5] = [
    (DataType::F64, blocks::DataType::F64),
    (DataType::F32, blocks::DataType::F32),
    (DataType::I64, blocks::DataType::I64),
    (DataType::I32, blocks::DataType::I32),
    (DataType::U8, blocks::DataType::U8),
];

impl From<blocks::DataType> for DataType {
    fn from(own: blocks::DataType) -> Self {
        TYPES.into_iter().find(|pair| pair.1 == own).expect("every type is listed").0
    }
}

impl DataType {
    /// The type as fields know it, unless it is unspecified.
    pub fn known(self) -> Option<blocks::DataType> {
        TYPES.into_iter().find(|pair| pair.0 == self).map(|pair| pair.1)
    }
}

impl Array {
    /// The size of its values, if its type is known and the size can be counted.
    pub fn bytes(&self) -> Option<u64> {
        let size = self.data_type().known()?.size() as u64;
        self.shape.iter().try_fold(size, |bytes, &extent| bytes.checked_mul(extent))
    }
}

impl SubscribeRequest {
    /// The part of an update that was asked for, if there is any.
    pub fn filter(&self, mut update: Update) -> Option<Update> {
        let is_named =
            |full: &str, name: &String| full == name || full.split('.').next() == Some(name);
        update.series.retain(|series| {
            !self.no_values
                && (self.names.is_empty()
                    || self.names.iter().any(|name| is_named(&series.name, name)))
        });
        (!update.series.is_empty() || !update.events.is_empty()).then_some(update)
    }
}

impl State {
    /// Whether the run has ended.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Finished | Self::Stopped | Self::Failed)
    }
}
