//! NumPy's files, to and from the contract's arrays, which are little-endian and in Fortran's order.
//! A file is written under another name, and takes its own only once it is whole.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use npyz::{DType, NpyFile, Order, WriteOptions, WriterBuilder};
use seamline_proto::v1::{Array, DataType};
use tempfile::TempPath;
use tonic::Status;

use super::number::{self, Number};

/// The shape of the array in a file, and its values as a field of `data_type` takes them.
pub fn read(path: &Path, data_type: DataType) -> Result<(Vec<u64>, Vec<u8>)> {
    convert(BufReader::new(File::open(path)?), data_type)
}

fn convert(file: impl Read, data_type: DataType) -> Result<(Vec<u64>, Vec<u8>)> {
    let invalid = Status::invalid_argument;
    let file = NpyFile::new(file).map_err(|cause| invalid(format!("not a .npy file: {cause}")))?;
    let (shape, order) = (file.shape().to_vec(), file.order());
    // The header is not trusted with memory: the buffer grows as values come.
    let mut bytes = Vec::new();
    for value in numbers(file)? {
        let value = value.map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => invalid("the file ends before its last value".into()),
            _ => cause.into(),
        });
        bytes.extend_from_slice(&value?.encode(data_type)?);
    }
    if order == Order::C && shape.len() > 1 {
        bytes = transposed(&bytes, &shape, number::size(data_type)?);
    }
    Ok((shape, bytes))
}

type Numbers<'a> = Box<dyn Iterator<Item = io::Result<Number>> + 'a>;

fn numbers<'a>(mut file: NpyFile<impl Read + 'a>) -> Result<Numbers<'a>> {
    macro_rules! attempt {
        ($kind:ident: $($item:ty),*) => {$(
            file = match file.try_data::<$item>() {
                Ok(items) => return Ok(Box::new(items.map(|item| Ok(Number::$kind(item?.into()))))),
                Err(file) => file,
            };
        )*};
    }
    attempt!(Real: f64, f32);
    attempt!(Whole: i64, i32, i16, i8, u64, u32, u16, u8, bool);
    bail!(Status::invalid_argument(format!(
        "its type is {}, and not an integer, a bool, float32 or float64",
        file.dtype().descr()
    )))
}

/// Values in C's order, put in Fortran's.
fn transposed(bytes: &[u8], shape: &[u64], size: usize) -> Vec<u8> {
    let mut moved = Vec::with_capacity(bytes.len());
    for position in 0..bytes.len() / size {
        let (source, _) = shape.iter().fold((0, position), |(source, rest), &extent| {
            let extent = extent as usize;
            (source * extent + rest % extent, rest / extent)
        });
        moved.extend_from_slice(&bytes[source * size..][..size]);
    }
    moved
}

/// A file on its way. Dropping it leaves whatever had its name before.
pub struct Writer {
    file: File,
    names: Option<(TempPath, PathBuf)>,
}

impl Writer {
    pub fn create(path: &Path) -> io::Result<Self> {
        // A device or a pipe is to be written to, not replaced.
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return Ok(Self { file: File::create(path)?, names: None });
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        let usual = Permissions::from_mode(0o666);
        let permissions = fs::metadata(&path).map_or(usual, |old| old.permissions());
        let mut builder = tempfile::Builder::new();
        let draft = builder.prefix(".seamline-").permissions(permissions).tempfile_in(folder)?;
        let (file, draft) = draft.into_parts();
        Ok(Self { file, names: Some((draft, path)) })
    }

    pub fn begin(&mut self, array: &Array) -> Result<()> {
        let kind = match array.data_type() {
            DataType::F64 | DataType::F32 => "<f",
            DataType::U8 => "|u",
            _ => "<i",
        };
        let dtype =
            DType::new_scalar(format!("{kind}{}", number::size(array.data_type())?).parse()?);
        let header = WriteOptions::new_header_only().dtype(dtype).shape(&array.shape);
        header.order(Order::Fortran).writer(&mut self.file).write_header_only()?;
        Ok(())
    }

    pub fn write(&mut self, values: &[u8]) -> io::Result<()> {
        self.file.write_all(values)
    }

    pub fn finish(self) -> io::Result<()> {
        let Some((draft, path)) = self.names else { return Ok(()) };
        // A network file system may tell of a full disk only now.
        self.file.sync_data()?;
        Ok(draft.persist(path)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(dtype: &str, order: Order, shape: &[u64], values: &[u8]) -> Vec<u8> {
        let header =
            WriteOptions::new_header_only().dtype(DType::new_scalar(dtype.parse().unwrap()));
        let header = header.shape(shape).order(order).writer(Vec::new()).write_header_only();
        [&header.unwrap(), values].concat()
    }

    #[test]
    fn any_order_and_byte_order_becomes_the_contracts() {
        let counting: Vec<_> = (0..12i16).flat_map(i16::to_be_bytes).collect();
        let read = |order| convert(&file(">i2", order, &[2, 3, 2], &counting)[..], DataType::U8);
        assert_eq!(read(Order::Fortran).unwrap(), (vec![2, 3, 2], (0..12).collect()));
        assert_eq!(read(Order::C).unwrap().1, [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11]);
    }

    #[test]
    fn a_bad_file_is_refused_in_words() {
        for (bytes, words) in [
            (file("<f8", Order::C, &[1 << 40], &[0; 12]), "ends before its last value"),
            (file("<c16", Order::C, &[1], &[0; 16]), "<c16"),
            (file("<f4", Order::C, &[], &0.5f32.to_le_bytes()), "i32, cannot hold 0.5"),
            (b"1, 2, 3, 4, 5, 6".to_vec(), "not a .npy file"),
        ] {
            let error = convert(&bytes[..], DataType::I32).unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
        }
    }
}
