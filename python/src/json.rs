//! Converts between Python's plain values and JSON. Through the `json` module, that was most of what Python added to a
//! command.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};
use serde_json::{Value, to_writer};

/// Deeper values are left to the `json` module, which can tell a cycle.
const DEPTH_MAX: usize = 32;

/// The JSON of a request's fields, without those that are `None`.
///
/// Returns `None` unless every value is of an exact built-in type and has one obvious JSON form. The package then uses
/// the `json` module, which knows the other types and words the errors.
pub fn write_request(fields: &Bound<'_, PyAny>) -> Option<String> {
    let mut text = Vec::with_capacity(256);
    write_object(&mut text, fields.cast_exact().ok()?, 0)?;
    String::from_utf8(text).ok()
}

fn write_object(text: &mut Vec<u8>, object: &Bound<'_, PyDict>, depth: usize) -> Option<()> {
    text.push(b'{');
    for (index, (name, value)) in object.iter().filter(|(_, value)| depth > 0 || !value.is_none()).enumerate()
    {
        text.extend((index > 0).then_some(b','));
        write(text, name.cast_exact::<PyString>().ok()?, depth)?;
        text.push(b':');
        write(text, &value, depth + 1)?;
    }
    text.push(b'}');
    Some(())
}

fn write(text: &mut Vec<u8>, value: &Bound<'_, PyAny>, depth: usize) -> Option<()> {
    if depth > DEPTH_MAX {
        None
    } else if let Ok(string) = value.cast_exact::<PyString>() {
        to_writer(text, string.to_str().ok()?).ok()
    } else if value.is_exact_instance_of::<PyInt>() {
        to_writer(text, &value.extract::<i64>().ok()?).ok()
    } else if let Ok(flag) = value.cast_exact::<PyBool>() {
        to_writer(text, &flag.is_true()).ok()
    } else if let Ok(number) = value.cast_exact::<PyFloat>() {
        to_writer(text, &serde_json::Number::from_f64(number.value())?).ok()
    } else if let Ok(object) = value.cast_exact::<PyDict>() {
        write_object(text, object, depth)
    } else if let Ok(items) = value.cast_exact::<PyList>() {
        text.push(b'[');
        for (index, item) in items.iter().enumerate() {
            text.extend((index > 0).then_some(b','));
            write(text, &item, depth + 1)?;
        }
        text.push(b']');
        Some(())
    } else {
        value.is_none().then(|| text.extend(b"null"))
    }
}

/// What `json.loads` would make of the value's text.
pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(whole), _) => whole.into_bound_py_any(py),
            (_, Some(whole)) => whole.into_bound_py_any(py),
            _ => number.as_f64().into_bound_py_any(py),
        },
        Value::String(string) => string.into_bound_py_any(py),
        Value::Array(items) => {
            let list = PyList::empty(py);
            items.iter().try_for_each(|item| list.append(to_python(py, item)?))?;
            Ok(list.into_any())
        }
        Value::Object(fields) => {
            let dict = PyDict::new(py);
            fields.iter().try_for_each(|(name, field)| dict.set_item(name, to_python(py, field)?))?;
            Ok(dict.into_any())
        }
    }
}
