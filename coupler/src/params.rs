//! The `params` of a block's table, as Rust values. Steering changes them between windows, and
//! what is known of how the solver reads each one keeps out a value that it could not take.

use std::any::type_name;
use std::collections::{BTreeMap, BTreeSet};

use seamline_case::Param;
use serde::{Deserialize, Serialize};

use crate::block::Block;
use crate::error::{Error, Result, suggest};
use crate::session::Session;

/// A type that a parameter can be read as. `1` and `1.0` are the same number.
pub trait FromParam: Sized {
    /// The value, if the parameter is one of this type.
    fn from_param(param: &Param) -> Option<Self>;
}

impl FromParam for Param {
    fn from_param(param: &Param) -> Option<Self> {
        Some(param.clone())
    }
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

/// The parameters of one rank.
pub(crate) struct Params {
    entries: BTreeMap<String, Entry>,
    /// The names that the solver looked for in vain.
    lacking: BTreeSet<String>,
}

type IsOfType = fn(&Param) -> bool;

struct Entry {
    value: Param,
    /// The name of each type that the solver has read it as, and whether a value is of that type.
    types: Vec<(&'static str, IsOfType)>,
    is_asked_for: bool,
    /// Whether it has been read since the start.
    is_followed: bool,
}

/// How a solver has read a parameter, and what follows for a new value.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub is_read: bool,
    pub is_followed: bool,
    /// Whether it was read as a particular type, and not as whatever it is.
    is_typed: bool,
    /// A type that the new value is not of.
    misfit: Option<String>,
}

fn short(type_name: &str) -> String {
    type_name.replace("alloc::string::", "").replace("alloc::vec::", "")
}

impl Params {
    pub fn new(given: &BTreeMap<String, Param>) -> Self {
        let entry = |value: &Param| Entry {
            value: value.clone(),
            types: Vec::new(),
            is_asked_for: false,
            is_followed: false,
        };
        let entries = given.iter().map(|(name, value)| (name.clone(), entry(value))).collect();
        Self { entries, lacking: BTreeSet::new() }
    }

    fn ask(&mut self, name: &str) -> Option<&mut Entry> {
        let Some(entry) = self.entries.get_mut(name) else {
            if !self.lacking.contains(name) {
                self.lacking.insert(name.to_owned());
            }
            return None;
        };
        entry.is_asked_for = true;
        Some(entry)
    }

    /// What this rank knows that bears on giving a parameter of the case a new value.
    pub fn usage(&self, name: &str, new: &Param) -> Usage {
        let Entry { types, is_followed, .. } = &self.entries[name];
        Usage {
            is_read: !types.is_empty(),
            is_followed: *is_followed,
            is_typed: types.iter().any(|&(name, _)| name != type_name::<Param>()),
            misfit: types.iter().find(|(_, fits)| !fits(new)).map(|(name, _)| short(name)),
        }
    }

    /// Changes a parameter of the case.
    pub fn set(&mut self, name: &str, value: Param) {
        self.entries.get_mut(name).expect("the hub knows the case").value = value;
    }
}

impl Usage {
    pub fn merge(self, other: Self) -> Self {
        Self {
            is_read: self.is_read || other.is_read,
            is_followed: self.is_followed || other.is_followed,
            is_typed: self.is_typed || other.is_typed,
            misfit: self.misfit.or(other.misfit),
        }
    }

    /// Whether a parameter that the case gives as `given` can become `new`, which has its form.
    pub fn allows(&self, given: &Param, new: &Param) -> Result<(), String> {
        fn breaks_whole(given: &Param, new: &Param) -> bool {
            match (given, new) {
                (Param::List(given), Param::List(new)) => {
                    given.iter().zip(new).any(|(a, b)| breaks_whole(a, b))
                }
                pair => matches!(pair, (Param::Integer(_), Param::Float(_))),
            }
        }
        match &self.misfit {
            Some(misfit) => Err(format!("cannot be {new}, since the solver reads it as {misfit}")),
            None if !self.is_typed && breaks_whole(given, new) => Err(format!(
                "cannot be {new}, since the case gives a whole number and the solver may need one: write it with a decimal point there to allow fractions"
            )),
            None => Ok(()),
        }
    }
}

impl Block {
    /// All parameters of this block, as they stand.
    pub fn params(&self) -> BTreeMap<String, Param> {
        let params = self.session.params.borrow();
        params.entries.iter().map(|(name, entry)| (name.clone(), entry.value.clone())).collect()
    }

    /// Whether the case gives a parameter.
    pub fn has_param(&self, name: &str) -> bool {
        self.session.params.borrow_mut().ask(name).is_some()
    }

    /// One parameter as it stands: read it inside the time loop, and it can be steered.
    /// It is an error if the case lacks it or gives it another type.
    pub fn param<T: FromParam>(&self, name: &str) -> Result<T> {
        let refuse =
            |problem| Error::new(format!("blocks.{}.params.{name} {problem}", self.name()));
        let (mut params, wanted) = (self.session.params.borrow_mut(), type_name::<T>());
        let Some(Entry { value, types, is_followed, .. }) = params.ask(name) else {
            let known = params.entries.keys().map(String::as_str);
            return Err(refuse(format!("is not in the case: {}", suggest(name, known))));
        };
        let read = T::from_param(value).ok_or_else(|| {
            refuse(format!("is {value}, but the solver reads it as {}", short(wanted)))
        })?;
        if !types.iter().any(|&(known, _)| known == wanted) {
            types.push((wanted, |value| T::from_param(value).is_some()));
        }
        *is_followed |= self.session.has_started();
        Ok(read)
    }

    /// One parameter, or `default` if the case lacks it.
    pub fn param_or<T: FromParam>(&self, name: &str, default: T) -> Result<T> {
        if self.has_param(name) { self.param(name) } else { Ok(default) }
    }
}

/// Names each parameter that nobody read and that is spelt much like one that the solver lacked.
pub(crate) fn warn_of_misspelt(session: &Session) {
    let (net, params) = (&session.net, session.params.borrow());
    for (unread, _) in
        params.entries.iter().filter(|(_, entry)| !entry.is_asked_for && net.home.rank.0 == 0)
    {
        if let Some(meant) =
            seamline_case::nearest(unread, params.lacking.iter().map(String::as_str))
        {
            eprintln!(
                "seamline: warning: block {} never read its parameter {unread:?}, but looked for {meant:?}",
                net.name()
            );
        }
    }
}
