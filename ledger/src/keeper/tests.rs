//! What crosses the keeper's socket.

use std::collections::BTreeMap;

use batonlog_core::command::{Complete, Start};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::wire::{self, Frame, PART_BYTES_MAX};
use crate::engine::request::{Body, Request, Response};
use crate::error::Fault;
use crate::testing::{converse, peer_bytes};

#[test]
fn a_large_response_comes_in_small_frames() {
    let result = "x".repeat(5 * PART_BYTES_MAX);
    let commands = [Start::new().task("P").into(), Complete::new("P").result(&result).into()].into();
    let requests = [Request::Submit { first: 1, commands }, Request::Read { after: 1, task: None }];
    let frames = (0..).zip(&requests).flat_map(|(call, request)| wire::frame(call, request).unwrap());
    let said = converse(&[peer_bytes(&[]), frames.collect()].concat());
    let mut said = &said[..];
    assert!(wire::has_same_version(&mut said).unwrap());
    let frames = std::iter::from_fn(|| Frame::read(&mut said, PART_BYTES_MAX).ok());
    let bytes = Vec::from_iter(frames.filter(|frame| frame.call == 1).flat_map(|frame| frame.bytes));
    let response: Result<Response, Fault> = wire::decode(&bytes).unwrap();
    let Body::Page(page) = response.unwrap().body else { panic!("no page came back") };
    assert!(format!("{:?}", page.records[0].commit()).contains(&result));
}

#[test]
fn a_host_of_another_version_is_told_from_its_greeting() {
    for greeting in [&b"batonlog\x01\0\0\0"[..], b"batonlog\x02\0\0\0\x02\0\0\0", b"batonlog99.0.0\0\0\0"] {
        assert!(!wire::has_same_version(&mut &*greeting).unwrap());
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Nothing;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Unit,
    Empty((), Nothing),
    Numbers { unsigned: Vec<u64>, signed: Vec<i64>, wide: (u128, i128), floats: (f32, f64) },
    Sized(String, Vec<Option<bool>>, BTreeMap<u32, char>),
    Any(serde_json::Value),
    Within(Box<Shape>),
}

fn encode(message: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(message).unwrap()
}

fn shapes(lengths: &[u32]) -> Vec<Shape> {
    let mut shapes = vec![
        Shape::Within(Shape::Unit.into()),
        Shape::Empty((), Nothing),
        Shape::Numbers {
            unsigned: (0..64).map(|bits| u64::MAX >> bits).collect(),
            signed: (0..64).flat_map(|bits| [i64::MIN >> bits, i64::MAX >> bits]).collect(),
            wide: (u128::MAX - 1, i128::MIN),
            floats: (0.1, -0.1),
        },
        Shape::Any(serde_json::json!({ "list": [null, true, 1, -1, 0.5, "é"] })),
    ];
    shapes.extend(lengths.iter().map(|&length| {
        let list = (0..length).map(|at| (at % 3 > 0).then_some(at % 2 > 0)).collect();
        Shape::Sized("x".repeat(length as usize), list, (0..length).map(|key| (key, 'é')).collect())
    }));
    shapes
}

#[test]
fn every_shape_of_value_is_decoded_as_it_was_encoded() {
    let shapes = shapes(&[0, 15, 16, 32, 256, 65_536]);
    assert!(wire::decode::<Vec<Shape>>(&encode(&shapes)).unwrap() == shapes);
}

#[test]
fn a_message_that_is_cut_too_long_or_too_deep_is_refused() {
    let whole = encode(&shapes(&[40]));
    for length in 0..whole.len() {
        assert!(wire::decode::<Vec<Shape>>(&whole[..length]).is_err(), "{length} bytes passed");
    }
    assert!(wire::decode::<(u8, u8)>(&encode(&(1, 2, 3))).is_err());
    assert!(wire::decode::<Shape>(&encode(&BTreeMap::from([("Unit", 1)]))).is_err());
    assert!(wire::decode::<Shape>(&encode(&"Within")).is_err());

    let deep = |level: &[u8]| level.repeat(1 << 20);
    let too_deep = |error: std::io::Error| error.to_string().contains("too deeply");
    assert!(wire::decode::<IgnoredAny>(&deep(b"\x91")).is_err_and(too_deep));
    assert!(wire::decode::<Shape>(&deep(b"\x81\xa6Within")).is_err_and(too_deep));
}
