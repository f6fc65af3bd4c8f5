//! What crosses the keeper's socket.

use batonlog_core::command::{Complete, Start};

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
