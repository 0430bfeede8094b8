//! Writes MessagePack's primitives in their shortest form.

use rmp::encode;

const INFALLIBLE: &str = "writing to a Vec cannot fail";

pub(crate) fn nil(out: &mut Vec<u8>) {
    encode::write_nil(out).expect(INFALLIBLE);
}

pub(crate) fn boolean(out: &mut Vec<u8>, value: bool) {
    encode::write_bool(out, value).expect(INFALLIBLE);
}

pub(crate) fn uint(out: &mut Vec<u8>, value: u64) {
    encode::write_uint(out, value).expect(INFALLIBLE);
}

pub(crate) fn int(out: &mut Vec<u8>, value: i64) {
    encode::write_sint(out, value).expect(INFALLIBLE);
}

pub(crate) fn float(out: &mut Vec<u8>, value: f64) {
    let short = value as f32;
    if f64::from(short) == value || value.is_nan() {
        encode::write_f32(out, short).expect(INFALLIBLE);
    } else {
        encode::write_f64(out, value).expect(INFALLIBLE);
    }
}

pub(crate) fn text(out: &mut Vec<u8>, value: &str) {
    encode::write_str(out, value).expect(INFALLIBLE);
}

pub(crate) fn bin(out: &mut Vec<u8>, value: &[u8]) {
    out.reserve(value.len() + 16);
    encode::write_bin(out, value).expect(INFALLIBLE);
}

pub(crate) fn array(out: &mut Vec<u8>, len: usize) {
    encode::write_array_len(out, len as u32).expect(INFALLIBLE);
}

pub(crate) fn map(out: &mut Vec<u8>, len: usize) {
    encode::write_map_len(out, len as u32).expect(INFALLIBLE);
}
