//! Fields: the options of the package's `Block.field`, and the calls on a field.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use seamline::{
    Alignment, Amount, AnyField, Centring, FieldBuilder, Index, Intent, Positive, Shared, Side,
};

use crate::arrays::{Lent, Raw, Storage, data_type, solver_arrays};
use crate::errors::raise;
use crate::gpu::side;
use crate::grid::Grid;
use crate::home_thread::{AtHome, waiting};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct FieldOptions {
    dtype: String,
    centring: String,
    ghosts: Vec<usize>,
    shape: Vec<usize>,
    units: Option<String>,
    positive: Option<String>,
    aligned: bool,
    flux: bool,
    extensive: Option<String>,
    density: bool,
    mask: Option<String>,
    areas: Option<String>,
    rollback: bool,
    read_only: bool,
    groups: Vec<String>,
    pad_rows: usize,
    device: Option<String>,
    data: Option<Vec<Lent>>,
}

impl FieldOptions {
    pub fn build(self, field: FieldBuilder<'_>) -> PyResult<Field> {
        let mut field = field
            .centring(centring(&self.centring)?)
            .ghosts_per_axis(self.ghosts)
            .shape(self.shape)
            .pad_rows(self.pad_rows);
        if let Some(units) = &self.units {
            field = field.units(units);
        }
        if let Some(name) = &self.positive {
            field = field.positive(positive(name)?);
        }
        if let Some(device) = &self.device {
            field = field.on(side(device)?);
        }
        if self.aligned {
            field = field.aligned();
        }
        if self.flux {
            field = field.flux();
        }
        if let Some(name) = &self.extensive {
            field = field.extensive(shared(name)?);
        }
        if self.density {
            field = field.density();
        }
        if let Some(mask) = &self.mask {
            field = field.mask(mask);
        }
        if let Some(areas) = &self.areas {
            field = field.areas(areas);
        }
        if !self.rollback {
            field = field.no_rollback();
        }
        if self.read_only {
            field = field.read_only();
        }
        let field = self.groups.iter().fold(field, |field, group| field.group(group));
        let arrays = self.data.map(solver_arrays).transpose()?;
        Field::of(field.build(data_type(&self.dtype)?, arrays))
    }
}

/// The centring that messages call `name`, in the plural or the singular.
fn centring(name: &str) -> PyResult<Centring> {
    use Centring::*;
    let all =
        [Cell, Node, Faces, Edges].into_iter().chain((0..3).map(Face)).chain((0..3).map(Edge));
    let spellings = [name.to_owned(), format!("{name}s")];
    all.clone().find(|known| spellings.contains(&known.to_string())).ok_or_else(|| {
        let names: Vec<_> = all.map(|known| known.to_string()).collect();
        PyValueError::new_err(format!("centring is {name:?}, but must be one of {names:?}"))
    })
}

