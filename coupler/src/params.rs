//! The `params` of a block's table, as Rust values.

use std::collections::BTreeMap;

use seamline_case::Param;

use crate::block::Block;
use crate::error::{Error, Result, suggest};
use crate::session::Session;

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

    /// Whether the case gives a parameter.
    pub fn has_param(&self, name: &str) -> bool {
        let mut asked = self.session.asked.borrow_mut();
        if !asked.contains(name) {
            asked.insert(name.to_owned());
        }
        self.params().contains_key(name)
    }

    /// One parameter. It is an error if the case lacks it or gives it another type.
    pub fn param<T: FromParam>(&self, name: &str) -> Result<T> {
        let refuse =
            |problem| Error::new(format!("blocks.{}.params.{name} {problem}", self.name()));
        self.has_param(name);
        let known = self.params().keys().map(String::as_str);
        let param = self
            .params()
            .get(name)
            .ok_or_else(|| refuse(format!("is not in the case: {}", suggest(name, known))))?;
        let wanted =
            std::any::type_name::<T>().replace("alloc::string::", "").replace("alloc::vec::", "");
        T::from_param(param).ok_or_else(|| {
            refuse(format!("is {}, but the solver reads it as {wanted}", serde_json::json!(param)))
        })
    }

    /// One parameter, or `default` if the case lacks it.
    pub fn param_or<T: FromParam>(&self, name: &str, default: T) -> Result<T> {
        if self.has_param(name) { self.param(name) } else { Ok(default) }
    }
}

/// Names each parameter that nobody read and that is spelt much like one that the solver lacked.
pub(crate) fn warn_of_misspelt(session: &Session) {
    let (net, asked) = (&session.net, session.asked.borrow());
    let given = &net.case.blocks[net.block.0].params;
    let lacking = asked.iter().filter(|name| !given.contains_key(*name)).map(String::as_str);
    for unread in given.keys().filter(|name| !asked.contains(*name) && net.home.rank.0 == 0) {
        if let Some(meant) = seamline_case::nearest(unread, lacking.clone()) {
            eprintln!(
                "seamline: warning: block {} never read its parameter {unread:?}, but looked for {meant:?}",
                net.name()
            );
        }
    }
}
