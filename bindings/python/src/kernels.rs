//! A body of CUDA C and its arguments, from the lists that the package's `_kernels.py` makes.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyString};
use seamline::{Argument, Cuda, Number};

use crate::field::{Field, intent};

/// The text, its file and its first line.
type Code<'py> = (Bound<'py, PyString>, Bound<'py, PyString>, u32);

/// The keyword that an argument came under, its name, and its field or number.
type Given<'py> = (Bound<'py, PyString>, Bound<'py, PyString>, Bound<'py, PyAny>);

/// A body, its prelude and its other arguments.
#[derive(FromPyObject)]
pub struct Kernel<'py>(Code<'py>, Option<Code<'py>>, Vec<Given<'py>>);

impl Kernel<'_> {
    pub fn parts(&self) -> PyResult<(Cuda<'_>, Vec<Argument<'_>>)> {
        let prelude = self.1.iter().map(|code| cuda(code).map(Argument::Prelude));
        Ok((cuda(&self.0)?, self.2.iter().map(argument).chain(prelude).collect::<PyResult<_>>()?))
    }
}

fn cuda<'a>((text, file, line): &'a Code<'_>) -> PyResult<Cuda<'a>> {
    Ok(Cuda { text: text.to_str()?, file: file.to_str()?, line: *line })
}

fn argument<'a>((keyword, name, value): &'a Given<'_>) -> PyResult<Argument<'a>> {
    let name = name.to_str()?;
    Ok(match keyword.to_str()? {
        "values" => Argument::Value(name, number(name, value)?),
        "options" => Argument::Option(name, number(name, value)?),
        "sum" => Argument::Sum(name),
        "min" => Argument::Min(name),
        "max" => Argument::Max(name),
        access => Argument::Field(name, value.cast::<Field>()?.get().0.get()?, intent(access)?),
    })
}

fn number(name: &str, value: &Bound<'_, PyAny>) -> PyResult<Number> {
    let real = || value.extract().map(Number::Real);
    if value.is_instance_of::<PyFloat>() {
        return real();
    }
    let whole = value.extract().map(Number::Flag).or_else(|_| value.extract().map(Number::Integer));
    whole.or_else(|_| match value.is_instance_of::<PyInt>() {
        true => Err(PyValueError::new_err(format!("a kernel's {name} does not fit 64 bits"))),
        false => real().map_err(|_| {
            PyTypeError::new_err(format!("a kernel's {name} must be a number, not {value:?}"))
        }),
    })
}