fn positive(name: &str) -> PyResult<Positive> {
    match name {
        "up" => Ok(Positive::Up),
        "down" => Ok(Positive::Down),
        _ => Err(PyValueError::new_err(format!(r#"positive is {name:?}, not "up" or "down""#))),
    }
}

fn shared(name: &str) -> PyResult<Shared> {
    match name {
        "equal" => Ok(Shared::Equal),
        "add" => Ok(Shared::Add),
        _ => Err(PyValueError::new_err(format!(
            r#"extensive is {name:?}, not True, "equal" or "add""#
        ))),
    }
}

pub fn intent(name: &str) -> PyResult<Intent> {
    match name {
        "read" => Ok(Intent::Read),
        "write" => Ok(Intent::Write),
        "overwrite" => Ok(Intent::Overwrite),
        _ => Err(PyValueError::new_err(format!(
            r#"intent is {name:?}, not "read", "write" or "overwrite""#
        ))),
    }
}

#[derive(IntoPyObject)]
struct Header {
    name: String,
    dtype: String,
    centring: String,
    ghosts: Index,
    shape: Vec<usize>,
    units: Option<String>,
    positive: Option<&'static str>,
    aligned: bool,
    flux: bool,
    extensive: Option<&'static str>,
    density: bool,
    mask: Option<String>,
    areas: Option<String>,
    rollback: bool,
    read_only: bool,
    groups: Vec<String>,
    providers: Vec<String>,
    customers: Vec<String>,
}

#[pyclass(frozen, module = "seamline._native")]
pub struct Field(pub AtHome<AnyField>);

impl Field {
    fn of(field: seamline::Result<AnyField>) -> PyResult<Self> {
        Ok(Self(AtHome::new(field.map_err(raise)?)))
    }

    fn collective<T>(
        &self,
        py: Python<'_>,
        call: fn(&AnyField) -> seamline::Result<T>,
    ) -> PyResult<T> {
        let field = self.0.get()?;
        waiting(py, || call(field))
    }
}

#[pymethods]
impl Field {
    fn header(&self) -> PyResult<Header> {
        let header = self.0.get()?.header().clone();
        Ok(Header {
            name: header.name,
            dtype: header.data_type.to_string(),
            centring: header.centring.to_string(),
            ghosts: header.ghosts,
            shape: header.shape,
            units: header.units,
            positive: header.positive.map(|way| if way == Positive::Up { "up" } else { "down" }),
            aligned: header.alignment != Alignment::None,
            flux: header.flux,
            extensive: match header.amount {
                Amount::Extensive(Shared::Equal) => Some("equal"),
                Amount::Extensive(Shared::Add) => Some("add"),
                Amount::Intensive | Amount::Density => None,
            },
            density: header.amount == Amount::Density,
            mask: header.mask,
            areas: header.areas,
            rollback: header.rolls_back,
            read_only: header.read_only,
            groups: header.groups,
            providers: header.providers,
            customers: header.customers,
        })
    }

    fn storage(&self) -> PyResult<Storage> {
        Ok(Storage(self.0.get()?.storage().clone()))
    }

    fn time_stamp(&self) -> PyResult<Option<f64>> {
        Ok(self.0.get()?.time_stamp())
    }

    /// Brings a side up to date. `whole` and `arrays` need that for the host's side of a GPU's field.
    fn open(&self, py: Python<'_>, device: &str, access: &str) -> PyResult<()> {
        let (field, side, intent) = (self.0.get()?, side(device)?, intent(access)?);
        match field.side() {
            Side::Host => field.open(side, intent).map_err(raise),
            Side::Device => waiting(py, || Ok(field.open(side, intent)?)),
        }
    }

    fn whole(&self, device: &str) -> PyResult<Raw> {
        Ok(self.0.get()?.raw_whole(side(device)?).map_err(raise)?.into())
    }

    fn arrays(&self, device: &str) -> PyResult<Vec<Raw>> {
        let (field, side) = (self.0.get()?, side(device)?);
        (0..field.array_count())
            .map(|n| Ok(field.raw_array(side, n).map_err(raise)?.into()))
            .collect()
    }

    fn rebind(&self, arrays: Vec<Lent>) -> PyResult<()> {
        self.0.get()?.rebind(solver_arrays(arrays)?).map(drop).map_err(raise)
    }

    fn slice(&self, axis: usize, start: usize, stop: usize) -> PyResult<Self> {
        Self::of(self.0.get()?.derive(|field| field.slice(axis, start..stop)))
    }

    fn component(&self, axis: usize, index: usize) -> PyResult<Self> {
        Self::of(self.0.get()?.derive(|field| field.component(axis, index)))
    }

    fn part(&self, axis: usize) -> PyResult<Self> {
        Self::of(self.0.get()?.derive(|field| field.part(axis)))
    }

    fn read_only(&self) -> PyResult<Self> {
        Self::of(self.0.get()?.derive(|field| Ok(field.read_only())))
    }

    fn named(&self, name: &str) -> PyResult<Self> {
        Self::of(self.0.get()?.named(name))
    }

    fn grid(&self) -> PyResult<Grid> {
        Ok(Grid(self.0.get()?.grid().clone()))
    }

    fn levels(&self) -> PyResult<usize> {
        Ok(self.0.get()?.levels())
    }

    fn level(&self, level: usize) -> PyResult<Self> {
        Self::of(self.0.get()?.level(level))
    }

    /// The key of each level's storage, which a regrid that replaces the level changes.
    fn level_keys(&self) -> PyResult<Vec<usize>> {
        let field = self.0.get()?;
        let key = |n| Ok(Storage(field.level(n).map_err(raise)?.storage().clone()).key());
        (0..field.levels()).map(key).collect()
    }

    /// The number of this rank's arrays on the levels below this one.
    fn arrays_below(&self, level: usize) -> PyResult<usize> {
        let field = self.0.get()?;
        (0..level).map(|n| Ok(field.level(n).map_err(raise)?.array_count())).sum()
    }

    fn average_down(&self, py: Python<'_>) -> PyResult<()> {
        self.collective(py, AnyField::average_down)
    }

    fn fill_ghosts_between(&self, py: Python<'_>, earlier: &Self, share: f64) -> PyResult<()> {
        let (field, earlier) = (self.0.get()?, earlier.0.get()?);
        waiting(py, || field.fill_ghosts_between(earlier, share))
    }

    fn fill_ghosts(&self, py: Python<'_>) -> PyResult<()> {
        self.collective(py, AnyField::fill_ghosts)
    }

    fn sum(&self, py: Python<'_>) -> PyResult<f64> {
        self.collective(py, AnyField::sum)
    }

    fn min(&self, py: Python<'_>) -> PyResult<f64> {
        self.collective(py, AnyField::min)
    }

    fn max(&self, py: Python<'_>) -> PyResult<f64> {
        self.collective(py, AnyField::max)
    }
}
