//! A filter of rooms in JSON.

use std::ops::Bound;

use roomwire::{Error, Filter, Value};

use super::fields::{self, COUNT, Fields, Kind, OBJECT, TEXT};

const FILTERS: Kind<Vec<Fields>> = Kind {
    description: "a list of one or more filters",
    read: |value| fields::list(value, fields::object).filter(|list| !list.is_empty()),
};

const VALUES: Kind<Vec<Value>> =
    Kind { description: "a list", read: |value| fields::list(value, |item| Some(item.clone())) };

const NUMBER: Kind<f64> = Kind { description: "a number", read: |value| value.decode().ok() };

/// A room must meet every condition that the object has, so `{}` matches all rooms.
pub(super) fn read_filter(mut fields: Fields) -> Result<Filter, Error> {
    fields.allow(&["key", "one_of", "min", "max", "free_seats", "all", "any", "not"])?;
    let mut conditions = Vec::new();
    let values = fields.optional("one_of", &VALUES)?;
    let min = fields.optional("min", &NUMBER)?;
    let max = fields.optional("max", &NUMBER)?;
    let is_range = min.is_some() || max.is_some();
    if values.is_some() || is_range {
        let key = fields.required("key", &TEXT)?;
        conditions.extend(values.map(|values| Filter::one_of(&key, values)));
        let bound = |end: Option<f64>| end.map_or(Bound::Unbounded, Bound::Included);
        conditions.extend(is_range.then(|| Filter::range::<f64>(key, (bound(min), bound(max)))));
    } else if fields.value("key").is_some() {
        return Err(Error::invalid(r#""key" needs "one_of", "min" or "max""#));
    }
    conditions.extend(fields.optional("free_seats", &COUNT)?.map(Filter::free_seats));
    conditions.extend(read_list(&mut fields, "all")?);
    conditions.extend(read_list(&mut fields, "any")?.into_iter().reduce(Filter::or));
    if let Some(excluded) = fields.optional("not", &OBJECT)? {
        conditions.push(!read_filter(excluded)?);
    }
    Ok(conditions.into_iter().reduce(Filter::and).unwrap_or_default())
}

fn read_list(fields: &mut Fields, name: &str) -> Result<Vec<Filter>, Error> {
    fields.optional(name, &FILTERS)?.into_iter().flatten().map(read_filter).collect()
}
