//! The `params` of a block's table, as Rust values.

use std::collections::BTreeMap;

use seamline_case::Param;

use crate::block::Block;
use crate::error::{Error, Result, suggest};

/// A type that a parameter can be read as. `1` and `1.0` are the same number.
pub trait FromParam: Sized {
    /// The value, if the parameter is one of this type.
    fn from_param(param: &Param) -> Option<Self>;
}

impl FromParam for bool {
    fn from_param(param: &Param) -> Option<Self> {
        if let Param::Bool(value) = param { Some(*value) } else { None }
    }
}

impl FromParam for String {
    fn from_param(param: &Param) -> Option<Self> {
        if let Param::Text(value) = param { Some(value.clone()) } else { None }
    }
}

impl FromParam for f64 {
    fn from_param(param: &Param) -> Option<Self> {
        match *param {
            Param::Float(value) => Some(value),
            Param::Integer(value) => Some(value as f64),
            _ => None,
        }
    }
}

macro_rules! integers {
    ($($T:ty),*) => {$(
        impl FromParam for $T {
            fn from_param(param: &Param) -> Option<Self> {
                match *param {
                    Param::Integer(value) => value.try_into().ok(),
                    Param::Float(value) if value.fract() == 0.0 => (value as i128).try_into().ok(),
                    _ => None,
                }
            }
        }
    )*};
}
integers!(i32, i64, u32, u64, usize);

impl<T: FromParam> FromParam for Vec<T> {
    fn from_param(param: &Param) -> Option<Self> {
        if let Param::List(items) = param {
            items.iter().map(T::from_param).collect()
        } else {
            None
        }
    }
}

impl Block {
    /// All parameters of this block.
    pub fn params(&self) -> &BTreeMap<String, Param> {
        let net = &self.session.net;
        &net.case.blocks[net.block.0].params
    }

    /// One parameter. It is an error if the case lacks it or gives it another type.
    pub fn param<T: FromParam>(&self, name: &str) -> Result<T> {
        let refuse =
            |problem| Error::new(format!("blocks.{}.params.{name} {problem}", self.name()));
        let known = self.params().keys().map(String::as_str);
        let param = self
            .params()
            .get(name)
            .ok_or_else(|| refuse(format!("is not in the case: {}", suggest(name, known))))?;
        let wanted =
            std::any::type_name::<T>().replace("alloc::string::", "").replace("alloc::vec::", "");
        T::from_param(param)
            .ok_or_else(|| refuse(format!("is {param:?}, but the solver reads it as {wanted}")))
    }

    /// One parameter, or `default` if the case lacks it.
    pub fn param_or<T: FromParam>(&self, name: &str, default: T) -> Result<T> {
        if self.params().contains_key(name) { self.param(name) } else { Ok(default) }
    }
}
