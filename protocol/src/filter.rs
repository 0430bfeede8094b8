//! Conditions on rooms, for listings and matchmaking.

use std::cmp::Ordering;
use std::ops::{Bound, Not, RangeBounds};

use crate::codec::{Field, Reader, Token, write};
use crate::{Error, RoomInfo, Value};

/// How deep `and`, `or` and `!` may nest.
const DEEPEST: usize = 8;

/// A condition on a room's listed properties and seats. The default matches every room.
///
/// ```
/// # use roomwire_protocol::Filter;
/// let filter = Filter::equal("mode", "duel")
///     .and(Filter::range("skill", 900..1100))
///     .and(!Filter::one_of("map", ["swamp", "maze"]));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Filter(Condition);

#[derive(Clone, Debug, PartialEq)]
enum Condition {
    OneOf(String, Vec<Value>),
    Range(String, Option<Value>, Option<Value>),
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Not(Box<Filter>),
    FreeSeats(u32),
}

impl Default for Filter {
    fn default() -> Self {
        Self(Condition::All(Vec::new()))
    }
}

impl Filter {
    /// The most conditions and values in one filter. Past it: `invalid`.
    pub const MAX_SIZE: usize = 64;

    /// Rooms that list this value under `key`. Nil matches those that list none.
    pub fn equal(key: impl Into<String>, value: impl Into<Value>) -> Self {
        Self::one_of(key, [value])
    }

    /// Rooms that list any of these values under `key`.
    pub fn one_of(
        key: impl Into<String>,
        values: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        Self(Condition::OneOf(key.into(), values.into_iter().map(Into::into).collect()))
    }

    /// Rooms that list a number in this range under `key`. Integers and floats compare by their
    /// exact value. A filter with a bound that is no number is `invalid`.
    pub fn range<T: Into<Value> + Copy>(
        key: impl Into<String>,
        range: impl RangeBounds<T>,
    ) -> Self {
        let close = |bound: Bound<&T>, inwards: Ordering| match bound {
            Bound::Included(&end) => Some(end.into()),
            Bound::Excluded(&end) => Some(next_number(end.into(), inwards)),
            Bound::Unbounded => None,
        };
        let least = close(range.start_bound(), Ordering::Greater);
        let most = close(range.end_bound(), Ordering::Less);
        Self(Condition::Range(key.into(), least, most))
    }

    /// Rooms that are open, with this many seats neither taken nor reserved.
    pub fn free_seats(seats: u32) -> Self {
        Self(Condition::FreeSeats(seats))
    }

    /// Rooms that match both.
    pub fn and(self, other: Self) -> Self {
        match self.0 {
            Condition::All(all) => Self(Condition::All([all, vec![other]].concat())),
            _ => Self(Condition::All(vec![self, other])),
        }
    }

    /// Rooms that match either.
    pub fn or(self, other: Self) -> Self {
        match self.0 {
            Condition::Any(any) => Self(Condition::Any([any, vec![other]].concat())),
            _ => Self(Condition::Any(vec![self, other])),
        }
    }

    /// Whether a room meets it.
    pub fn matches(&self, room: &RoomInfo) -> bool {
        match &self.0 {
            Condition::OneOf(key, values) => {
                values.contains(room.properties.value(key).unwrap_or(&Value::Nil))
            }
            Condition::Range(key, least, most) => {
                let value = room.properties.value(key).unwrap_or(&Value::Nil);
                let is_in_order = |a: &Value, b| a.compare_numbers(b).is_some_and(Ordering::is_le);
                value.nearest_float().is_some()
                    && least.as_ref().is_none_or(|least| is_in_order(least, value))
                    && most.as_ref().is_none_or(|most| is_in_order(value, most))
            }
            Condition::All(all) => all.iter().all(|filter| filter.matches(room)),
            Condition::Any(any) => any.iter().any(|filter| filter.matches(room)),
            Condition::Not(filter) => !filter.matches(room),
            Condition::FreeSeats(seats) => room.open && room.free_seats() >= *seats,
        }
    }

    /// How many conditions and values it has, counting an `equal` as one.
    #[doc(hidden)]
    pub fn size(&self) -> usize {
        match &self.0 {
            Condition::OneOf(_, values) => values.len().max(1),
            _ => 1 + self.parts().iter().map(Self::size).sum::<usize>(),
        }
    }

    fn parts(&self) -> &[Self] {
        match &self.0 {
            Condition::All(parts) | Condition::Any(parts) => parts,
            Condition::Not(filter) => std::slice::from_ref(filter),
            _ => &[],
        }
    }

