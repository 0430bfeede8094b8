//! Reading HTTP headers.

use hyper::HeaderMap;
use hyper::header::HeaderName;

/// The items of a header that is a list, with commas or on several lines.
pub(super) fn list_items(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim).filter(|item| !item.is_empty())
}