    fn is_deeper_than(&self, levels: usize) -> bool {
        self.parts().iter().any(|part| levels == 0 || part.is_deeper_than(levels - 1))
    }

    /// The key of a range that has a bound which is no number.
    fn bad_range(&self) -> Option<&str> {
        let Condition::Range(key, least, most) = &self.0 else {
            return self.parts().iter().find_map(Self::bad_range);
        };
        least.iter().chain(most).any(|bound| bound.nearest_float().is_none()).then_some(key)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        /// Far more than any room lists.
        const LONGEST: usize = 8 * 1024;
        if self.is_deeper_than(DEEPEST) {
            return Err(too_nested());
        }
        if let Some(key) = self.bad_range() {
            return Err(Error::invalid(format!(
                "the range of {key:?} must have numbers as bounds"
            )));
        }
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        if self.size() <= Self::MAX_SIZE && bytes.len() <= LONGEST {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the filter has {} conditions and values in {} bytes, and the limits are {} and {LONGEST}",
            self.size(),
            bytes.len(),
            Self::MAX_SIZE
        )))
    }

    fn read_nested(reader: &mut Reader<'_>, levels: usize) -> Result<Self, Error> {
        let unknown = || Error::invalid("this is no filter that the relay knows");
        let operands = reader.array()?.checked_sub(1).ok_or_else(unknown)?;
        let part = |reader: &mut Reader<'_>| {
            Self::read_nested(reader, levels.checked_sub(1).ok_or_else(too_nested)?)
        };
        let parts =
            |reader: &mut Reader<'_>| (0..operands).map(|_| part(reader)).collect::<Result<_, _>>();
        let bound = |reader: &mut Reader<'_>| match reader.token()? {
            Token::Nil => Ok(None),
            Token::Uint(value) => Ok(Some(Value::from(value))),
            Token::Int(value) => Ok(Some(Value::Int(value))),
            Token::Float(value) => Ok(Some(Value::Float(value))),
            other => Err(other.unexpected("a number")),
        };
        Ok(Self(match (reader.uint()?, operands) {
            (0, 0..) => Condition::All(parts(reader)?),
            (1, 0..) => Condition::Any(parts(reader)?),
            (2, 1) => Condition::Not(part(reader)?.into()),
            (3, 2) => Condition::OneOf(Field::read(reader)?, Field::read(reader)?),
            (4, 3) => Condition::Range(Field::read(reader)?, bound(reader)?, bound(reader)?),
            (5, 1) => Condition::FreeSeats(Field::read(reader)?),
            _ => return Err(unknown()),
        }))
    }
}

fn too_nested() -> Error {
    Error::invalid(format!("a filter may nest {DEEPEST} deep; flatten it"))
}

/// The closest number on one `side` of `end`, be it a float or an integer. A range's bounds are
/// included on the wire, so this stands for one that is excluded.
fn next_number(end: Value, side: Ordering) -> Value {
    let Some(nearest) = end.nearest_float() else { return end };
    let float = Value::Float(match side {
        _ if Value::Float(nearest).compare_numbers(&end) == Some(side) => nearest,
        Ordering::Greater => nearest.next_up(),
        _ => nearest.next_down(),
    });
    let integer = end.whole_number().and_then(|whole| Value::integer(whole + side as i128));
    integer.filter(|integer| float.compare_numbers(integer) == Some(side)).unwrap_or(float)
}

/// Rooms that do not match.
impl Not for Filter {
    type Output = Self;

    fn not(self) -> Self {
        Self(Condition::Not(self.into()))
    }
}

impl Field for Filter {
    fn write(&self, out: &mut Vec<u8>) {
        let (operator, operands) = match &self.0 {
            Condition::All(all) => (0, all.len()),
            Condition::Any(any) => (1, any.len()),
            Condition::Not(_) => (2, 1),
            Condition::OneOf(..) => (3, 2),
            Condition::Range(..) => (4, 3),
            Condition::FreeSeats(_) => (5, 1),
        };
        write::array(out, 1 + operands);
        write::uint(out, operator);
        match &self.0 {
            Condition::OneOf(key, values) => {
                key.write(out);
                values.write(out);
            }
            Condition::Range(key, least, most) => {
                key.write(out);
                least.as_ref().unwrap_or(&Value::Nil).write(out);
                most.as_ref().unwrap_or(&Value::Nil).write(out);
            }
            Condition::FreeSeats(seats) => seats.write(out),
            _ => {
                for part in self.parts().iter() {
                    part.write(out);
                }
            }
        }
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        Self::read_nested(reader, DEEPEST)
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }

    fn is_absent(&self) -> bool {
        *self == Self::default()
    }
}
